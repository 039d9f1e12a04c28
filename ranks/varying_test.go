package ranks_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
)

// numbered returns n bytes that tell which rank they belong to, and where they lie.
func numbered(rank, n int) []byte { return tabulate(n, func(i int) byte { return byte(37*rank + i) }) }

func TestScattervStagesAsMuchAsScatterBetweenL3s(t *testing.T) {
	const n = 12
	run(t, n, func(c *ranks.Comm) {
		most := 6 * c.Buffered() / n
		for extra := range 2 {
			src, before := tabulate(n, func(to int) []byte { return numbered(to, most+extra) }), c.Rendezvous()
			same("Scatterv", ranks.Scatterv(c, nil, src, 5), numbered(c.Rank(), most+extra))
			check(c.Rendezvous()-before == uint64(1+extra), "parts of %d bytes took %d rendezvous", most+extra, c.Rendezvous()-before)
		}
	}, ranks.On(oracle.Machine(2, 2, 3)), ranks.Tiny)
}

func TestLongGathersInOneL3ShareTheCopying(t *testing.T) {
	// The lengths are bytes on each rank, and two ranks stage 128.
	for _, test := range []struct{ ranks, length, gather, gatherv int }{
		{2, 128, 1, 1}, {2, 256, 2, 1}, {2, 257, 2, 3},
		{3, 64, 1, 1}, {3, 65, 2, 1}, {3, 86, 2, 3},
		{8, 10, 1, 1}, {8, 11, 2, 1}, {8, 21, 2, 1}, {8, 22, 2, 3}, {8, 1000, 2, 3},
	} {
		run(t, test.ranks, func(c *ranks.Comm) {
			src, dst, counts := numbered(c.Rank(), test.length), make([]byte, test.ranks*test.length), make([]int, test.ranks)
			before := c.Rendezvous()
			ranks.Gather(c, dst, src, 1)
			between := c.Rendezvous()
			appended := ranks.Gatherv(c, nil, src, counts, 1)
			same("rendezvous", []int{int(between - before), int(c.Rendezvous() - between)}, []int{test.gather, test.gatherv})
			if c.Rank() == 1 {
				want := slices.Concat(tabulate(test.ranks, func(rank int) []byte { return numbered(rank, test.length) })...)
				same("Gather", dst, want)
				same("Gatherv", appended, want)
				same("counts", counts, slices.Repeat([]int{test.length}, test.ranks))
			}
		}, ranks.On(oracle.Machine(1, 1, test.ranks)), ranks.Tiny)
	}
}

func TestALongGathervMayNotGrowOverAnyRanksSource(t *testing.T) {
	x := make([]byte, 1000)
	wantError(t, try(t, 4, func(c *ranks.Comm) {
		// Ranks 0 and 3 never read each other's slots in a rendezvous.
		ranks.Gatherv(c, [][]byte{x[:0], nil, nil, nil}[c.Rank()], [][]byte{nil, nil, nil, x[1:]}[c.Rank()], nil, 0)
	}, ranks.On(oracle.Machine(1, 1, 4)), ranks.Tiny), ranks.ErrArgument, "overlap those of rank 3")
}

func TestAnyRanksMayAskForCounts(t *testing.T) {
	const n = 9 // in L3s of three, so that the halves are uneven
	want := tabulate(n, func(rank int) int { return (5*rank + 3) % n })
	run(t, n, func(c *ranks.Comm) {
		for askers := range 1 << n {
			var counts []int
			if askers>>c.Rank()&1 == 1 {
				counts = make([]int, n)
			}
			// The lengths move on with each call, so that counts left from the last are wrong.
			turned := slices.Concat(want[askers%n:], want[:askers%n])
			got := ranks.Allgatherv(c, nil, numbered(c.Rank(), turned[c.Rank()]), counts)
			check(len(got) == n*(n-1)/2, "got %d elements", len(got))
			if counts != nil {
				same("counts", counts, turned)
			}
		}
	}, ranks.On(oracle.Machine(1, 3, 3)))
}

func TestCountsOfAnyLengthReachAnyRoot(t *testing.T) {
	const n = 29 // enough for a half's briefs to outgrow a slot
	run(t, n, func(c *ranks.Comm) {
		for root := range n {
			// Some lengths lie on each side of the longest that two bytes can tell.
			want := tabulate(n, func(rank int) int { return (rank + root) % n })
			for i := range 4 {
				want[(root+7*i)%n] = 1<<16 - 3 + i
			}
			src, counts := make([]byte, want[c.Rank()]), make([]int, n)
			ranks.Gatherv(c, nil, src, nil, root)
			ranks.Gatherv(c, nil, src, counts, root)
			if c.Rank() == root {
				same("Gatherv's counts", counts, want)
			}
			if root == 0 {
				ranks.Allgatherv(c, nil, src, counts)
				same("Allgatherv's counts", counts, want)
			}
		}
	}, ranks.On(oracle.Machine(2, 3, 5)[:n]))
}
