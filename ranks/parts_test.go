package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
)

// eachCut calls f with the first part of each rank, and the end, for every way to deal the parts out.
func eachCut(cuts []int, ranks, parts int, f func(cuts []int)) {
	if len(cuts) == ranks {
		f(append(cuts, parts))
		return
	}
	for next := cuts[len(cuts)-1]; next <= parts; next++ {
		eachCut(append(cuts, next), ranks, parts, f)
	}
}

func hashedParts(count, length int) [][]uint64 {
	return tabulate(count, func(part int) []uint64 {
		return tabulate(length, func(i int) uint64 { return oracle.Mix(uint64(part), uint64(i)) })
	})
}

// reduceParts checks one call, in place if it can be, and that the other parts are as they were.
func reduceParts(c *ranks.Comm, all [][]uint64, cuts []int, want []uint64, inPlace bool) {
	given := all[cuts[c.Rank()]:cuts[c.Rank()+1]]
	parts, dst, kept := tabulate(len(given), func(i int) []uint64 { return slices.Clone(given[i]) }), make([]uint64, len(want)), 0
	if inPlace && len(parts) > 0 {
		dst, kept = parts[0], 1
	}
	ranks.AllreduceParts(c, dst, parts, mix)
	if !slices.Equal(dst, want) || !slices.EqualFunc(parts[kept:], given[kept:], slices.Equal) {
		panic(fmt.Sprintf("cut at %v, with %d elements: the result or a part is wrong", cuts, len(want)))
	}
}

// The operator is a hash, so any other bracketing or order shows.
func TestPartsFollowOneTreeWhereverTheyAreCut(t *testing.T) {
	for n := 1; n <= 5; n++ {
		run(t, n, func(c *ranks.Comm) {
			for count := 1; count <= 12; count++ {
				for _, length := range []int{2, 40} { // staged and lent
					all, turn := hashedParts(count, length), 0
					want := oracle.Vectors(all, []int{count}, oracle.Mix)
					eachCut([]int{0}, n, count, func(cuts []int) {
						turn++
						reduceParts(c, all, cuts, want, turn%2 == 0)
						reduceParts(c, all, cuts, want, turn%2 == 1) // the ranks expect this cut
					})
				}
			}
		}, ranks.Tiny)
	}
}

// Among the cuts are those that give one process all the parts, which then folds them without being told the result.
func TestPartsFollowOneTreeWhereverTheyAreCutBetweenProcesses(t *testing.T) {
	for _, l := range []launch{{2, 3, true}, {3, 3, true}, {3, 5, true}, {3, 4, false}} {
		var opts []ranks.Option
		lengths := []int{40_000}
		if l.tiny {
			opts, lengths = append(opts, ranks.Tiny), []int{2, 7, 130} // carried, in slices, and in segments
		}
		inProcesses(t, l.processes, l.ranks, func(p process) {
			p.run(func(c *ranks.Comm) {
				for count := 1; count <= 3; count++ {
					for _, length := range lengths {
						all := hashedParts(count, length)
						want := oracle.Vectors(all, []int{count}, oracle.Mix)
						eachCut([]int{0}, l.ranks, count, func(cuts []int) {
							reduceParts(c, all, cuts, want, true)
							reduceParts(c, all, cuts, want, false)
						})
					}
				}
			})
		}, opts...)
	}
}

func TestPartsFollowOneTreeOnAnyMachineAndGrid(t *testing.T) {
	for seed, m := range [][3]int{{1, 1, 2}, {1, 1, 7}, {1, 1, 19}, {2, 1, 3}, {2, 3, 2}, {3, 5, 1}, {2, 4, 4}} {
		cpus := oracle.Machine(m[0], m[1], m[2])
		n := len(cpus)
		for _, dims := range [][]int{{n}, {m[0], m[1], m[2]}} {
			run(t, n, func(c *ranks.Comm) {
				c = c.Cart(grid(dims...))
				random := rand.New(rand.NewPCG(uint64(seed), 0))
				for turn := range 12 {
					count, length := 1+random.IntN(5*n), []int{0, 1, 9, 70, 300}[turn%5]
					cuts := slices.Sorted(slices.Values(append(tabulate(n-1, func(int) int { return random.IntN(count + 1) }), 0, count)))
					if turn >= 8 { // one part each
						count, cuts = n, tabulate(n+1, func(rank int) int { return rank })
					}
					all := hashedParts(count, length)
					reduceParts(c, all, cuts, oracle.Vectors(all, []int{count}, oracle.Mix), turn%2 == 0)
				}
			}, ranks.On(cpus), ranks.Tiny)
		}
	}
}

func TestASumOfPartsHasTheSameBitsOnAnyNumberOfRanks(t *testing.T) {
	const count, length = 11, 70_001 // more than one stretch
	all := tabulate(count, func(part int) []float64 {
		return tabulate(length, func(i int) float64 { return wild(oracle.Mix(uint64(part), uint64(i))) })
	})
	want := oracle.Vectors(all, []int{count}, add)
	for _, n := range []int{1, 2, 3, 11, 13} {
		run(t, n, func(c *ranks.Comm) {
			lo, hi := c.Block(count)
			dst := make([]float64, length)
			ranks.AllreduceParts(c, dst, all[lo:hi], combine.Sum)
			same("the sum", dst, want)
		})
	}
}

func TestPartsMayHoldPointersOrRecords(t *testing.T) {
	bracket := func(a, b string) string { return "(" + a + b + ")" }
	pairs := combine.SliceFunc(2, func(acc, x []string) {
		for i := 0; i < len(acc); i += 2 {
			acc[i], acc[i+1] = bracket(acc[i], x[i]), bracket(acc[i+1], x[i+1])
		}
	})
	for _, op := range []combine.Op[string]{combine.Func(bracket), pairs} {
		run(t, 3, func(c *ranks.Comm) {
			var parts [][]string
			for _, letter := range []string{"abc", "", "def"}[c.Rank()] {
				parts = append(parts, slices.Repeat([]string{string(letter)}, 50))
			}
			dst := make([]string, 50)
			ranks.AllreduceParts(c, dst, parts, op)
			same("the brackets", dst, slices.Repeat([]string{"(((ab)(cd))(ef))"}, 50))
		}, ranks.Tiny)
	}
}

func TestBadPartsAreRefusedWithNothingWritten(t *testing.T) {
	ones := func(n int) []int { return slices.Repeat([]int{1}, n) }
	for pieces, test := range map[string]struct {
		want    error
		others  int // parts on the other ranks
		onRank1 func(dst []int) ([]int, [][]int)
	}{
		"rank 1: AllreduceParts(int × 4, Sum)|part 1 has 3 elements, and dst 4": {ranks.ErrArgument, 1, func(dst []int) ([]int, [][]int) {
			return dst[:4], [][]int{ones(4), ones(3)}
		}},
		"rank 1|overlaps part 1":           {ranks.ErrArgument, 1, func(dst []int) ([]int, [][]int) { return dst[:4], [][]int{ones(4), dst[:4]} }},
		"rank 1|overlaps part 0":           {ranks.ErrArgument, 2, func(dst []int) ([]int, [][]int) { return dst[:4], [][]int{dst[1:5]} }},
		"no rank has a part":               {ranks.ErrArgument, 0, func(dst []int) ([]int, [][]int) { return dst[:4], nil }},
		"length|AllreduceParts(int × 5, S": {ranks.ErrMismatch, 1, func(dst []int) ([]int, [][]int) { return dst, [][]int{ones(5)} }},
	} {
		var dsts [3][5]int
		wantError(t, try(t, 3, func(c *ranks.Comm) {
			dst, parts := dsts[c.Rank()][:4], slices.Repeat([][]int{ones(4)}, test.others)
			if c.Rank() == 1 {
				dst, parts = test.onRank1(dsts[1][:])
			}
			ranks.AllreduceParts(c, dst, parts, combine.Sum)
		}), test.want, pieces)
		if dsts != [3][5]int{} {
			t.Errorf("%s: the buffers are %v", pieces, dsts)
		}
	}
}

func TestAllreducePartsAllocatesNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("the detector allocates")
	}
	for _, count := range []int{1, 3} {
		for _, n := range []int{4, 10_000} {
			run(t, 2, func(c *ranks.Comm) {
				dst, parts := make([]int, n), slices.Repeat([][]int{numbers(n)}, count)
				step := func() { ranks.AllreduceParts(c, dst, parts, combine.Sum) }
				step()
				step()
				if c.Rank() == 0 {
					check(testing.AllocsPerRun(100, step) == 0, "%d parts of %d: it allocates", count, n)
					return
				}
				for range 101 {
					step()
				}
			})
		}
	}
}

func TestAnIdleTeamKeepsNoTableOfManyParts(t *testing.T) {
	team, parts, sum := must(ranks.NewTeam(1)), slices.Repeat([][]int{{1}}, 500_000), []int{0}
	defer team.Close()
	before := heap()
	err := team.Run(t.Context(), func(c *ranks.Comm) error {
		ranks.AllreduceParts(c, sum, parts, combine.Sum)
		return nil
	})
	if kept := heap() - before; err != nil || sum[0] != len(parts) || kept > 2<<20 {
		t.Errorf("got %d and %v, and %d bytes are kept", sum[0], err, kept)
	}
	runtime.KeepAlive(parts)
}

func TestARankStopsFoldingItsPartsOnceTheRunHasFailed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	calls := 0
	err := ranks.Run(ctx, 1, func(c *ranks.Comm) error {
		ranks.AllreduceParts(c, []int{0}, slices.Repeat([][]int{{1}}, 1000), combine.Func(func(a, b int) int {
			calls++
			cancel()
			<-c.Context().Done()
			return a + b
		}))
		return nil
	})
	if !errors.Is(err, context.Canceled) || calls != 1 {
		t.Errorf("got %v, after %d calls of the operator", err, calls)
	}
}

func TestARefusedCallLeavesNoTableOfParts(t *testing.T) {
	team, before := must(ranks.NewTeam(1)), heap()
	defer team.Close()
	wantError(t, team.Run(t.Context(), func(c *ranks.Comm) error {
		ranks.AllreduceParts(c, []int{0}, make([][]int, 1<<20), combine.Sum)
		return nil
	}), ranks.ErrArgument, "part 0")
	if kept := heap() - before; kept > 4<<20 {
		t.Errorf("the idle team keeps %d bytes", kept)
	}
}

func TestOnePartARankFollowsTheLineOnAGrid(t *testing.T) {
	for _, length := range []int{1, 40, 100_000} {
		part := func(rank int) []uint64 { return slices.Repeat([]uint64{uint64(rank)}, length) }
		want := oracle.Vectors(tabulate(6, part), []int{6}, oracle.Mix)
		run(t, 6, func(c *ranks.Comm) {
			dst := make([]uint64, length)
			ranks.AllreduceParts(c.Cart(grid(2, 3)), dst, [][]uint64{part(c.Rank())}, mix)
			same("the result", dst, want)
		})
	}
}

func TestShortPartsThatAreCutAsBeforeTakeOneRendezvous(t *testing.T) {
	for _, n := range []int{2, 3, 7} {
		run(t, n, func(c *ranks.Comm) {
			dst, parts := []int{0}, slices.Repeat([][]int{{1}}, 3)
			ranks.AllreduceParts(c, dst, parts, combine.Sum)
			before := c.Rendezvous()
			ranks.AllreduceParts(c, dst, parts, combine.Sum)
			same("the sum and the rendezvous", []int{dst[0], int(c.Rendezvous() - before)}, []int{3 * n, 1})
		})
	}
}
