// Command cg runs the NAS CG benchmark, and checks it against NASA's answer.
// The solver is in nascg/solve.go.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/examples/cg/nascg"
	"github.com/lockstep/lockstep/examples/internal/cli"
	"github.com/lockstep/lockstep/ranks"
)

func main() { cli.Main("cg", run) }

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("cg", flag.ContinueOnError)
	name := flags.String("class", "S", "problem size: S or A")
	n := flags.Int("ranks", 0, "number of ranks, or 0 for one on each core")
	profiled := flags.Bool("profile", false, "print where the time went")
	if err := cli.Parse(flags, args, out); err != nil {
		return err
	}
	class, ok := nascg.Classes[*name]
	if !ok {
		return fmt.Errorf("class %q is not S or A", *name)
	}
	var profile *ranks.Profile
	if *profiled {
		profile = new(ranks.Profile)
	}
	team, err := ranks.NewTeam(*n, ranks.WithProfile(profile))
	if err != nil {
		return err
	}
	defer team.Close()

	var zeta float64
	var took time.Duration
	err = team.Run(ctx, func(c *ranks.Comm) error {
		rows := class.Rows(c.Block(class.N))
		c.Barrier()
		start := time.Now()
		if result := class.Solve(c, rows); c.Rank() == 0 {
			zeta, took = result, time.Since(start)
		}
		return nil
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "class      %s\nisa        %s\nplacement  %v\n", *name, combine.ISA(), team.Placement())
	fmt.Fprintf(out, "zeta       %.13f\ntime       %.3f s\n", zeta, took.Seconds())
	if *profiled {
		fmt.Fprint(out, profile)
	}
	return cli.Verdict(out, class.Verify(zeta))
}
