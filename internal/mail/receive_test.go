package mail

import (
	"testing"

	"github.com/lockstep/lockstep/internal/elem"
)

// lockFree are the two ways in which rank 1 takes a word from rank 0 with no lock.
var lockFree = map[string]func(g *Group, dst *Word, tag int) bool{
	"Take":     func(g *Group, dst *Word, tag int) bool { return g.take(1, 0, tag, dst[:]) },
	"SwapWord": func(g *Group, dst *Word, tag int) bool { return g.swap(1, dst, nil, 0, tag) == Swapped },
}

func TestAReceiveWithNoLockGivesBackItsCellAndSlot(t *testing.T) {
	for name, take := range lockFree {
		p, sender, receiver := newPair()
		l := p.connect(0, 1)
		for id := range 3 * slots {
			var word Word
			if !p.buffer(0, 1, 0, payload(id, tiny)) || !take(&p.Group, &word, 0) {
				t.Fatalf("%s: message %d did not take the fast path", name, id)
			}
			wantPayload(t, word[:], id)
		}
		if l.cells > rotation || sender.Balance+receiver.Balance != 0 {
			t.Errorf("%s: the link has %d cells, and the balances are %d and %d", name, l.cells, sender.Balance, receiver.Balance)
		}
	}
}

func TestAReceiveWithNoLockLeavesWhatIsNotItsOwn(t *testing.T) {
	word := payload(1, tiny)
	for why, prepare := range map[string]func(*team){
		"nothing has been sent": func(*team) {},
		"the tag is another":    func(p *team) { p.buffer(0, 1, 1, word) },
		"it is too long":        func(p *team) { p.buffer(0, 1, 0, payload(1, tiny+1)) },
		"it is lent":            func(p *team) { p.lend(0, 1, 0, word) },
		"the communicator is another": func(p *team) {
			(&Group{Context: 1, Boxes: p.Boxes}).buffer(0, 1, 0, word)
		},
		"the type is another": func(p *team) {
			p.Boxes[0].Buffer(&p.Group, 0, 1, 0, elem.TypeOf[int8](), word, tiny)
		},
		"a receive is ahead": func(p *team) {
			p.receive(1, AnySource, AnyTag, tiny)
			p.buffer(0, 1, 0, word)
		},
		"a message is ahead": func(p *team) {
			p.buffer(0, 1, 0, word)
			p.look(1)
			p.buffer(0, 1, 0, word)
		},
	} {
		for name, take := range lockFree {
			p := newTeam(2)
			l := p.connect(0, 1)
			prepare(p)
			var dst Word
			if head := l.head; take(&p.Group, &dst, 0) || l.head != head || dst != (Word{}) {
				t.Errorf("%s takes something though %s", name, why)
			}
		}
	}
}

// The sender has filled the last receive, so the receiver goes on, but it still holds the lock.
func TestAReceiveWithNoLockKeepsOffALinkThatItsSenderIsMatching(t *testing.T) {
	for name, take := range lockFree {
		p, sender, receiver := newPair()
		l := p.connect(0, 1)
		r := p.receive(1, 0, 0, tiny)
		p.buffer(0, 1, 0, payload(1, tiny))
		p.buffer(0, 1, 0, payload(2, tiny))

		var word Word
		receiver.mu.Lock()
		receiver.receives.remove(r)
		sender.deliver(receiver, l, &l.head.message, r)
		if !r.Finished() || take(&p.Group, &word, 0) {
			t.Fatalf("%s: the first message has not been delivered, or has been twice", name)
		}
		l.advance()
		receiver.unlock()
		if !take(&p.Group, &word, 0) {
			t.Fatalf("%s: the link stays closed", name)
		}
		wantPayload(t, word[:], 2)
	}
}

// The sender read posted before the receiver filled its own receive.
func TestASenderThatLocksLateTouchesNothing(t *testing.T) {
	p, sender, _ := newPair()
	l := p.connect(0, 1)
	p.buffer(0, 1, 0, nil)
	sender.matchUnderLock(l)
	if !p.take(1, 0, 0, nil) {
		t.Error("the message has left its link")
	}
}

func TestACancelFailsOnceAMessageHasBeenSent(t *testing.T) {
	for _, n := range []int{short, long} {
		for _, pressed := range []bool{false, true} {
			p, sender, receiver := newPair()
			r := p.receive(1, 0, 0, n)
			send := p.lend(0, 1, 0, payload(1, n))
			if pressed {
				sender.matchIfLate(send, false)
			}
			if receiver.Cancel(r, Status{}) || !receiver.finish(r) || !sender.finish(send) {
				t.Fatalf("%d bytes, matched by the sender: %v: the message did not arrive", n, pressed)
			}
			wantPayload(t, r.Data, 1)
		}
	}
}

func TestACancelledReceiveIsNeverWritten(t *testing.T) {
	p, sender, receiver := newPair()
	r := p.receive(1, 0, 0, long)
	if !receiver.Cancel(r, Status{Tag: 7}) || !r.Finished() || r.Status.Tag != 7 || receiver.Cancel(r, Status{}) {
		t.Fatal("the receive was not cancelled just once")
	}
	send := p.lend(0, 1, 0, payload(1, long))
	sender.matchUnderLock(send.link) // as if it had read posted before the Cancel
	if sender.finish(send) || sender.Cancel(send, Status{}) || !untouched(r.Data) {
		t.Error("the send is complete, or the buffer was written")
	}
	if receiver.posted.Load() != 0 || receiver.long.len != 0 {
		t.Error("the receive is still listed")
	}
}

func TestAProbingRequestLeavesItsMessage(t *testing.T) {
	p, _, receiver := newPair()
	probe := p.request(1, Probing, AnySource, AnyTag, nil)
	if receiver.finish(probe) || probe.Matched() {
		t.Fatal("it has found a message before any was sent")
	}
	p.buffer(0, 1, 3, payload(1, short))
	if !receiver.finish(probe) || probe.Status != (Status{0, 3, short}) || len(receiver.Unreceived()) != 1 {
		t.Errorf("it found %v, and left %v", probe.Status, receiver.Unreceived())
	}
}
