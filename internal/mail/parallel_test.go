package mail

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
)

// These tests leave the order of steps to the machine. They find the most on free cores.

// Two senders match for a receiver that takes, posts and cancels. The race detector
// sees a step that needs the lock and lacks it.
func TestParallelRanksDeliverEachMessageOnceAndInOrder(t *testing.T) {
	const count, receiver = 1500, 2
	length := func(id int) int { return []int{tiny, short, tiny, 0, tiny, short, sharedFrom}[id%7] }
	p := newTeam(3)
	await := func(b *Box, r *Request) { b.Waiter.Until(func() bool { return b.finish(r) }) }
	var senders sync.WaitGroup
	for from, b := range p.Boxes[:receiver] {
		senders.Go(func() {
			for id := range count {
				if data := payload(id, length(id)); id%3 == 0 || !p.buffer(from, receiver, 0, data) {
					r := p.lend(from, receiver, 0, data)
					await(b, r)
					b.Free(r)
				}
			}
		})
	}
	b, random := p.Boxes[receiver], rand.New(rand.NewPCG(3, 0))
	var next [2]int
	for dst := make([]byte, sharedFrom); next != [2]int{count, count}; {
		from := random.IntN(2)
		status, taken := b.Take(&p.Group, from, 0, byteType, dst, len(dst))
		if !taken {
			r := p.request(receiver, Receiving, AnySource, 0, dst)
			b.Receive(r)
			cancelled := random.IntN(4) == 0 && b.Cancel(r, Status{})
			await(b, r)
			status = r.Status
			b.Free(r)
			if cancelled {
				continue
			}
		}
		id := next[status.Source]
		if !bytes.Equal(dst[:status.Count], payload(id, length(id))) {
			t.Fatalf("message %d of rank %d is not the one that it sent", id, status.Source)
		}
		next[status.Source]++
	}
	senders.Wait()
}

// A rank that sleeps relies on a message being visible before its sender looks at
// that rank. So of two ranks that send and then look, one must see the other's
// message. Without the fence x86 lets both miss it.
func TestParallelSendsKeepLaterLoadsBehindTheMessage(t *testing.T) {
	for name, send := range map[string]func(p *team, rank int){
		"Flush":    func(p *team, rank int) { p.buffer(rank, 1-rank, 0, make([]byte, tiny)) },
		"SwapWord": func(p *team, rank int) { p.swap(rank, nil, new(Word), 1-rank, 0) },
	} {
		if round := bothMiss(send); round != 0 {
			t.Errorf("%s: in round %d each rank missed the other's message", name, round)
		}
	}
}

// bothMiss returns a round in which that happened, or 0.
func bothMiss(send func(p *team, rank int)) int {
	const rounds = 50_000
	var sides [2]struct {
		_      elem.Pad
		round  atomic.Int64
		_      elem.Pad
		missed [rounds]bool
	}
	p := newTeam(2)
	incoming := []*link{p.connect(1, 0), p.connect(0, 1)}
	deadline := time.Now().Add(time.Second / 2) // on a busy machine, fewer rounds will do
	var ranks sync.WaitGroup
	for rank, l := range incoming {
		mine, theirs := &sides[rank], &sides[1-rank]
		cold, random := bytes.Repeat([]byte{1}, 16<<20), rand.New(rand.NewPCG(1, uint64(rank)))
		ranks.Go(func() {
			defer mine.round.Store(rounds)
			var word Word
			for round := int64(1); round < rounds && theirs.round.Load() < rounds && time.Now().Before(deadline); round++ {
				next, seq := l.head, l.arrived.Load()+1
				mine.round.Store(round)
				spin(func() bool { return theirs.round.Load() >= round })
				cold[random.IntN(len(cold))] = 0 // later stores queue behind one that misses the cache
				send(p, rank)
				mine.missed[round] = next.seq.Load() != seq
				spin(func() bool { return p.take(rank, 1-rank, 0, word[:]) || theirs.round.Load() == rounds })
			}
		})
	}
	ranks.Wait()
	for round := range rounds {
		if sides[0].missed[round] && sides[1].missed[round] {
			return round
		}
	}
	return 0
}

func spin(until func() bool) {
	for polls := 0; !until(); polls++ {
		if polls > 1000 {
			runtime.Gosched()
		}
	}
}
