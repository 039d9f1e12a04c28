package mail

import (
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/abort"
)

// stage sends a copy of a long message, and returns where that lies, or 0 if it would not.
func (g *Group) stage(from, to, id int) (*Request, uintptr) {
	r, cell := g.request(from, Sending, to, id, payload(id, long)), g.Boxes[from].linkTo(g.Boxes[to]).tail
	if !g.Boxes[from].Stage(r, from) {
		return r, 0
	}
	return r, cell.ref().Addr
}

func TestAPingPongOfLongMessagesHasOneBuffer(t *testing.T) {
	p, first := newTeam(2), uintptr(0)
	for id := range 20 {
		from, to := id%2, 1-id%2
		send, buffer := p.stage(from, to, id)
		if first = max(first, buffer); buffer != first || buffer == 0 || send.Finished() {
			t.Fatalf("message %d is in another buffer, or complete with no receive", id)
		}
		p.wantMessage(t, to, from, id, long)
		if !p.Boxes[from].finish(send) {
			t.Fatalf("send %d is not complete", id)
		}
	}
}

func TestLongMessagesThatAreNeverAnsweredAreSoonLent(t *testing.T) {
	p := newTeam(2)
	for id := range 3 * mostOfASize {
		_, buffer := p.stage(0, 1, id)
		if staged := buffer != 0; staged != (id < min(mostOfASize, Budget/long)) {
			t.Fatalf("message %d is staged: %v", id, staged)
		} else if staged {
			p.wantMessage(t, 1, 0, id, long)
		}
	}
}

// The sender has sent the message, and stops after one piece. It then fills the rest, or fails.
func TestAReceiverWaitsForEachPieceOfAStagedMessage(t *testing.T) {
	for _, fails := range []bool{false, true} {
		p, sender, _ := newPair()
		send, link, buffer := p.request(0, Sending, 1, 0, payload(1, long)), p.connect(0, 1), sender.takePassed(long)
		send.openLoan()
		sender.sendUnfinished(link, send, 0, buffer, link.takeSlot())
		sender.fill(send, buffer.Bytes()[:stagedPiece], stagedPiece)
		data, ended := make([]byte, long), make(chan bool)
		go func() {
			defer func() { ended <- recover() == abort.Unwinding{} }()
			p.take(1, 0, 0, data)
		}()
		select {
		case <-ended:
			t.Fatal("the receiver did not wait")
		case <-time.After(10 * time.Millisecond):
		}
		if fails {
			p.signal.Raise()
		} else {
			copy(buffer.Bytes()[stagedPiece:], send.Data[stagedPiece:])
			send.loan.filled.Set(send.end)
		}
		if unwound := <-ended; unwound != fails {
			t.Fatalf("the receiver unwound: %v", unwound)
		} else if !fails {
			wantPayload(t, data, 1)
		}
	}
}
