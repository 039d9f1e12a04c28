package mail

import (
	"math/bits"
	"testing"
)

// These tests count the traces that work leaves, or spoil what it must not visit.

const crowd = 1000

// classPatterns returns one of each class that matches a message from rank 0 with tag 0.
func classPatterns() (patterns []pattern) {
	for c := range classes {
		patterns = append(patterns, pattern{}.in(c))
	}
	return patterns
}

// spoil makes a search or an indexing of the items that are now in a ring panic.
func spoil[T any](r *ring[T]) {
	for n, left := r.first, r.len; left > 0; n, left = n.next, left-1 {
		n.item = nil
	}
}

func TestAMessageVisitsNoOtherReceive(t *testing.T) {
	p, _, receiver := newPair()
	for tag := range crowd {
		p.receive(1, []int{0, AnySource}[tag%2], 1+tag, 0)
	}
	for round := range 3 {
		for _, want := range classPatterns() {
			r := p.receive(1, want.source, want.tag, 0)
			p.buffer(0, 1, 0, nil)
			if !receiver.finish(r) {
				t.Fatalf("in round %d a receive of %v has no message", round, want)
			}
		}
		spoil(&receiver.receives.inOrder) // the first round has paid for the index
	}
}

func TestAReceiveVisitsNoOtherMessage(t *testing.T) {
	p, _, receiver := newPair()
	other := &Group{Context: 1, Boxes: p.Boxes}
	for tag := range crowd {
		other.lend(0, 1, tag, nil)
	}
	p.look(1)
	for round := range 3 {
		for _, want := range classPatterns() {
			p.buffer(0, 1, 0, nil)
			p.look(1)
			if !receiver.finish(p.receive(1, want.source, want.tag, 0)) {
				t.Fatalf("in round %d a receive of %v has no message", round, want)
			}
		}
		spoil(&receiver.shelf.inOrder) // the first round has paid for the indexes
	}
}

func TestAPollLooksAtAFewSendsAndEachInItsTurn(t *testing.T) {
	p, sender, _ := newPair()
	for range crowd {
		p.lend(0, 1, 0, nil)
	}
	for range crowd / looksPerPoll {
		sender.Progress()
	}
	for r := range sender.lent.all {
		if r.looks != patience-1 {
			t.Fatalf("send %d has had %d looks", r.Start, patience-r.looks)
		}
	}
}

func TestAReceiverStopsPollingTheLinksOfPastSenders(t *testing.T) {
	p := newTeam(crowd)
	for from := range crowd {
		p.buffer(from, 0, 0, nil)
	}
	p.look(0)
	if b := p.Boxes[0]; len(b.watched) > mostWatched || b.hasNews() || b.shelf.inOrder.len != crowd {
		t.Errorf("it watches %d links, and has %d messages", len(b.watched), b.shelf.inOrder.len)
	}
}

// Nothing is received, so each sweep visits every link in vain.
func TestTheSweepsOfLinksGrowRarer(t *testing.T) {
	p, sweeps := newTeam(crowd), 0
	routes := &p.Boxes[0].routes
	for to := range crowd {
		before := routes.sweepAt
		p.buffer(0, to, 0, nil)
		if routes.sweepAt != before {
			sweeps++
		}
	}
	if sweeps == 0 || sweeps > bits.Len(crowd) {
		t.Errorf("%d links took %d sweeps", crowd, sweeps)
	}
}

// Empty messages stay in flight in slots that have long buffers, so a reclaim finds little.
func TestTheReclaimsOfBuffersGrowRarer(t *testing.T) {
	const ranks = 64
	p, reclaims, data := newTeam(ranks), 0, make([]byte, eager)
	arena := &p.Boxes[0].arena
	for to := range ranks {
		for range rotation {
			before := arena.reclaimAt
			p.buffer(0, to, 0, data)
			p.receive(to, 0, 0, eager)
			if arena.reclaimAt != before {
				reclaims++
			}
		}
		for range rotation {
			p.buffer(0, to, 0, nil)
		}
	}
	if reclaims == 0 || reclaims > bits.Len(ranks) {
		t.Errorf("%d buffers took %d reclaims", ranks*rotation, reclaims)
	}
}
