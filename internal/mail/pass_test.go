package mail

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"weak"

	"github.com/lockstep/lockstep/internal/elem"
)

// bufferInSwap sends message id, and returns where its n bytes lie.
func (g *Group) bufferInSwap(t *testing.T, from, to, id, n int) uintptr {
	t.Helper()
	b := g.Boxes[from]
	cell := b.linkTo(g.Boxes[to]).tail
	b.BeginSwap(new(byte))
	defer b.EndSwap(nil)
	if !b.Buffer(g, from, to, id, byteType, payload(id, n), n) {
		t.Fatalf("message %d was not buffered", id)
	}
	b.Flush()
	return cell.ref().Addr
}

func (g *Group) wantMessage(t *testing.T, rank, from, id, n int) {
	t.Helper()
	r := g.receive(rank, from, id, n)
	if !g.Boxes[rank].finish(r) {
		t.Fatalf("message %d has not come", id)
	}
	wantPayload(t, r.Data, id)
}

func TestEachRankOfARingSendsInTheBufferThatItLastReceivedIn(t *testing.T) {
	const ranks = 3
	p := newTeam(ranks)
	var last, now [ranks]uintptr
	for round := range 40 {
		for rank := range ranks {
			now[rank] = p.bufferInSwap(t, rank, (rank+1)%ranks, round*ranks+rank, 1000-round)
			if round > 0 && now[rank] != last[(rank+ranks-1)%ranks] {
				t.Fatalf("in round %d, rank %d sends in another buffer", round, rank)
			}
		}
		for rank := range ranks {
			p.wantMessage(t, (rank+1)%ranks, rank, round*ranks+rank, 1000-round)
		}
		last = now
	}
}

func TestARankWhoseBuffersAreNotPassedBackStopsAllocating(t *testing.T) {
	p, sender, _ := newPair()
	var settled int
	for id := range 10 * rotation {
		p.bufferInSwap(t, 0, 1, id, 1000)
		p.wantMessage(t, 1, 0, id, 1000)
		if id == mostOfASize+3*rotation {
			settled = sender.allocated + sender.passed.bytes
		}
	}
	if sender.allocated+sender.passed.bytes != settled {
		t.Errorf("the sender has gone on from %d bytes to %d", settled, sender.allocated+sender.passed.bytes)
	}
}

// Messages of all lengths are received in any order, and so are shelved, while the collector runs.
func TestNoPassedBufferIsInTwoPlaces(t *testing.T) {
	type sent struct{ from, to, id, n int }
	p, random := newTeam(3), rand.New(rand.NewPCG(3, 4))
	var pending []sent
	for id := range 3000 {
		m := sent{random.IntN(3), random.IntN(3), id, 1 + random.IntN(1+5*id)>>random.IntN(6)}
		if id%4 == 0 {
			p.buffer(m.from, m.to, id, payload(id, m.n))
		} else {
			p.bufferInSwap(t, m.from, m.to, id, m.n)
		}
		pending = append(pending, m)
		if id%100 == 0 {
			runtime.GC()
		}
		for len(pending) > random.IntN(8) {
			i, end := random.IntN(len(pending)), len(pending)-1
			m, pending[i], pending = pending[i], pending[end], pending[:end]
			p.wantMessage(t, m.to, m.from, m.id, m.n)
		}
	}
}

func TestAPassedBufferOutlivesItsMakersUseOfIt(t *testing.T) {
	p, _, _ := newPair()
	first := elem.Ref{Addr: p.bufferInSwap(t, 0, 1, 0, 1000), Len: 1000}
	alive := weak.Make(&first.Bytes()[0])
	p.bufferInSwap(t, 0, 1, 1, 5000)
	runtime.GC()
	if alive.Value() == nil {
		t.Fatal("the buffer of a message in flight has been collected")
	}
	p.wantMessage(t, 1, 0, 0, 1000)
}

// A rank that delivers its own message to a late receiver holds both ranks' buffers.
func TestARankThatHoldsTwoBuffersSendsBothOn(t *testing.T) {
	p, _, _ := newPair()
	theirs := p.bufferInSwap(t, 1, 0, 0, 1000)
	own := p.bufferInSwap(t, 0, 0, 1, 1000)
	p.wantMessage(t, 0, 0, 1, 1000)
	p.wantMessage(t, 0, 1, 0, 1000)
	if first, second := p.bufferInSwap(t, 0, 1, 2, 1000), p.bufferInSwap(t, 0, 1, 3, 1000); first != theirs || second != own {
		t.Errorf("it holds %#x and %#x, and sends in %#x and %#x", theirs, own, first, second)
	}
}
