// Tune finds the value of LOCKSTEP_TUNE under which a program is quickest on this machine.
//
//	go run github.com/lockstep/lockstep/bench/tune [flags] -- ./solver -n 1000
//
// It runs the command many times, with no input, and times each run from start to exit. With no command it times
// a mix of calls on all cores, and also prints a row for internal/tuning/rows.go.
//
// Progress goes to the standard error, and the result to the standard output. Ctrl-C prints the best value so far.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"

	"github.com/lockstep/lockstep/internal/tuning"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "tune:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, log io.Writer) error {
	s := search{random: rand.New(rand.NewPCG(rand.Uint64(), 0)), log: log}
	flags := flag.NewFlagSet("tune [flags] [-- COMMAND]", flag.ContinueOnError)
	flags.SetOutput(log)
	flags.DurationVar(&s.budget, "time", 0, fmt.Sprintf("the most time to take (default %v, or %d runs if that is longer)", usualBudget, fewestRuns))
	flags.StringVar(&s.from, "from", os.Getenv("LOCKSTEP_TUNE"), "the `value` of LOCKSTEP_TUNE to start from, and to beat")
	flags.BoolVar(&s.hideRows, "hide-rows", false, "use nothing from the table's other rows, and afterwards race the result against this CPU's own")
	size := flags.Int("ranks", 0, "the mix's number of ranks (default one for each core)")
	once := flags.Bool("once", false, "time the mix once under LOCKSTEP_TUNE, and print each case as JSON")
	if err := flags.Parse(args); err != nil {
		return err
	}
	command := flags.Args()
	if _, err := tuning.Parse(s.from, tuning.Host); err != nil {
		return fmt.Errorf("cannot start from %q: %w", s.from, err)
	}
	switch {
	case s.budget < 0:
		return fmt.Errorf("-time is %v, and must be positive", s.budget)
	case len(command) > 0 && (*once || *size != 0):
		return errors.New("-once and -ranks are for the mix, and cannot be given with a command")
	case *once:
		return printMix(ctx, out, *size)
	case len(command) > 0:
		s.program = commandProgram(command)
	default:
		s.program = mixProgram(*size)
	}

	found, err := s.tune(ctx)
	if errors.Is(err, errStopped) {
		fmt.Fprintf(out, "The best so far, which may be luck:\n%s\n", setting(found.value))
	}
	if err != nil {
		return err
	}
	value := report(out, s.from, found)
	if len(command) == 0 {
		fmt.Fprintf(out, "\nAs a row of internal/tuning/rows.go:\n\n%s", rowSource(value))
	}
	if s.hideRows {
		own, err := s.race(ctx, "racing this CPU's row", value, "", s.phase(s.budget/6))
		fmt.Fprintf(out, "\nAgainst this CPU's own row, %s: %v\n", rowName(""), own)
		return err
	}
	return nil
}

// report prints what a search has found, and returns the value to use.
func report(out io.Writer, from string, found finding) (value string) {
	if found.isGain() {
		fmt.Fprintf(out, "%s\nAgainst %s: %v\n", setting(found.value), setting(from), found.verdict)
		return found.value
	}
	fmt.Fprintf(out, "Nothing beat the noise. Keep %s\n", setting(from))
	if found.value != from {
		fmt.Fprintf(out, "The likeliest other value, %q, had %v\n", found.value, found.verdict)
	}
	return from
}

// setting names a value for the user.
func setting(value string) string {
	if value == "" {
		return "the default (" + rowName("") + ")"
	}
	return "LOCKSTEP_TUNE=" + value
}
