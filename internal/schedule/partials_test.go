package schedule

import (
	"sync"
	"testing"
)

// A hopper is one rank's Rendezvous by hops, on words. Ranks run side by side, but hold
// the lock except while they wait.
type hopper struct {
	Rendezvous // the methods for stages are not called
	words      *memory
	t          *testing.T
	seats      []Seat
	rank       int
	// sent has the bytes reserved in each Out, and published counts the stages that each rank has come to.
	sent      map[Span]int
	published []int
	ready     *sync.Cond
}

// place gives each rank Outs and Tiles of its own, and follows what was Heard to its sender.
func (x *hopper) place(s Span, n int) Span {
	rank, stage := x.rank, s.Of()
	switch s.Buffer() {
	case InTiles:
		return span(InTiles, rank).Plus(s.At)
	case InHeard:
		hop, source := s.Source()
		rank, stage = x.slotOf(x.seats[rank].Hops[hop].Sources[source])
	case InOut:
	default:
		return s
	}
	out := span(InOut, stage*len(x.seats)+rank)
	if s.At+n > x.sent[out] {
		x.t.Errorf("rank %d uses %d bytes of the %d that rank %d sends at stage %d", x.rank, s.At+n, x.sent[out], rank, stage)
	}
	return out.Plus(s.At)
}

func (x *hopper) slotOf(s Source) (rank, stage int) {
	return int(s.Rank), len(x.seats[s.Rank].Stages) - 1 - int(s.Depth)
}

func (x *hopper) Copy(dst, src Span, n int) { x.words.Copy(x.place(dst, n), x.place(src, n), n) }
func (x *hopper) Reserve(stage, n int)      { x.sent[span(InOut, stage*len(x.seats)+x.rank)] = n }

func (x *hopper) Combine(dst, left, right Span, n int) {
	x.words.Combine(x.place(dst, n), x.place(left, n), x.place(right, n), n)
}

func (x *hopper) ReserveTiles(int)        {}
func (x *hopper) ShareStart(rank int) int { return x.words.shares[rank] }

func (x *hopper) Hop(i int) {
	h := x.seats[x.rank].Hops[i]
	x.published[x.rank] = h.Stage + 1
	x.ready.Broadcast()
	for _, source := range h.Sources {
		for rank, stage := x.slotOf(source); x.published[rank] <= stage; {
			x.ready.Wait()
		}
	}
}

// hop does the staged form of a wide plan.
func (m *memory) hop(t *testing.T, a Algorithm, j *Job) {
	j.ByHops = true
	all := hopper{words: m, t: t, sent: map[Span]int{}, published: make([]int, j.Size), ready: sync.NewCond(new(sync.Mutex))}
	for rank := range j.Size {
		all.seats = append(all.seats, j.Seat(rank))
	}
	var ranks sync.WaitGroup
	for rank := range j.Size {
		x := all
		x.rank = rank
		ranks.Go(func() {
			x.ready.L.Lock()
			defer x.ready.L.Unlock()
			a.Stage(&x, j, &x.seats[rank])
		})
	}
	ranks.Wait()
}

func TestFormsThatRideWithTheHopsAreRight(t *testing.T) {
	oddPlans(t, func(t *testing.T, p *Plan) {
		for _, c := range lentCases {
			if !p.Wide() || c.algorithm != Reduce && c.algorithm != ReduceScatter && c.algorithm != Bcast {
				continue
			}
			for _, words := range []int{1, 3, 7} {
				for root := range p.Size {
					c.checkBy(t, p, words, root, func(m *memory, j *Job) { m.hop(t, c.algorithm, j) })
					if !c.rooted {
						break
					}
				}
			}
		}
	})
}
