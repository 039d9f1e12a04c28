package mail

import (
	"slices"
	"testing"
)

// Each case puts the sender's two steps, publishing and telling, somewhere among the receiver's.
func TestALinkThatIsLeftLosesNoMessage(t *testing.T) {
	const publish, flush, leave = 'p', 'f', 'l'
	const beginToLeave, endLeaving = '(', ')' // leave, cut after it has found the link empty
	for _, steps := range []string{"lpf", "plf", "pfl", "pllf", "(pf)", "(p)f", "()pf"} {
		p, sender, receiver := newPair()
		l := p.connect(0, 1)
		for id := range 3 {
			r := p.receive(1, AnySource, 0, tiny)
			for _, step := range steps {
				switch step {
				case publish:
					p.publish(0, 1, 0, payload(id, tiny))
				case flush:
					sender.Flush()
				case leave:
					receiver.forget()
				case beginToLeave:
					l.state.Store(leaving)
				case endLeaving:
					if l.state.CompareAndSwap(leaving, unwatched) {
						receiver.watched, receiver.turn = nil, 0
					}
				}
			}
			if !receiver.finish(r) || len(receiver.watched) != 1 || l.state.Load() == unwatched {
				t.Fatalf("%s: received: %v; the link is watched %d times, in state %d", steps, r.done, len(receiver.watched), l.state.Load())
			}
			wantPayload(t, r.Data, id)
		}
	}
}

func TestAWordAnnouncesItsLinkToAReceiverThatIsAwake(t *testing.T) {
	p, _, receiver := newPair()
	p.connect(0, 1)
	receiver.forget()
	word := Word(payload(1, tiny))
	if p.swap(0, nil, &word, 1, 0) != NotReceived || !receiver.finish(p.receive(1, 0, 0, tiny)) {
		t.Error("the word was not sent, or not seen")
	}
}

// Take and a sender both move a link's head without the watch, whose cell is then used again.
func TestAStaleWatchHidesNoMessage(t *testing.T) {
	for passed := range 3 * rotation {
		for _, bySender := range []bool{false, true} {
			p, sender, receiver := newPair()
			p.connect(0, 1)
			var r *Request
			if bySender {
				r = p.receive(1, 0, 1, 0)
			}
			for range passed {
				if bySender {
					sender.finish(p.lend(0, 1, 0, nil))
				} else if !p.buffer(0, 1, 0, nil) || !p.take(1, 0, 0, nil) {
					t.Fatal("a message did not take the fast path")
				}
			}
			p.buffer(0, 1, 1, nil)
			if !receiver.hasNews() || bySender && !receiver.finish(r) {
				t.Fatalf("a message is missed after %d others, matched by the sender: %v", passed, bySender)
			}
			p.look(1)
			if receiver.hasNews() {
				t.Fatal("there is still news after a look")
			}
		}
	}
}

// Every sender always has a message waiting.
func TestAWildcardServesEverySenderInTurn(t *testing.T) {
	for _, senders := range []int{2, mostWatched, 3 * mostWatched} {
		for _, backlog := range []int{1, 5} {
			p := newTeam(senders + 1)
			for from := range senders {
				for range backlog {
					p.buffer(from, senders, 0, nil)
				}
			}
			lastServed := make([]int, senders)
			for turn := range 10 * senders {
				r := p.receive(senders, AnySource, 0, 0)
				if !p.Boxes[senders].finish(r) {
					t.Fatal("no message was found")
				}
				lastServed[r.Status.Source] = turn
				p.buffer(r.Status.Source, senders, 0, nil)
				if oldest := slices.Min(lastServed); turn-oldest > senders {
					t.Fatalf("of %d senders, rank %d has waited %d turns", senders, slices.Index(lastServed, oldest), turn-oldest)
				}
			}
		}
	}
}
