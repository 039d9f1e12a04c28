package mail

import (
	"fmt"
	"testing"
	"testing/synctest"
)

func TestASendWakesItsReceiver(t *testing.T) {
	word := Word(payload(1, tiny))
	sends := map[string]func(*team){
		"Flush":    func(p *team) { p.buffer(0, 1, 0, word[:]) },
		"Lend":     func(p *team) { p.lend(0, 1, 0, word[:]) },
		"SwapWord": func(p *team) { p.swap(0, nil, &word, 1, 0) },
		"Take": func(p *team) {
			p.publish(0, 1, 0, word[:])
			p.take(0, 1, 0, nil)
		},
	}
	for name, send := range sends {
		for _, left := range []bool{false, true} {
			inBubble(t, fmt.Sprintf("%s, link left: %v", name, left), func(t *testing.T) {
				p, _, receiver := newPair()
				p.connect(0, 1)
				if left {
					receiver.forget()
				}
				r := p.receive(1, 0, 0, tiny)
				ended := sleep(t, receiver, func() bool { return receiver.finish(r) })
				send(p)
				if !ended() {
					t.Fatal("the receiver sleeps on")
				}
				wantPayload(t, r.Data, 1)
			})
		}
	}
}

func TestAReceiveWakesTheSenderOfALentMessage(t *testing.T) {
	for _, n := range []int{0, short, long} {
		inBubble(t, fmt.Sprint(n), func(t *testing.T) {
			p, sender, _ := newPair()
			for id := range 4 * rotation { // so that cells, requests and loans are used again
				send := p.lend(0, 1, 0, payload(id, n))
				ended := sleep(t, sender, func() bool { return sender.Advance(send, true) })
				r := p.receive(1, 0, 0, n)
				if !ended() {
					t.Fatalf("the sender of message %d sleeps on", id)
				}
				wantPayload(t, r.Data, id)
				sender.Free(send)
			}
		})
	}
}

func TestTheLastPieceWakesTheOtherEnd(t *testing.T) {
	for copier := range 2 {
		synctest.Test(t, func(t *testing.T) {
			p := newTeam(2)
			ends := []*Request{p.lend(0, 1, 0, payload(1, long)), p.receive(1, 0, 0, long)}
			ended := sleep(t, p.Boxes[1-copier], ends[1-copier].Finished)
			if !p.Boxes[copier].finish(ends[copier]) || !ended() {
				t.Errorf("rank %d has not finished, or the other sleeps on", copier)
			}
		})
	}
}

func TestASenderMatchesBeforeItSleeps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, sender, _ := newPair()
		r := p.receive(1, 0, 0, short)
		send := p.lend(0, 1, 0, payload(1, short))
		sender.Waiter.Until(func() bool { return sender.Advance(send, true) })
		wantPayload(t, r.Data, 1)
	})
}
