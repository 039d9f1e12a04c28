// Command compare races lockstep against Open MPI, MPICH, Intel MPI, two OpenMPs,
// goroutines with channels, and two bare C threads. It writes every sample in Go's
// benchmark format, a table and plots. docs/performance.md gives the method.
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/bench/peers/mpi"
	"github.com/lockstep/lockstep/combine"
)

type settings struct {
	ranks, rounds    int
	sample           time.Duration
	cases, out       string
	revision, rivals string
	distance         string
	libraries        []mpi.Library
	openMPs          []openMP
}

func main() {
	s := settings{libraries: mpi.Libraries, openMPs: openMPs}
	flag.IntVar(&s.ranks, "ranks", 0, "number of ranks, or 0 for one on each core")
	flag.IntVar(&s.rounds, "rounds", 15, "timings of each contestant on each case")
	flag.DurationVar(&s.sample, "sample", 15*time.Millisecond, "length of one timing")
	flag.StringVar(&s.cases, "cases", "", "`regexp` that selects cases, such as call=Bcast/")
	flag.StringVar(&s.out, "out", "results", "`directory` for the results")
	flag.StringVar(&s.revision, "against", "", "git `revision` of lockstep to race as well")
	flag.StringVar(&s.rivals, "rivals", "", "`regexp` that selects whom to race, by name or kind, such as revision|mpi")
	flag.StringVar(&s.distance, "distance", "", "before each timing, wait a moment for the host to put the cores `near` or far")
	alone := flag.Bool("nompi", false, "leave the MPIs and the OpenMPs out")
	pipes := flag.String("serve", "", "be the contestant of -against, on the pipes in this `directory`")
	flag.Parse()
	if *alone {
		s.libraries, s.openMPs = nil, nil
	}
	debug.SetGCPercent(-1) // the Go contestants collect between samples
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *pipes != "" {
		err = serve(ctx, s.ranks, *pipes)
	} else {
		err = run(ctx, s, os.Stdout, os.Stderr)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, out, log io.Writer) error {
	selected, err := regexp.Compile(s.cases)
	if err != nil {
		return err
	}
	if s.rounds < 1 || s.sample <= 0 {
		return fmt.Errorf("%d rounds of %v measure nothing", s.rounds, s.sample)
	}
	if !slices.Contains([]string{"", "near", "far"}, s.distance) {
		return fmt.Errorf("the distance %q is neither near nor far", s.distance)
	}
	if err := os.MkdirAll(s.out, 0o777); err != nil {
		return err
	}
	samples, err := os.Create(filepath.Join(s.out, "bench.txt"))
	if err != nil {
		return err
	}
	defer samples.Close()
	dir, err := os.MkdirTemp("", "compare")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	f, err := assemble(ctx, s.ranks, s, dir, log)
	if f != nil {
		defer f.stop()
	}
	if err != nil {
		return err
	}
	jobs := slices.DeleteFunc(allJobs(f.ranks), func(j job) bool { return !selected.MatchString(j.String()) })
	if len(jobs) == 0 {
		return fmt.Errorf("no case matches %q", s.cases)
	}
	fmt.Fprintf(samples, "goos: %s\ngoarch: %s\ncpu: %s\n", runtime.GOOS, runtime.GOARCH, cpuid.CPU.BrandName)
	var heats []*heat
	for _, j := range jobs {
		on := f
		if j.crowd {
			if on, err = assemble(ctx, 4*runtime.NumCPU(), s, dir, log); on != nil {
				defer on.stop()
			}
			if err != nil {
				return err
			}
		}
		h, err := on.newHeat(j, s.sample)
		if err != nil {
			return err
		}
		h.wanted = s.distance
		heats = append(heats, h)
	}
	rounds, err := race(heats, s, samples, log)
	if err != nil {
		return err
	}
	return f.report(s, standings(rounds), out)
}

// race makes its passes over all the heats, so that a noisy minute spoils one round of each, and not all of one.
func race(heats []*heat, s settings, samples, log io.Writer) (rounds []round, err error) {
	// A few more passes are for the heats that the host has so far left without a round.
	for pass := range s.rounds + 10 {
		if pass < s.rounds {
			fmt.Fprintf(log, "pass %d of %d over %d cases\n", pass+1, s.rounds, len(heats))
		}
		for _, h := range heats {
			if pass >= s.rounds && len(h.rounds) > 0 {
				continue
			}
			if err := h.pass(s.sample, samples); err != nil {
				return nil, err
			}
		}
	}
	for _, h := range heats {
		rounds = append(rounds, h.rounds...)
	}
	return rounds, nil
}

func (f *field) report(s settings, all []*standing, out io.Writer) error {
	var table bytes.Buffer
	fmt.Fprintf(&table, "%s, %s. %v.\nPeers: %s. Built with %s. Medians of up to %d rounds.\n",
		cpuid.CPU.BrandName, combine.ISA(), f.placement, strings.Join(f.versions, ", "), runtime.Version(), s.rounds)
	if len(all) == 1 {
		fmt.Fprintln(&table, "The machine offered only one distance between its cores.")
	}
	var errs []error
	for _, standing := range all {
		standing.write(&table)
		errs = append(errs, standing.plots(s.out, fmt.Sprintf("%d ranks on %s", f.ranks, cpuid.CPU.BrandName)))
	}
	fmt.Fprintf(out, "%s\nThe samples, this table and the plots are in %s.\n", &table, s.out)
	return errors.Join(append(errs, os.WriteFile(filepath.Join(s.out, "table.md"), table.Bytes(), 0o666))...)
}
