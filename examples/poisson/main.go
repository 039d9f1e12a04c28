// Command poisson solves Poisson's equation in a cube, by pipelined conjugate gradients
// on a 3-D grid of ranks. It solves it twice: with communication overlapping the stencil,
// and without. The method is in solver.go, and the problem in cube.go.
//
// A run can be checkpointed, and restarted on any number of ranks. With -exact, these
// two give the bits of an unbroken run:
//
//	poisson -exact -ranks 8 -checkpoint state -stop 40
//	poisson -exact -ranks 3 -restart state
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/examples/internal/cli"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

const (
	largest = 256 // 2 GiB of vectors
	// tolerance is the share of the first residual at which the iterations end.
	tolerance = 1e-6
	// iterationsPerPoint, times the points along a side, is far more than CG should need.
	iterationsPerPoint = 10
)

func main() { cli.Main("poisson", run) }

// The settings are the flags.
type settings struct {
	n, ranks, every, stop int
	exactSums             bool
	checkpoint, restart   string
}

func parse(args []string, out io.Writer) (s settings, err error) {
	flags := flag.NewFlagSet("poisson", flag.ContinueOnError)
	flags.IntVar(&s.n, "n", 64, "points along a side")
	flags.IntVar(&s.ranks, "ranks", 0, "number of ranks, or 0 for one on each core")
	flags.BoolVar(&s.exactSums, "exact", false, "use exact sums, whose bits do not depend on the ranks; they do not overlap")
	flags.StringVar(&s.checkpoint, "checkpoint", "", "write checkpoints to this `file`")
	flags.IntVar(&s.every, "every", 50, "iterations between checkpoints")
	flags.IntVar(&s.stop, "stop", 0, "write a checkpoint and stop after this `iteration`, or 0 to finish")
	flags.StringVar(&s.restart, "restart", "", "go on from the checkpoint in this `file`, with the same -n and -exact")
	if err := cli.Parse(flags, args, out); err != nil {
		return s, err
	}
	if s.stop > 0 && s.checkpoint == "" {
		return s, errors.New("-stop needs -checkpoint, or the work would be lost")
	}
	return s, cmp.Or(cli.Within("n", s.n, 1, largest), cli.Within("every", s.every, 1, math.MaxInt32), cli.Within("stop", s.stop, 0, math.MaxInt32))
}

func run(ctx context.Context, args []string, out io.Writer) error {
	s, err := parse(args, out)
	if err != nil {
		return err
	}
	team, err := cluster.NewTeam(s.ranks)
	if err != nil {
		return err
	}
	defer team.Close()
	dims, _ := topo.Dims(team.Size(), 0, 0, 0)
	grid, _ := topo.NewCart(dims, nil)
	if dims[0] > s.n {
		return fmt.Errorf("a %v grid of ranks does not fit %d points a side", grid, s.n)
	}
	leads, err := cli.Leads(ctx, team)
	if err != nil {
		return err
	}
	if !leads {
		out = io.Discard
	}
	if leads && s.checkpoint != "" { // a bad path is found now, and not after much work
		file, err := draft(s.checkpoint)
		if err != nil {
			return err
		}
		discard(file)
	}
	j := job{settings: s, out: out}
	if leads && s.restart != "" { // other machines need not have the file
		if j.from, err = openCheckpoint(s.restart, s.n, s.exactSums); err != nil {
			return err
		}
		defer j.from.Close()
		done := j.from.Scalars.Iterations
		if s.stop > 0 && int64(s.stop) <= done {
			return fmt.Errorf("-stop %d is not after the checkpoint's iteration, %d", s.stop, done)
		}
		fmt.Fprintf(out, "restart    after iteration %d\n", done)
	}
	fmt.Fprintf(out, "grid       %v\n", grid)
	if err := team.Run(ctx, func(c *ranks.Comm) error { return j.solveTwice(newTile(c.Cart(grid), s.n)) }); err != nil || !leads {
		return err
	}
	return j.report()
}

// A job is what the ranks share. Only rank 0 prints, and writes the results.
type job struct {
	settings
	from                *checkpoint // or nil; only rank 0's process opens it
	out                 io.Writer
	overlapped, blocked result
}

// A result is how one solution ended.
type result struct {
	iterations      int64
	stopped, saved  bool
	residual, error float64
	bits            uint64
	took            time.Duration // without the checkpoints
}

func (j *job) solveTwice(t *tile) error {
	var start state
	if j.restart != "" {
		start = t.load(j.from)
	} else {
		start = t.firstState()
	}
	overlapped, err := j.solve(t.newSolver(start.clone(), j.exactSums, true), j.checkpoint)
	if err != nil {
		return err
	}
	var blocked result
	if !overlapped.stopped {
		blocked, err = j.solve(t.newSolver(start, j.exactSums, false), "")
	}
	if t.grid.Rank() == 0 {
		j.overlapped, j.blocked = overlapped, blocked
	}
	return err
}

// solve iterates until the residual is small. If path is not empty it writes checkpoints
// there, and obeys -stop.
func (j *job) solve(s *solver, path string) (r result, err error) {
	show := j.progress(s)
	s.grid.Barrier()
	start := time.Now()
	for !r.stopped {
		r.residual = s.measure()
		show(r.residual)
		if r.residual <= tolerance || s.Iterations >= int64(iterationsPerPoint*j.n) {
			break
		}
		s.advance()
		r.stopped = path != "" && s.Iterations == int64(j.stop)
		if r.stopped || path != "" && s.Iterations%int64(j.every) == 0 {
			paused := time.Now()
			if err := s.save(path); err != nil {
				return r, err
			}
			r.saved = true
			start = start.Add(time.Since(paused))
		}
	}
	s.grid.Barrier()
	r.took, r.iterations = time.Since(start), s.Iterations
	r.error = s.relativeError(s.x)
	r.bits = s.hash(s.x)
	return r, nil
}

// progress returns a function that prints a line for each power of ten that the residual passes.
func (j *job) progress(s *solver) func(residual float64) {
	label, next := "blocking", math.Inf(1)
	if s.overlap {
		label = "overlapped"
	}
	return func(residual float64) {
		if s.grid.Rank() == 0 && residual < next {
			fmt.Fprintf(j.out, "%-10s iteration %d, residual %.1e\n", label, s.Iterations, residual)
			next = math.Pow(10, math.Ceil(math.Log10(residual))-1)
		}
	}
}

func (j *job) report() error {
	r := j.overlapped
	if r.stopped {
		fmt.Fprintf(j.out, "stopped    after iteration %d; go on with -n %d -exact=%t -restart %q\n", r.iterations, j.n, j.exactSums, j.checkpoint)
		return nil
	}
	if j.checkpoint != "" && !r.saved {
		fmt.Fprintf(j.out, "checkpoint none was due before iteration %d, with -every %d\n", r.iterations, j.every)
	}
	fmt.Fprintf(j.out, "iterations %d\nbits       %016x (a hash of every cell)\nerror      %.1e (against the exact solution)\n", r.iterations, r.bits, r.error)
	fmt.Fprintf(j.out, "time       %.3f s with overlap, %.3f s without\n", r.took.Seconds(), j.blocked.took.Seconds())
	return cli.Verdict(j.out, r.residual <= tolerance && r.error < 10*tolerance && r.bits == j.blocked.bits)
}
