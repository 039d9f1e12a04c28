package ranks_test

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// This file tests buffers that are shared: between ranks, or between one rank's dst and src.

// inOneProcessAndInTwo calls f on a plain team of n ranks, and then in two made-up processes.
func inOneProcessAndInTwo(t *testing.T, n int, f func(process), opts ...ranks.Option) {
	team := must(ranks.NewTeam(n, opts...))
	defer team.Close()
	f(process{Team: team, t: t, count: 1})
	inProcesses(t, 2, n, f, opts...)
}

// varyingForms give every rank each elements from each sender.
var varyingForms = map[string]func(c *ranks.Comm, dst []int, each int) []int{
	"Scatterv": func(c *ranks.Comm, dst []int, each int) []int {
		return ranks.Scatterv(c, dst, slices.Repeat([][]int{numbers(each)}, c.Size()), c.Size()-1)
	},
	"Alltoallv": func(c *ranks.Comm, dst []int, each int) []int {
		return ranks.Alltoallv(c, dst, slices.Repeat([][]int{numbers(each)}, c.Size()), nil)
	},
	"Route": func(c *ranks.Comm, dst []int, each int) []int {
		return ranks.Route(c, dst, slices.Repeat(numbers(each), c.Size()), func(i int) int { return i / each })
	},
	"Allgatherv": func(c *ranks.Comm, dst []int, each int) []int { return ranks.Allgatherv(c, dst, numbers(each), nil) },
}

func TestTwoRanksMayNotReceiveIntoOneCapacity(t *testing.T) {
	check := func(t *testing.T, n int, opts ...ranks.Option) {
		for name, call := range varyingForms {
			for _, each := range []int{1, 5, 3000} {
				for _, shift := range []int{0, min(1, each-1)} {
					if n == 1 || shift > 0 && race.Enabled { // only one of the two sees a shift, and the other writes
						continue
					}
					buf := make([]int, n*each+1)
					wantError(t, try(t, n, func(c *ranks.Comm) {
						if c.Rank() < 2 {
							call(c, buf[c.Rank()*shift:][:0], each)
						} else {
							call(c, nil, each)
						}
					}, opts...), ranks.ErrArgument, name+"|overlap those of rank")
				}
			}
		}
	}
	onEachMachine(t, check)
	check(t, 53, ranks.On(oracle.Machine(2, 4, 7))) // where an Alltoallv goes in envelopes
	for name, call := range varyingForms {
		buf := make([]int, 100)
		inProcesses(t, 2, 4, func(p process) {
			wantError(t, p.try(func(c *ranks.Comm) { call(c, [][]int{buf[:0], nil}[c.Rank()/2], 5) }), ranks.ErrArgument, name+"|overlap")
		})
	}
}

// Each capacity runs to the end of the array, and a rank that gets nothing starts where the next does.
func TestRanksMayReceiveIntoTheirOwnBlocksOfOneArray(t *testing.T) {
	check := func(t *testing.T, n int, opts ...ranks.Option) {
		for _, each := range []int{1, 300} {
			edges := cuts(n, func(rank int) int { return rank % 3 * each })
			want := numbers(edges[n])
			scattered, swapped := make([]int, len(want)), make([]int, len(want))
			run(t, n, func(c *ranks.Comm) {
				at, parts := edges[c.Rank()], make([][]int, n)
				ranks.Scatterv(c, scattered[at:at], cut(want, edges), n/2)
				if c.Rank() == 0 {
					parts = cut(want, edges)
				}
				ranks.Alltoallv(c, swapped[at:at], parts, nil)
			}, opts...)
			same("Scatterv", scattered, want)
			same("Alltoallv", swapped, want)
		}
	}
	onEachMachine(t, check)
	check(t, 53, ranks.On(oracle.Machine(2, 4, 7)))
}

func TestAVaryingFormRefusesAFullDst(t *testing.T) {
	inOneProcessAndInTwo(t, 3, func(p process) {
		for _, name := range slices.Sorted(maps.Keys(varyingForms)) {
			err := p.try(func(c *ranks.Comm) { varyingForms[name](c, make([]int, c.Rank()/2*6), 2) })
			wantError(t, err, ranks.ErrArgument, "rank 2: "+name+"|dst has 6 elements|dst = "+name+"(c, dst[:0]")
		}
		err := p.try(func(c *ranks.Comm) { ranks.Gatherv(c, make([]int, 3), []int{1}, nil, 1) })
		wantError(t, err, ranks.ErrArgument, "rank 1: Gatherv|dst[:0]")
	})
}

func TestARingOfSendrecvMayNotShareItsDst(t *testing.T) {
	onEachCPU(t, func() {
		for _, n := range []int{2, 3, 7} {
			for _, bytes := range []int{1, 8, 13, 1000, 40_000, 300_000} {
				for _, warmUps := range []int{0, 50} {
					common := make([]byte, bytes)
					wantError(t, try(t, n, func(c *ranks.Comm) {
						shift := func(dst []byte) {
							ranks.Sendrecv(c, dst, (c.Rank()+1)%n, make([]byte, bytes), (c.Rank()+n-1)%n, 0)
						}
						for range warmUps {
							shift(make([]byte, bytes))
						}
						shift(common)
					}), ranks.ErrArgument, "overlaps the dst of the Sendrecv")
				}
			}
		}
	})
}

func TestRanksMayUseOneDstInTurnOrWhereTheyReceiveNothing(t *testing.T) {
	common := []int{0}
	run(t, 2, func(c *ranks.Comm) {
		for i := range 100 {
			from, to := []int{topo.NoRank, 0}[c.Rank()], []int{1, topo.NoRank}[c.Rank()]
			ranks.Sendrecv(c, common, from, []int{i}, to, 0)
			c.Barrier()
			if c.Rank() == 0 {
				ranks.Sendrecv(c, common, 1, []int{-i}, 1, 0)
			} else {
				ranks.Send(c, []int{i}, 0, 0)
			}
			c.Barrier()
			if c.Rank() == 1 {
				ranks.Sendrecv(c, common, 0, nil, topo.NoRank, 0)
				check(common[0] == -i, "got %d", common[0])
			}
			c.Barrier()
		}
	})
}

func gatherOnOneArray(c *ranks.Comm, all []int, root int) {
	each := len(all) / c.Size()
	own := all[c.Rank()*each:][:each]
	for i := range own {
		own[i] = 1 + c.Rank()*each + i
	}
	ranks.Gather(c, all, own, root)
	if c.Rank() == root {
		same("Gather", all, numbers(len(all)))
	}
	c.Barrier()
}

func TestAGatherMayBeOnOneSharedArray(t *testing.T) {
	for _, each := range []int{1, 100, 3000, 100_000} {
		onEachMachine(t, func(t *testing.T, n int, opts ...ranks.Option) {
			all := make([]int, n*min(each, 300_000/n))
			run(t, n, func(c *ranks.Comm) {
				for _, root := range []int{0, 0, n / 2, n - 1} {
					gatherOnOneArray(c, all, root)
				}
			}, opts...)
		})
		inProcesses(t, 2, 5, func(p process) {
			all := make([]int, 5*each)
			p.run(func(c *ranks.Comm) { gatherOnOneArray(c, all, 1) })
		})
	}
}

func TestAnyOtherBlockInAPeersDstIsCaught(t *testing.T) {
	const each = 100_000
	for name, call := range map[string]func(c *ranks.Comm, all []int){
		"Gather":    func(c *ranks.Comm, all []int) { ranks.Gather(c, all, all[c.Rank()*(each-1):][:each], 0) },
		"Allreduce": func(c *ranks.Comm, all []int) { ranks.Allreduce(c, all[(1-c.Rank())*each:][:each], all[:each], sum) },
	} {
		all, before := numbers(2*each), numbers(2*each)
		wantError(t, try(t, 2, func(c *ranks.Comm) {
			ranks.Gather(c, make([]int, 2), []int{1}, 0)
			call(c, all)
		}), ranks.ErrArgument, name+"|overlap those of rank")
		same(name, all, before)
	}
}

// inPlaceForms makes every call that may be in place, on blocks of a length.
func inPlaceForms[T comparable](c *ranks.Comm, each int, value func(rank, i int) T, join func(a, b T) T) {
	n, me, op := c.Size(), c.Rank(), combine.Func(join)
	own := func() []T { return tabulate(n*each, func(i int) T { return value(me, i) }) }
	block := func(x []T, rank int) []T { return x[rank*each:][:each] }
	folded := func(ranks int) []T {
		return tabulate(n*each, func(i int) T {
			v := value(0, i)
			for rank := 1; rank < ranks; rank++ {
				v = join(v, value(rank, i))
			}
			return v
		})
	}
	total, gathered := folded(n), tabulate(n*each, func(i int) T { return value(i/max(1, each), i) })
	for _, form := range []struct {
		name string
		call func(x []T) (got, want []T)
	}{
		{"Allreduce", func(x []T) (_, _ []T) { ranks.Allreduce(c, x, x, op); return x, total }},
		{"Iallreduce", func(x []T) (_, _ []T) { ranks.Iallreduce(c, x, x, op).Wait(); return x, total }},
		{"AllreduceParts", func(x []T) (_, _ []T) { ranks.AllreduceParts(c, x, [][]T{x}, op); return x, total }},
		{"Reduce", func(x []T) (_, _ []T) { ranks.Reduce(c, x, x, op, n/2); return x, ifRank(c, n/2, total, own()) }},
		{"Scan", func(x []T) (_, _ []T) { ranks.Scan(c, x, x, op); return x, folded(me + 1) }},
		{"Exscan", func(x []T) (_, _ []T) { ranks.Exscan(c, x, x, op); return x, folded(me) }},
		{"ReduceScatter to the start", func(x []T) (_, _ []T) {
			ranks.ReduceScatter(c, x[:each], x, op)
			return x, slices.Concat(block(total, me), own()[each:])
		}},
		{"ReduceScatter to its block", func(x []T) (_, _ []T) {
			ranks.ReduceScatter(c, block(x, me), x, op)
			return x, slices.Replace(own(), me*each, (me+1)*each, block(total, me)...)
		}},
		{"Gather", func(x []T) (_, _ []T) {
			ranks.Gather(c, x, block(x, me), n/2)
			return x, ifRank(c, n/2, gathered, own())
		}},
		{"Allgather", func(x []T) (_, _ []T) { ranks.Allgather(c, x, block(x, me)); return x, gathered }},
		{"Iallgather", func(x []T) (_, _ []T) { ranks.Iallgather(c, x, block(x, me)).Wait(); return x, gathered }},
		{"Allgatherv", func(x []T) (_, _ []T) { ranks.Allgatherv(c, x[:0], block(x, me), nil); return x, gathered }},
		{"Gatherv", func(x []T) (_, _ []T) {
			ranks.Gatherv(c, x[:0], block(x, me), nil, n/2)
			return x, ifRank(c, n/2, gathered, own())
		}},
		{"Scatter", func(x []T) (_, _ []T) {
			ranks.Scatter(c, block(x, me), x, n/2)
			return block(x, me), tabulate(each, func(i int) T { return value(n/2, me*each+i) })
		}},
		{"Scatterv", func(x []T) (_, _ []T) {
			ranks.Scatterv(c, block(x, me)[:0], tabulate(n, func(rank int) []T { return block(x, rank) }), n/2)
			return block(x, me), tabulate(each, func(i int) T { return value(n/2, me*each+i) })
		}},
		{"Sendrecv", func(x []T) (_, _ []T) {
			ranks.Sendrecv(c, x, (me+1)%n, x, (me+n-1)%n, 0)
			return x, tabulate(n*each, func(i int) T { return value((me+1)%n, i) })
		}},
	} {
		for range 2 { // the second is replayed
			got, want := form.call(own())
			same(fmt.Sprintf("%s of blocks of %d", form.name, each), got, want)
		}
	}
}

func ifRank[T any](c *ranks.Comm, rank int, then, otherwise T) T {
	if c.Rank() == rank {
		return then
	}
	return otherwise
}

func numbersInPlace(c *ranks.Comm, lengths ...int) {
	for _, each := range lengths {
		inPlaceForms(c, each, func(rank, i int) int { return 1 + rank + i<<8 }, func(a, b int) int { return a + b })
	}
}

func TestEveryInPlaceFormWorks(t *testing.T) {
	onEachMachine(t, func(t *testing.T, n int, opts ...ranks.Option) {
		run(t, n, func(c *ranks.Comm) {
			numbersInPlace(c, 0, 1, 3, 70)
			inPlaceForms(c, 2, func(rank, i int) string { return fmt.Sprint(rank, ":", i, " ") }, func(a, b string) string { return a + b })
		}, opts...)
	})
	inOneProcessAndInTwo(t, 3, func(p process) { p.run(func(c *ranks.Comm) { numbersInPlace(c, 1, 200, 1500, 20_000) }) })
	inProcesses(t, 3, 7, func(p process) { p.run(func(c *ranks.Comm) { numbersInPlace(c, 0, 1, 3, 70) }) }, ranks.Tiny)
}

func TestReduceScatterRefusesABlockThatIsNotTheRanksOwn(t *testing.T) {
	inOneProcessAndInTwo(t, 5, func(p process) {
		for culprit := range 5 {
			wantError(t, p.try(func(c *ranks.Comm) {
				x := numbers(11)
				ranks.ReduceScatter(c, x[2*c.Rank()+ifRank(c, culprit, 1, 0):][:2], x[:10], sum)
			}), ranks.ErrArgument, fmt.Sprintf("rank %d: ReduceScatter|overlap", culprit))
		}
	})
}

func TestARankMayWriteItsBlockOfASharedArrayOnceItsGatherHasReturned(t *testing.T) {
	for _, n := range []int{2, 3, 7, 20} {
		for _, each := range []int{1, 100, 5000} {
			all := make([]int, n*each)
			run(t, n, func(c *ranks.Comm) {
				own := all[c.Rank()*each:][:each]
				for round := range 200 / n {
					ranks.Gather(c, all, own, round%n)
					own[each-1]++
					c.Barrier()
					check(own[each-1] == round+1, "%d of %d: the write of round %d was undone", each, n, round)
				}
			})
		}
	}
}

func TestADstThatHasBeenDroppedIsNoPeersDst(t *testing.T) {
	const n = 40_000
	var dropped atomic.Uintptr
	run(t, 3, func(c *ranks.Comm) {
		src := make([]byte, n)
		switch c.Rank() {
		case 0:
			dst := make([]byte, n)
			dropped.Store(elem.RefOf(dst).Addr)
			ranks.Sendrecv(c, dst, 2, src, 1, 0)
		case 1:
			time.Sleep(20 * time.Millisecond) // rank 0 has received, and waits for its send
			runtime.GC()
			tried := [][]byte{make([]byte, n)}
			for len(tried) < 500 && elem.RefOf(tried[len(tried)-1]).Addr != dropped.Load() {
				tried = append(tried, make([]byte, n))
			}
			ranks.Sendrecv(c, tried[len(tried)-1], 0, src, 2, 0)
		case 2:
			ranks.Send(c, src[:100], 0, 0)
			ranks.Recv(c, src, 1, 0)
		}
	})
}
