package mail

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/elem"
)

// Drop reports that a rank had marked itself, which is what its peer's Drain waits on.
func TestARankMarksItselfAndLooksBeforeItTouchesAPeersBuffer(t *testing.T) {
	for _, n := range []int{short, long} {
		for rank := range 2 {
			p := newTeam(2)
			r := p.receive(1, 0, 0, n)
			ends := []*Request{p.lend(0, 1, 0, payload(1, n)), r}
			p.signal.Raise()
			b := p.Boxes[rank]
			if !unwinds(func() { b.finish(ends[rank]) }) || !b.Guard.Drop() || !untouched(r.Data) {
				t.Errorf("%d bytes: rank %d went on, was not marked, or copied", n, rank)
			}
		}
	}
}

func TestASenderIsMarkedWhileItDeliversABufferedMessage(t *testing.T) {
	for _, failed := range []bool{false, true} {
		p, sender, _ := newPair()
		r := p.receive(1, 0, 0, short)
		p.buffer(0, 1, 0, payload(1, short))
		behind := p.lend(0, 1, 1, nil)
		if failed {
			p.signal.Raise()
		}
		unwound := unwinds(func() { sender.finish(behind) })
		if marked := sender.Guard.Drop(); unwound != failed || marked != failed || untouched(r.Data) != failed || r.Finished() == failed {
			t.Errorf("failed: %v; unwound: %v; marked: %v; delivered: %v", failed, unwound, marked, r.Finished())
		}
	}
}

func TestAMisfitFailsTheRunAndUnwindsOnlyTheReceiver(t *testing.T) {
	for reason, spoil := range map[Reason]func(r *Request, src []byte){
		OtherType:   func(r *Request, _ []byte) { r.Type = elem.TypeOf[int8]() },
		TooLong:     func(r *Request, _ []byte) { r.Data, r.Count = r.Data[1:], r.Count-1 },
		Overlapping: func(r *Request, src []byte) { r.Data = src },
	} {
		for finder := range 2 {
			p, _, receiver := newPair()
			var found []Misfit
			p.onMisfit = func(m Misfit) { found = append(found, m) }
			src, dst := payload(1, short), make([]byte, short)
			r := p.request(1, Receiving, 0, 3, dst)
			spoil(r, src)
			receiver.Receive(r)
			ends := []*Request{p.lend(0, 1, 3, src), r}
			unwound := unwinds(func() { p.Boxes[finder].finish(ends[finder]) })
			if want := []Misfit{{reason, r, Letter{0, 3, short, "uint8"}}}; !slices.Equal(found, want) {
				t.Errorf("rank %d found %v, want %v", finder, found, want)
			}
			if unwound != (finder == 1) || ends[0].Finished() != (finder == 0) || r.Finished() || !untouched(dst) {
				t.Errorf("reason %d, rank %d: unwound: %v; sent: %v; received: %v", reason, finder, unwound, ends[0].Finished(), r.Finished())
			}
		}
	}
}

// A misfit calls back from the middle of the matching, and most of these then unwind.
func TestEachWayOfMatchingHoldsTheLockUntilItEnds(t *testing.T) {
	for name, match := range map[string]func(p *team, send, r *Request){
		"Receive":  func(p *team, _, _ *Request) { p.receive(1, 0, 1, 0) },
		"Progress": func(p *team, _, _ *Request) { p.Boxes[1].Progress() },
		"Probe":    func(p *team, _, _ *Request) { p.look(1) },
		"Cancel":   func(p *team, _, r *Request) { p.Boxes[1].Cancel(r, Status{}) },
		"a sender": func(p *team, send, _ *Request) { p.Boxes[0].finish(send) },
	} {
		p, _, receiver := newPair()
		held := false
		p.onMisfit = func(Misfit) { held = !receiver.mu.TryLock() && receiver.posted.Load() != 0 }
		r := p.receive(1, 0, 0, 0)
		send := p.lend(0, 1, 0, payload(1, short))
		unwinds(func() { match(p, send, r) })
		if !held || !receiver.mu.TryLock() {
			t.Errorf("%s: the box was not closed during the match, or still is", name)
		}
	}
}

func TestAResetMakesPendingRequestsStale(t *testing.T) {
	p, sender, receiver := newPair()
	ends := []*Request{p.lend(0, 1, 0, payload(1, long)), p.receive(1, 0, 1, long), p.receive(1, 0, 2, 0)}
	for _, b := range p.Boxes {
		b.Reset(b.Config)
	}
	for i, r := range ends {
		if r.Start != 0 || r.Data != nil {
			t.Errorf("request %d passes for live, or holds its buffer", i)
		}
	}
	if sender.Pending() != nil || receiver.Pending() != nil || len(receiver.Unreceived()) != 0 {
		t.Error("something is left in a box")
	}
}
