package ranks_test

import (
	"errors"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

func TestErrorsSayWhatWouldHaveWorked(t *testing.T) {
	x := func(n int) []int32 { return make([]int32, n) }
	const use = "; for blocks of unequal lengths, use "
	for _, test := range []struct {
		ranks int
		kind  error
		end   string // of the error's first line
		f     func(c *ranks.Comm)
	}{
		{1, ranks.ErrArgument, "block has 216 elements, and that shape with its ghosts needs 512", func(c *ranks.Comm) {
			ranks.ExchangeHalo(c.Cart(grid(1, 1, 1)), x(216), []int{6, 6, 6}, 1)
		}},
		{1, ranks.ErrArgument, "needs " + new(big.Int).Mul(big.NewInt(math.MaxInt), big.NewInt(3)).String(), func(c *ranks.Comm) {
			ranks.IexchangeHalo(c, x(1), []int{math.MaxInt}, math.MaxInt)
		}},
		{4, ranks.ErrArgument, "2×2, has 2; give a width for each dimension, or use the Comm that Cart returns for a grid such as 2×2×1", func(c *ranks.Comm) {
			ranks.ExchangeHalo(c.Cart(grid(2, 2)), x(512), []int{6, 6, 6}, 1)
		}},
		{1, ranks.ErrArgument, "a grid such as 1×1", func(c *ranks.Comm) { ranks.ExchangeHalo(c.Along(), x(9), []int{1, 1}, 1) }},
		{4, ranks.ErrArgument, "give a length for each, or use the Comm that Along returns", func(c *ranks.Comm) {
			ranks.ExchangeHalo(c.Cart(grid(2, 2)), x(8), []int{6}, 1)
		}},

		{3, ranks.ErrArgument, "src has 10 elements, and needs 3 blocks of one length" + use + "Alltoallv", func(c *ranks.Comm) { ranks.Alltoall(c, x(10), x(10)) }},
		{3, ranks.ErrArgument, use + "Alltoallv", func(c *ranks.Comm) { ranks.Ialltoall(c, x(10), x(10)) }},
		{3, ranks.ErrArgument, "dst has 10 elements, and needs 3 blocks of 4, which is 12" + use + "Gatherv", func(c *ranks.Comm) { ranks.Gather(c, x(10), x(4), 0) }},
		{3, ranks.ErrArgument, "which is 9" + use + "Scatterv", func(c *ranks.Comm) { ranks.Scatter(c, x(3), x(10), 0) }},
		{3, ranks.ErrArgument, use + "Allgatherv", func(c *ranks.Comm) { ranks.Allgather(c, x(10), x(3)) }},
		{3, ranks.ErrArgument, "needs 2 blocks of one length", func(c *ranks.Comm) { ranks.NeighborAlltoall(c, x(3), x(3)) }},
		{3, ranks.ErrArgument, "needs 3, one for each rank", func(c *ranks.Comm) { ranks.Allgatherv(c, nil, x(1), []int{1}) }},
		{2, ranks.ErrMismatch, "the length" + use + "Gatherv", func(c *ranks.Comm) { ranks.Gather(c, x(4), x(2+c.Rank()), 0) }},
		{2, ranks.ErrMismatch, "the length" + use + "Allgatherv", func(c *ranks.Comm) { ranks.Iallgather(c, x(4+2*c.Rank()), x(2+c.Rank())).Wait() }},
		{2, ranks.ErrMismatch, "the length", func(c *ranks.Comm) { ranks.Bcast(c, x(2+c.Rank()), 0) }},
		{2, ranks.ErrMismatch, "the root", func(c *ranks.Comm) { ranks.Gather(c, x(4), x(2), c.Rank()) }},

		{2, ranks.ErrArgument, "in place, src starts 8 bytes into dst", func(c *ranks.Comm) { y := x(4); ranks.Gather(c, y, y[:2], 1) }},
		{2, ranks.ErrArgument, "in place, dst starts 8 bytes into src", func(c *ranks.Comm) { y := x(4); ranks.Scatter(c, y[:2], y, 1) }},
		{2, ranks.ErrArgument, "in place, they start together", func(c *ranks.Comm) { y := x(4); ranks.Allreduce(c, y[:3], y[1:], combine.Sum) }},
		{2, ranks.ErrArgument, "the call has no in-place form", func(c *ranks.Comm) { y := x(4); ranks.Alltoall(c, y, y) }},
	} {
		err := try(t, test.ranks, test.f)
		if !errors.Is(err, test.kind) || !strings.HasSuffix(strings.SplitN(err.Error(), "\n", 2)[0], test.end) {
			t.Errorf("want %v that ends in %q, got:\n%v", test.kind, test.end, err)
		}
	}
}
