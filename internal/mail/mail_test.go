package mail

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/wait"
)

var byteType = elem.TypeOf[byte]()

// A pair is two ranks, which never spin. Unless a test says otherwise, rank 0 sends.
type pair struct {
	Group
	signal           abort.Signal
	sender, receiver Box
}

func newPair() *pair {
	p := new(pair)
	p.Boxes = []*Box{&p.sender, &p.receiver}
	scope := p.signal.NewScope()
	for rank, b := range p.Boxes {
		b.Reset(Config{Rank: rank, Waiter: new(wait.Waiter), Guard: new(abort.Guard), Eager: 64})
		b.Waiter.Init()
		scope.Attach(b.Guard)
	}
	return p
}

func (p *pair) request(b *Box, kind Kind, data []byte) *Request {
	r := b.New()
	r.Kind, r.Group, r.Peer, r.Type, r.Data, r.Count = kind, &p.Group, 1-b.Rank, byteType, data, len(data)
	return r
}

// lend starts a send of n bytes, none of which is zero.
func (p *pair) lend(n int) *Request {
	r := p.request(&p.sender, Sending, bytes.Repeat([]byte{7}, n))
	p.sender.Lend(r, 0)
	return r
}

func (p *pair) receive(dst []byte) {
	p.receiver.Receive(p.request(&p.receiver, Receiving, dst))
	p.receiver.Progress()
}

// offer is the start of a long receive into dst, as the sender sees it.
func offer(send *Request, dst []byte) {
	send.cell.dst = elem.RefOf(dst).Addr
	send.cell.offered.Store(send.seq)
}

// sleep has b's rank wait for ready, and returns once it is asleep. The result
// reports whether it has woken, once nothing more can happen.
func sleep(b *Box, ready func() bool) (woken func() bool) {
	var done atomic.Bool
	go func() {
		b.Waiter.Until(ready)
		done.Store(true)
	}()
	synctest.Wait()
	return func() bool {
		synctest.Wait()
		return done.Load()
	}
}

func unwinds(f func()) (did bool) {
	defer func() { did = recover() == abort.Unwinding{} }()
	f()
	return false
}

func TestAReceiveOfALentMessageWakesItsSender(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair()
		for i := range 4 * rotation { // so that cells are used again
			dst := make([]byte, []int{1, sharedFrom, sharedFrom}[i%3])
			send := p.lend(len(dst))
			woken := sleep(&p.sender, send.Finished)
			p.receive(dst)
			if !woken() || !bytes.Equal(dst, send.Data) || p.receiver.Guard.Drop() {
				t.Fatalf("message %d: the sender sleeps on, the data is wrong, or the receiver is still busy", i)
			}
		}
	})
}

func TestASendWakesItsReceiverBeforeTheRankTurnsToOtherWork(t *testing.T) {
	for name, work := range map[string]func(*pair){
		"Flush": func(p *pair) { p.sender.Flush() },
		"Take":  func(p *pair) { p.sender.Take(&p.Group, 0, 0, byteType, nil, 0) },
		"a copy from itself": func(p *pair) {
			r := p.request(&p.sender, Receiving, make([]byte, 1))
			r.Peer = 0
			p.sender.Receive(r)
			p.sender.Progress()
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			p := newPair()
			own := p.request(&p.sender, Sending, []byte{1})
			own.Peer = 0
			p.sender.Lend(own, 0)
			p.sender.Flush()
			woken := sleep(&p.receiver, func() bool { return len(p.receiver.Unreceived()) > 0 })
			p.sender.Buffer(&p.Group, 0, 1, 0, byteType, nil, 0)
			work(p)
			if !woken() {
				t.Errorf("after %s the receiver sleeps on", name)
			}
		})
	}
}

// Drop reports that a rank had marked itself, which is what its peer's Drain waits on.
func TestARankMarksItselfAndLooksBeforeItTouchesAPeersBuffer(t *testing.T) {
	p, dst := newPair(), make([]byte, sharedFrom)
	p.lend(1)
	send := p.lend(len(dst))
	offer(send, dst)
	p.signal.Raise()
	if !unwinds(func() { p.receive(dst) }) || !p.receiver.Guard.Drop() {
		t.Error("the receiver went on, or was not marked")
	}
	if !unwinds(p.sender.Progress) || !p.sender.Guard.Drop() {
		t.Error("the sender went on, or was not marked")
	}
	if !unwinds(func() { p.sender.copyPiece(send.cell, byteType, dst, send.Data, move.Push) }) {
		t.Error("a copy that had begun went on")
	}
	if bytes.Contains(dst, send.Data[:1]) {
		t.Error("data was copied in a failed run")
	}
	p.signal.Reset()
	p.sender.Progress()
	if !bytes.Equal(dst, send.Data) || p.sender.Guard.Drop() {
		t.Error("in a sound run the sender did not copy, or is still busy")
	}
}

// The copy is stopped partway, where dst has no room. So the sender
// is not woken by the receive's end, and the cell stays as it is in mid-copy.
func TestAReceiverInvitesTheSenderBeforeALongCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, dst := newPair(), make([]byte, 8*sharedFrom)
		send := p.lend(len(dst))
		c := send.cell
		c.settled.Store(int64(len(dst))) // as an earlier message leaves it
		invited := sleep(&p.sender, func() bool { return c.offered.Load() == send.seq })
		half := len(dst) / 2
		func() {
			defer func() { _ = recover() }()
			p.receiver.fetch(p.receiver.newest.Load(), c, p.request(&p.receiver, Receiving, dst), dst[:half:half])
		}()
		if !invited() || send.Finished() {
			t.Fatal("the sender sleeps on, or the copy was not stopped")
		}
		if settled, copied := c.settled.Load(), bytes.Count(dst, []byte{7}); settled != int64(copied) {
			t.Errorf("%d bytes count as settled, and %d have been copied", settled, copied)
		}
	})
}

// The sender wakes, claims the rest of the message, and fails without copying it.
// The receiver may finish before the sender is up, and then the test starts again.
func TestAReceiverSharesALongCopyAndAwaitsItUntilTheRunFails(t *testing.T) {
	if runtime.GOMAXPROCS(0) < 2 {
		t.Skip("needs two processors")
	}
	const n = 16 << 20
	dst := make([]byte, n)
	for shared := false; !shared; {
		synctest.Test(t, func(t *testing.T) {
			p := newPair()
			send := p.lend(n)
			c := send.cell
			c.settled.Store(n) // as an earlier message leaves it
			go func() {
				p.sender.Waiter.Until(func() bool { return c.offered.Load() == send.seq })
				claimed := c.claimed.Add(n)
				shared = claimed-n < n
				for shared && c.claimed.Load() == claimed { // until the receiver has found nothing left
					runtime.Gosched()
				}
				if shared {
					p.signal.Raise()
				}
			}()
			synctest.Wait()
			unwound := unwinds(func() { p.receive(dst) })
			synctest.Wait()
			if unwound != shared {
				t.Errorf("the receiver unwound: %v; the sender held a piece: %v", unwound, shared)
			}
		})
	}
}

// A rank that sleeps relies on a sender's message being visible before the sender
// looks at it. So of two ranks that send, flush and look, one must see the other's
// message. Without the fence x86 lets both miss it, given two free cores.
func TestAFlushKeepsLaterLoadsBehindTheMessage(t *testing.T) {
	const rounds = 50_000
	var sides [2]struct {
		_      elem.Pad
		round  atomic.Int64
		_      elem.Pad
		missed [rounds]bool
	}
	p := newPair()
	deadline := time.Now().Add(2 * time.Second) // on a busy machine, fewer rounds will do
	var wg sync.WaitGroup
	for rank, b := range p.Boxes {
		mine, theirs := &sides[rank], &sides[1-rank]
		peer, cold, random := p.Boxes[1-rank], bytes.Repeat([]byte{0}, 16<<20), rand.New(rand.NewPCG(1, uint64(rank)))
		take := func() bool {
			_, ok := b.Take(&p.Group, 1-rank, 0, byteType, nil, 0)
			return ok
		}
		wg.Go(func() {
			defer mine.round.Store(rounds)
			for round := int64(1); round < rounds && (round%64 != 0 || time.Now().Before(deadline)); round++ {
				next := b.in.find(peer, peer, b).head
				before := next.seq.Load()
				mine.round.Store(round)
				spin(func() bool { return theirs.round.Load() >= round })
				cold[random.IntN(len(cold))] = 1 // later stores queue behind one that misses the cache
				b.Buffer(&p.Group, rank, 1-rank, 0, byteType, nil, 0)
				b.Flush()
				mine.missed[round] = next.seq.Load() == before
				spin(func() bool { return take() || theirs.round.Load() == rounds })
			}
		})
	}
	wg.Wait()
	for round := range rounds {
		if sides[0].missed[round] && sides[1].missed[round] {
			t.Fatalf("in round %d each rank missed the other's message", round)
		}
	}
}

func spin(until func() bool) {
	for polls := 0; !until(); polls++ {
		if polls > 1000 {
			runtime.Gosched()
		}
	}
}
