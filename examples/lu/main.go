// Command lu solves a dense random system in the manner of HPL, the Linpack
// benchmark, and applies HPL's residual check. The solver is in lu.go.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/internal/cli"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

const largest = 40_000 // 12 GiB of matrix

func main() { cli.Main("lu", run) }

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("lu", flag.ContinueOnError)
	n := flags.Int("n", 2000, "order of the matrix")
	block := flags.Int("block", 32, "order of a block")
	p := flags.Int("p", 1, "rows of ranks")
	q := flags.Int("q", 0, "columns of ranks, or 0 for one on each core")
	if err := cli.Parse(flags, args, out); err != nil {
		return err
	}
	if err := cmp.Or(cli.Within("n", *n, 1, largest), cli.Within("block", *block, 1, largest)); err != nil {
		return err
	}
	grid, err := topo.NewCart([]int{*p, cmp.Or(*q, topo.Host().Cores())}, nil)
	if err != nil {
		return fmt.Errorf("-p %d -q %d: %w", *p, *q, err)
	}
	size := grid.Size()
	if *p == 1 && *q == 0 { // one row, over the cores of every machine
		size = 0
	}
	team, err := cluster.NewTeam(size)
	if err != nil {
		return err
	}
	defer team.Close()
	grid, _ = topo.NewCart([]int{*p, team.Size() / *p}, nil)

	var residual float64
	var took time.Duration
	var leads bool // this process has rank 0
	if err := team.Run(ctx, func(c *ranks.Comm) error {
		s := newSystem(c.Cart(grid), *n, *block)
		c.Barrier()
		start := time.Now()
		s.factor()
		x := s.solve()
		elapsed := time.Since(start)
		if r := s.residual(x); c.Rank() == 0 {
			residual, took, leads = r, elapsed, true
		}
		return nil
	}); err != nil || !leads {
		return err
	}
	order := float64(*n)
	fmt.Fprintf(out, "grid       %v\nresidual   %.4f (HPL accepts below 16)\ntime       %.3f s\nGFLOP/s    %.2f\n",
		grid, residual, took.Seconds(), (2*order/3+1.5)*order*order/float64(took))
	return cli.Verdict(out, residual < 16)
}
