// Package harness is what the commands compare and wide share. It starts contestants, times
// them in turn with the distance between the cores measured around each timing, and pairs the
// timings of one distance. A command supplies its cases, of a type J, and what is timed in each.
package harness

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"slices"
	"time"

	"github.com/lockstep/lockstep/bench/peers/mpi"
)

// Settings are what every race is told.
type Settings struct {
	Ranks, Rounds    int
	Sample           time.Duration
	Cases, Out       string
	Revision, Rivals string
	Distance         string
	Libraries        []mpi.Library
	Pipes            string // if not "", the program is a contestant of another race: see Serve
}

// Parse adds the flags of every race to the command's own, and parses them all. Rounds and Sample keep their values as defaults.
func (s *Settings) Parse() {
	flag.IntVar(&s.Ranks, "ranks", 0, "number of ranks, or 0 for one on each core")
	flag.IntVar(&s.Rounds, "rounds", s.Rounds, "timings of each contestant on each case")
	flag.DurationVar(&s.Sample, "sample", s.Sample, "length of one timing")
	flag.StringVar(&s.Cases, "cases", "", "`regexp` that selects cases, such as call=Bcast/")
	flag.StringVar(&s.Out, "out", "results", "`directory` for the results")
	flag.StringVar(&s.Revision, "against", "", "git `revision` of lockstep to race as well")
	flag.StringVar(&s.Rivals, "rivals", "", "`regexp` that selects whom to race, by name or kind, such as revision|mpi")
	flag.StringVar(&s.Distance, "distance", "", "before each timing, wait a moment for the host to put the cores `near` or far")
	flag.StringVar(&s.Pipes, "serve", "", "be a contestant of another race, on the pipes in this `directory`")
	alone := flag.Bool("nompi", false, "leave out the MPIs, and any OpenMPs")
	if flag.Parse(); !*alone {
		s.Libraries = mpi.Libraries
	}
}

// Check returns an error if the settings make no race.
func (s *Settings) Check() error {
	if s.Rounds < 1 || s.Sample <= 0 {
		return fmt.Errorf("%d rounds of %v measure nothing", s.Rounds, s.Sample)
	}
	if !slices.Contains([]string{"", "near", "far"}, s.Distance) {
		return fmt.Errorf("the distance %q is neither near nor far", s.Distance)
	}
	return nil
}

// A Job is one case of a race. It prints as its name.
type Job interface {
	comparable
	fmt.Stringer
}

// Select returns the jobs whose names match a regular expression, or an error if none does.
func Select[J Job](jobs []J, pattern string) ([]J, error) {
	selected, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	if jobs = slices.DeleteFunc(jobs, func(j J) bool { return !selected.MatchString(j.String()) }); len(jobs) == 0 {
		return nil, fmt.Errorf("no case matches %q", pattern)
	}
	return jobs, nil
}

// Main runs a command until it ends or is interrupted, and exits if it fails.
func Main(name string, run func(ctx context.Context, out, log io.Writer) error) {
	debug.SetGCPercent(-1) // the Go contestants collect between samples
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, os.Stderr)
	if stop(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}
