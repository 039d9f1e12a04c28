// Command particles is molecular dynamics of a Lennard-Jones fluid in two dimensions. Each rank has
// a tile of the box. In every step one Route takes particles to the tiles that they have entered, and
// another takes copies to the tiles that they are near. The physics is in fluid.go, and the ranks are in tile.go.
package main

import (
	"cmp"
	"context"
	"crypto/sha256"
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
	most      = 1 << 12 // particles along a side, which take about 5 GiB
	tolerance = 5e-3    // in the energy of a particle, whose kinetic energy starts near 1
)

// An outcome is what rank 0 has at the end.
type outcome struct {
	particles     []particle
	before, after float64 // the energy
	moved         int     // particles that have ended in another tile than they began in
	took          time.Duration
}

func main() { cli.Main("particles", run) }

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("particles", flag.ContinueOnError)
	side := flags.Int("n", 64, "particles along a side")
	steps := flags.Int("steps", 500, "time steps")
	n := flags.Int("ranks", 0, "number of ranks, or 0 for one on each core")
	if err := cli.Parse(flags, args, out); err != nil {
		return err
	}
	if err := cmp.Or(cli.Within("n", *side, fewest, most), cli.Within("steps", *steps, 0, math.MaxInt32)); err != nil {
		return err
	}
	team, err := cluster.NewTeam(*n)
	if err != nil {
		return err
	}
	defer team.Close()
	dims, _ := topo.Dims(team.Size(), 0, 0)
	grid, _ := topo.NewCart(dims, nil)
	o, err := simulate(ctx, team, grid, newFluid(*side), *steps)
	if err != nil || o == nil {
		return err
	}
	hash := sha256.New()
	for _, p := range o.particles {
		fmt.Fprintf(hash, "%d %x %x\n", p.id, p.position, p.velocity)
	}
	drift := o.after - o.before
	fmt.Fprintf(out, "grid       %v\nparticles  %d, of which %d are in another tile than at first\n", grid, len(o.particles), o.moved)
	fmt.Fprintf(out, "bits       %.8x (a hash of every particle)\nenergy     %.6f for each, which has changed by %.1e\ntime       %.3f s\n",
		hash.Sum(nil), o.after, drift, o.took.Seconds())
	return cli.Verdict(out, len(o.particles) == *side**side && math.Abs(drift) < tolerance)
}

// simulate returns nil in a process that does not have rank 0.
func simulate(ctx context.Context, team *ranks.Team, grid topo.Cart, f fluid, steps int) (result *outcome, err error) {
	err = team.Run(ctx, func(c *ranks.Comm) error {
		t := newTile(c, f, grid)
		o, start := &outcome{before: t.energy()}, time.Now()
		for range steps {
			t.step()
		}
		o.after, o.took = t.energy(), time.Since(start)
		o.particles = t.collect()
		for _, p := range o.particles {
			if t.owner(f.cellOf(p.position)) != t.owner(f.cellOf(f.start(p.id).position)) {
				o.moved++
			}
		}
		if c.Rank() == 0 {
			result = o
		}
		return nil
	})
	return result, err
}
