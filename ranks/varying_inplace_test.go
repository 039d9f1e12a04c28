package ranks_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// onEachMachine calls f for one level and for several, with the options that plan for it.
func onEachMachine(t *testing.T, f func(t *testing.T, n int, opts ...ranks.Option)) {
	for _, cpus := range [][]topo.CPU{
		oracle.Machine(1, 1, 1), oracle.Machine(1, 1, 2), oracle.Machine(1, 1, 5),
		oracle.Machine(1, 3, 3), oracle.Machine(2, 2, 3), oracle.Machine(1, 1, 19),
	} {
		t.Run(fmt.Sprint(len(cpus), " ranks"), func(t *testing.T) { f(t, len(cpus), ranks.On(cpus), ranks.Tiny) })
	}
}

// cuts returns where each of n blocks starts, and where the last ends.
func cuts(n int, length func(rank int) int) []int {
	edges := make([]int, n+1)
	for rank := range n {
		edges[rank+1] = edges[rank] + length(rank)
	}
	return edges
}

func cut[T any](x []T, edges []int) [][]T {
	return tabulate(len(edges)-1, func(rank int) []T { return x[edges[rank]:edges[rank+1]] })
}

// whileReading calls f while another goroutine reads block, so that -race sees any write to it.
func whileReading[T comparable](block []T, f func()) {
	var reader sync.WaitGroup
	defer reader.Wait()
	reader.Go(func() { _ = slices.Contains(block, *new(T)) })
	f()
}

// gatherAndScatterInPlace makes each call on arrays that start with a prefix, which must be left alone.
func gatherAndScatterInPlace[T comparable](c *ranks.Comm, edges []int, prefix int, value func(i int) T) {
	n, me := c.Size(), c.Rank()
	want, lengths := tabulate(prefix+edges[n], value), tabulate(n, func(rank int) int { return edges[rank+1] - edges[rank] })
	wantOwn := cut(want[prefix:], edges)[me]
	fresh := func() (x, own []T) {
		x = make([]T, len(want))
		own = cut(x[prefix:], edges)[me]
		copy(x, want[:prefix])
		copy(own, wantOwn)
		return x, own
	}

	x, own := fresh()
	counts := make([]int, n)
	whileReading(own, func() { same("Allgatherv's result", ranks.Allgatherv(c, x[prefix:prefix], own, counts), want[prefix:]) })
	same("Allgatherv's array", x, want)
	same("counts", counts, lengths)

	x, own = fresh()
	if me%2 == 1 {
		x, own = append(make([]T, 0, len(want)), want[:prefix]...), wantOwn
	}
	same("Allgatherv, in place on some ranks", ranks.Allgatherv(c, x[prefix:prefix], own, nil), want[prefix:])

	x, own = fresh()
	same("Allgatherv that outgrows dst", ranks.Allgatherv(c, x[prefix:prefix:prefix+edges[me+1]], own, nil), want[prefix:])

	for _, root := range []int{0, n / 2, n - 1} {
		x, own = fresh()
		expected := slices.Clone(x)
		if me == root {
			expected = want
		}
		whileReading(own, func() { ranks.Gatherv(c, x[prefix:prefix], own, nil, root) })
		same("Gatherv", x, expected)

		if me != root {
			clear(own)
		}
		whileReading(x[:prefix+edges[me]], func() {
			same("Scatterv's result", ranks.Scatterv(c, own[:0], cut(x[prefix:], edges), root), wantOwn)
		})
		same("Scatterv's array", x, expected)
	}
}

func TestTheVFormsWorkInPlace(t *testing.T) {
	onEachMachine(t, func(t *testing.T, n int, opts ...ranks.Option) {
		run(t, n, func(c *ranks.Comm) {
			for i, length := range []func(rank int) int{
				func(int) int { return 1 },
				func(rank int) int { return (rank + 1) % 3 },
				func(rank int) int { return 300 + 37*rank },
				func(rank int) int { return rank % 2 * 700 },
				func(rank int) int { return (rank + 1) / n * 600 }, // the last has them all
			} {
				gatherAndScatterInPlace(c, cuts(n, length), i%2*3, func(i int) int32 { return int32(i + 1) })
				gatherAndScatterInPlace(c, cuts(n, length), 0, func(i int) string { return fmt.Sprint(i) })
			}
		}, opts...)
	})
}

func TestAResultMayNotGrowOverABlockThatIsOutOfPlace(t *testing.T) {
	onEachMachine(t, func(t *testing.T, n int, opts ...ranks.Option) {
		for _, each := range []int{2, 400} {
			last, edges := n-1, cuts(n, func(int) int { return each })
			// Only the last rank is wrong. Its block lies one element late.
			late := func(c *ranks.Comm, x []int) []int { return x[edges[c.Rank()]+(c.Rank()+1)/n:][:each] }
			misplaced := fmt.Sprintf("overlap src, which starts at index %d of it; in place, it starts at %d", edges[last]+1, edges[last])
			for _, wrong := range []struct {
				text   string
				shares bool // all ranks pass one array
				f      func(c *ranks.Comm, x []int)
			}{
				{misplaced, false, func(c *ranks.Comm, x []int) { ranks.Allgatherv(c, x[:0], late(c, x), nil) }},
				{misplaced, false, func(c *ranks.Comm, x []int) { ranks.Gatherv(c, x[:0], late(c, x), nil, last) }},
				{"starts at index -1 of it; in place, it starts at 0", false, func(c *ranks.Comm, x []int) {
					ranks.Scatterv(c, x[edges[last]+1:][:0], cut(x, edges), last)
				}},
				{"would overlap src", false, func(c *ranks.Comm, x []int) { ranks.Alltoallv(c, x[:0], cut(x, edges), nil) }},
				{"overlap those of rank", true, func(c *ranks.Comm, x []int) { ranks.Allgatherv(c, x[:0], cut(x, edges)[c.Rank()], nil) }},
				{"overlap those of rank", true, func(c *ranks.Comm, x []int) { ranks.Gatherv(c, x[:0], cut(x, edges)[c.Rank()], nil, 0) }},
				{"overlap those of rank", true, func(c *ranks.Comm, x []int) { ranks.Scatterv(c, cut(x, edges)[c.Rank()][:0], cut(x, edges), 0) }},
			} {
				if wrong.shares && n == 1 {
					continue
				}
				original := func(rank int) []int { return tabulate(edges[n]+1, func(i int) int { return rank<<20 + i }) }
				arrays := tabulate(n, original)
				wantError(t, try(t, n, func(c *ranks.Comm) {
					if wrong.shares {
						wrong.f(c, arrays[0])
					} else {
						wrong.f(c, arrays[c.Rank()])
					}
				}, opts...), ranks.ErrArgument, wrong.text)
				if !slices.EqualFunc(arrays, tabulate(n, original), slices.Equal) {
					t.Errorf("blocks of %d: an array was written before the error %q", each, wrong.text)
				}
			}
		}
	})
}

func TestAResultMayNotGrowOverThePartOfAnotherRank(t *testing.T) {
	wantError(t, try(t, 2, func(c *ranks.Comm) {
		x := make([]int, 4)
		ranks.Scatterv(c, x[2:2], cut(x, []int{0, 2, 4}), 0)
	}), ranks.ErrArgument, "the result, of 2 elements, would overlap src[1]")
}

func TestScattervIntoTheRootsOwnPartIsRefused(t *testing.T) {
	for _, n := range []int{64, 100_000} {
		parts := [][]int{make([]int, n), make([]int, n)}
		wantError(t, try(t, 2, func(c *ranks.Comm) {
			ranks.Scatterv(c, [][]int{nil, parts[0][:0]}[c.Rank()], parts, 0)
		}), ranks.ErrArgument, "rank 1|Scatterv|overlap those of rank 0")
	}
}
