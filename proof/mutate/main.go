// Mutate removes each fence, guard, wake-up and check of the library in turn, and
// fails if neither a test nor a model notices. Run it from the repository's root.
// Package source explains the tags by which the steps are found.
//
// The tests are compiled once, as users' programs are, but with a switch around
// every step. A first pass with nothing removed finds which tests reach which
// steps, and only those are then run without the step.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"time"

	"github.com/lockstep/lockstep/proof/source"
)

type options struct {
	root         string
	steps, tests *regexp.Regexp
	list         bool
	// grace is what a test may take, beyond a multiple of its usual time, before it has hung.
	grace time.Duration
}

func main() {
	o := options{root: ".", steps: new(regexp.Regexp), tests: new(regexp.Regexp)}
	flag.TextVar(o.steps, "steps", regexp.MustCompile(""), "remove only the steps whose lines in -list match this `regexp`")
	flag.TextVar(o.tests, "tests", regexp.MustCompile(""), "run only the tests that match this `regexp`, as in internal/wait.TestName")
	flag.BoolVar(&o.list, "list", false, "list the steps, and remove none")
	flag.DurationVar(&o.grace, "grace", 2*time.Second, "the least time after which a test has hung")
	steady := flag.Bool("steady", false, "in place of -tests, run only the tests that need no luck, even on a busy machine")
	flag.Parse()
	if *steady {
		o.tests = startingWith(steadyTests)
	}
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := mutate(ctx, o, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "mutate:", err)
		os.Exit(1)
	}
}

func mutate(ctx context.Context, o options, out io.Writer) error {
	lib, err := source.Read(ctx, o.root)
	if err != nil {
		return err
	}
	var chosen []int
	for n, step := range lib.Steps {
		if o.steps.MatchString(step.String()) {
			chosen = append(chosen, n)
		}
	}
	if len(chosen) == 0 {
		return fmt.Errorf("no step matches %q", o.steps)
	}
	if o.list {
		for _, n := range chosen {
			fmt.Fprintln(out, lib.Steps[n])
		}
		return nil
	}
	work, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := writeOverlay(lib, work); err != nil {
		return err
	}
	j := &judge{options: o, lib: lib, work: work, tested: map[string][]*test{}}
	return j.tryAll(ctx, chosen, out)
}

var errSurvivors = errors.New("no test or model noticed the removal")

// tryAll prints a line for each of the chosen steps, and fails if any survives.
func (j *judge) tryAll(ctx context.Context, chosen []int, out io.Writer) error {
	var survivors []string
	for _, n := range chosen {
		step := j.lib.Steps[n]
		finder, err := j.try(ctx, n)
		if err != nil {
			return err
		}
		if finder == "" {
			finder = fmt.Sprintf("SURVIVED (tests that reach it: %d)", len(j.reaching(n, j.lib.Tested)))
			survivors = append(survivors, step.String())
		}
		fmt.Fprintf(out, "%v  => %s\n", step, finder)
	}
	if survivors != nil {
		return fmt.Errorf("%w of %d of %d steps:\n\t%s", errSurvivors, len(survivors), len(chosen), strings.Join(survivors, "\n\t"))
	}
	fmt.Fprintf(out, "all %d removals were noticed\n", len(chosen))
	return nil
}
