package ranks_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// Data is sent between processes before their rendezvous has ended. This file holds that a wrong call still writes nothing.

func TestProcessesInUnlikeCallsWriteNothing(t *testing.T) {
	calls := []func(c *ranks.Comm, dst, src []int, k int){
		func(c *ranks.Comm, d, s []int, k int) { c.Barrier() },
		func(c *ranks.Comm, d, s []int, k int) { ranks.Alltoall(c, d[:k*c.Size()], s[:k*c.Size()]) },
		func(c *ranks.Comm, d, s []int, k int) { ranks.Gather(c, d[:k*c.Size()], s[:k], 1) },
		func(c *ranks.Comm, d, s []int, k int) { ranks.Scatter(c, d[:k], s[:k*c.Size()], 2) },
		func(c *ranks.Comm, d, s []int, k int) { ranks.Allreduce(c, d[:k], s[:k], combine.Sum) },
		func(c *ranks.Comm, d, s []int, k int) { ranks.Reduce(c, d[:k], s[:k], combine.Sum, 0) },
		func(c *ranks.Comm, d, s []int, k int) { ranks.Scan(c, d[:k], s[:k], combine.Sum) },
		func(c *ranks.Comm, d, s []int, k int) { ranks.ReduceScatter(c, d[:k], s[:k*c.Size()], combine.Sum) },
		func(c *ranks.Comm, d, s []int, k int) { ranks.Allgather(c, d[:k*c.Size()], s[:k]) },
		func(c *ranks.Comm, d, s []int, k int) { ranks.Gatherv(c, d[:0], s[:k], nil, 0) },
		func(c *ranks.Comm, d, s []int, k int) {
			ranks.Alltoallv(c, d[:0], tabulate(c.Size(), func(int) []int { return s[:k] }), nil)
		},
	}
	for _, processes := range []int{3, 4, 7} {
		inProcesses(t, processes, processes+2, func(p process) {
			r := rand.New(rand.NewPCG(uint64(processes), 1))
			for range 20 {
				a, b, ka, kb := r.IntN(len(calls)), r.IntN(len(calls)), []int{0, 1, 300, 9000}[r.IntN(4)], []int{0, 1, 300, 9000}[r.IntN(4)]
				mask, keys := 1+r.IntN(1<<processes-2), r.Perm(p.Size())
				if a == b && (ka == kb || a == 0 || a >= 9) { // a Barrier has no length, and those of a v form may differ
					continue
				}
				what := fmt.Sprint(processes, a, b, ka, kb, mask, keys)
				err := p.try(func(c *ranks.Comm) {
					c = c.Split(0, keys[c.Rank()])
					f, k := calls[a], ka
					if mask>>p.number&1 == 1 {
						f, k = calls[b], kb
					}
					d, s := make([]int, k*c.Size()), slices.Repeat([]int{7}, k*c.Size())
					defer func() {
						if slices.ContainsFunc(d, func(v int) bool { return v != 0 }) {
							t.Errorf("%s: dst written", what)
						}
					}()
					f(c, d, s, k)
					t.Errorf("%s: returned", what)
				})
				if !errors.Is(err, ranks.ErrMismatch) {
					t.Errorf("%s: %.200v", what, err)
				}
			}
		})
	}
}

func TestProcessesWithUnlikeFacesWriteNothing(t *testing.T) {
	for _, processes := range []int{2, 3, 5} {
		inProcesses(t, processes, 6, func(p process) {
			r := rand.New(rand.NewPCG(uint64(processes), 2))
			for range 10 {
				keys, odd, how, side, periodic := r.Perm(6), r.IntN(6), r.IntN(5), []int{4, 700, 40000}[r.IntN(3)], r.IntN(2) == 0
				what := fmt.Sprint(processes, keys, odd, how, side, periodic)
				err := p.try(func(c *ranks.Comm) {
					c = c.Split(0, keys[c.Rank()])
					c = c.Cart(must(topo.NewCart([]int{3, 2}, []bool{periodic, periodic})))
					shape, w := []int{2, side}, []int{1, 1}
					if c.Rank() == odd {
						switch how {
						case 0:
							shape[1] *= 2
						case 1:
							shape[1] /= 2
						case 2:
							w[0] = 0
						case 3:
							w[1] = 0
						case 4:
							shape[0]++
						}
					}
					block := slices.Repeat([]int{c.Rank()}, (shape[0]+2*w[0])*(shape[1]+2*w[1]))
					defer func() {
						if slices.ContainsFunc(block, func(v int) bool { return v != c.Rank() }) {
							t.Errorf("%s: written", what)
						}
					}()
					ranks.ExchangeHalo(c, block, shape, w...)
					t.Errorf("%s: returned", what)
				})
				if !errors.Is(err, ranks.ErrMismatch) {
					t.Errorf("%s: %.200v", what, err)
				}
			}
		})
	}
}

// The short face is half of the long one's first segment, which takes two frames.
func TestAFaceIsNotTakenForTheStartOfALongerOne(t *testing.T) {
	inProcesses(t, 4, 4, func(p process) {
		err := p.try(func(c *ranks.Comm) {
			shape := []int{1, 21, 41, 19}
			if c.Rank()%3 == 0 {
				shape = []int{1, 41, 41, 38}
			}
			ranks.ExchangeHalo(c, make([]int64, 3*shape[1]*shape[2]*shape[3]), shape, 1, 0, 0, 0)
		})
		if !errors.Is(err, ranks.ErrMismatch) {
			t.Errorf("%.200v", err)
		}
	})
}

func TestAVFormThatOneRankRefusesReturnsInNoProcess(t *testing.T) {
	inProcesses(t, 2, 4, func(p process) {
		err := p.try(func(c *ranks.Comm) {
			dst, src := make([]int, 20), []int{1, 2}
			if c.Rank() == 3 {
				src = dst[1:3]
			}
			ranks.Allgatherv(c, dst[:0], src, nil)
			t.Errorf("rank %d returned", c.Rank())
		})
		if !errors.Is(err, ranks.ErrArgument) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnAllgathervMayNotOverwriteANeighboursSrcAtAnyLength(t *testing.T) {
	for _, n := range []int{2, 2000} {
		shared := make([]int, 4*n)
		inProcesses(t, 2, 4, func(p process) {
			err := p.try(func(c *ranks.Comm) {
				dst, src := []int(nil), make([]int, n)
				switch c.Rank() {
				case 0:
					src = shared[n : 2*n]
				case 1:
					dst = shared[:0]
				}
				ranks.Allgatherv(c, dst, src, nil)
			})
			if !errors.Is(err, ranks.ErrArgument) {
				t.Errorf("%d elements: got %v", n, err)
			}
		})
	}
}
