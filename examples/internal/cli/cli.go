// Package cli is what the example programs share: flags, Ctrl-C and exit codes.
package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/lockstep/lockstep/ranks"
)

// Main calls run with the process's arguments and a context that Ctrl-C ends. If
// it fails, Main prints why and exits with status 1.
func Main(name string, run func(ctx context.Context, args []string, out io.Writer) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	if stop(); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

// Parse parses args, and reports a mistake in one line. Only -h prints the usage.
func Parse(flags *flag.FlagSet, args []string, out io.Writer) error {
	flags.SetOutput(io.Discard)
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(out, "usage: %s [flags]\n", flags.Name())
		flags.SetOutput(out)
		flags.PrintDefaults()
		return err
	case err != nil:
		return fmt.Errorf("%w (-h lists the flags)", err)
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q (-h lists the flags)", flags.Arg(0))
	}
	return nil
}

// Within checks that a flag's value lies in [lo, hi].
func Within(name string, value, lo, hi int) error {
	if value < lo || value > hi {
		return fmt.Errorf("-%s %d is outside [%d, %d]", name, value, lo, hi)
	}
	return nil
}

// Leads reports whether this process has the team's rank 0, and so is the one to print and to
// write results. Under a launcher, every process runs the whole program.
func Leads(ctx context.Context, team *ranks.Team) (leads bool, err error) {
	err = team.Run(ctx, func(c *ranks.Comm) error {
		if c.Rank() == 0 {
			leads = true
		}
		return nil
	})
	return leads, err
}

// Verdict prints whether a program's check of its own answer passed, and returns
// an error if not.
func Verdict(out io.Writer, ok bool) error {
	if !ok {
		fmt.Fprintln(out, "verdict    FAILED")
		return errors.New("the answer is wrong")
	}
	fmt.Fprintln(out, "verdict    verified")
	return nil
}
