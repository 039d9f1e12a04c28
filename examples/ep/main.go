// Command ep runs the NAS EP benchmark: it sums Gaussian deviates, and checks the
// sums against NASA's. ExactSum gives them the same bits on any number of ranks.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/examples/internal/cli"
	"github.com/lockstep/lockstep/examples/internal/nas"
	"github.com/lockstep/lockstep/ranks"
)

// A tally is the result of drawing some pairs.
type tally struct {
	x, y float64
	bins [10]int // the pairs kept, by their larger deviate
}

var classes = map[string]struct {
	log2Pairs int
	x, y      float64
	kept      int
}{
	"S": {24, -3.247834652034740e3, -6.958407078382297e3, 13176389},
	"A": {28, -4.295875165629892e3, -1.580732573678431e4, 210832767},
}

// batch is the pairs that are summed in the ordinary way. Batches do not depend
// on the number of ranks, so neither does the exact sum of their sums.
const batch = 1 << 12

func draw(c *ranks.Comm, pairs int) (t tally, err error) {
	lo, hi := c.Block(pairs / batch)
	random := nas.Random(271828183)
	random.Skip(2 * batch * uint64(lo))
	xs, ys := make([]float64, hi-lo), make([]float64, hi-lo)
	for i := range xs {
		if err := c.Context().Err(); err != nil { // there is no call here to notice it
			return t, err
		}
		for range batch {
			x, y := 2*random.Next()-1, 2*random.Next()-1
			if r := x*x + y*y; r <= 1 {
				scale := math.Sqrt(-2 * math.Log(r) / r)
				xs[i], ys[i] = xs[i]+x*scale, ys[i]+y*scale
				t.bins[int(scale*max(math.Abs(x), math.Abs(y)))]++
			}
		}
	}
	t.x, t.y = ranks.ExactSum(c, xs), ranks.ExactSum(c, ys)
	ranks.Allreduce(c, t.bins[:], t.bins[:], combine.Sum)
	return t, nil
}

func main() { cli.Main("ep", run) }

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("ep", flag.ContinueOnError)
	name := flags.String("class", "S", "problem size: S or A")
	n := flags.Int("ranks", 0, "number of ranks, or 0 for one on each core")
	if err := cli.Parse(flags, args, out); err != nil {
		return err
	}
	class, ok := classes[*name]
	if !ok {
		return fmt.Errorf("class %q is not S or A", *name)
	}
	var total *tally // in the process that has rank 0
	var took time.Duration
	if err := cluster.Run(ctx, *n, func(c *ranks.Comm) error {
		start := time.Now()
		t, err := draw(c, 1<<class.log2Pairs)
		if c.Rank() == 0 {
			total, took = &t, time.Since(start)
		}
		return err
	}); err != nil || total == nil {
		return err
	}
	kept := combine.Fold(0, total.bins[:], combine.Sum)
	fmt.Fprintf(out, "sums       %v %v\nkept       %d %v\ntime       %.3f s\n", total.x, total.y, kept, total.bins, took.Seconds())
	return cli.Verdict(out, math.Abs(total.x/class.x-1) < 1e-8 && math.Abs(total.y/class.y-1) < 1e-8 && kept == class.kept)
}
