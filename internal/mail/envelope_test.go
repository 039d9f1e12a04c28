package mail

import (
	"testing"

	"github.com/lockstep/lockstep/internal/elem"
)

func envelope(tag int) *Envelope {
	return &Envelope{Letter: Letter{Tag: tag, Count: tiny}, Fingerprint: elem.TypeOf[byte]().Fingerprint}
}

func TestAnEnvelopeWakesAProbe(t *testing.T) {
	inBubble(t, "", func(t *testing.T) {
		p, _, receiver := newPair()
		ended := sleep(t, receiver, func() bool { _, found := receiver.Probe(&p.Group, 0, 3); return found })
		if receiver.Admit(envelope(3)) != nil || !ended() {
			t.Fatal("the receiver sleeps on")
		}
	})
}

func TestAnEnvelopeThatIsClosedWakesItsReceive(t *testing.T) {
	inBubble(t, "", func(t *testing.T) {
		p, _, receiver := newPair()
		r, e := p.receive(1, 0, 3, 2*tiny), envelope(3)
		if receiver.Admit(e) != r {
			t.Fatal("it did not match")
		}
		dst, fits := receiver.Open(r, e)
		ended := sleep(t, receiver, func() bool { return receiver.finish(r) })
		receiver.Close(r)
		if !ended() || !fits || len(dst) != tiny || r.Status != (Status{0, 3, tiny}) {
			t.Fatalf("the receive has %+v, with %d bytes", r.Status, len(dst))
		}
	})
}
