// Command wide races every call that MPI has a twin for against Open MPI, MPICH and Intel MPI, on cases
// that are drawn afresh for each run, so that nothing can be tuned to them. It lists the worst first.
// docs/performance.md gives the method. With -across it races them between processes: see across.go.
//
// A call is one row in calls.go and one in c/mpi.c. The flow in its row, from model.go, gives its
// buffers and its right result.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/bench/peers/harness"
)

type settings struct {
	harness.Settings
	mix
	tunings      []string
	top          int
	list, cliffs bool
	profile      string

	across, delays   bool
	mpis, transports string
	process, cpu     int // of a contestant that a launcher has started
}

func main() {
	s := &settings{mix: mix{given: map[string][]string{}}}
	flag.Uint64Var(&s.seed, "seed", rand.Uint64N(1e6), "seed of the cases; the default changes with each run")
	flag.IntVar(&s.n, "n", 7, "cases of each call")
	flag.Func("bytes", "`sizes` to take in place of drawing them, such as 104,20000; traits that are not given are then plain, and halos of over 4 Mi cells are left out", func(list string) error {
		for text := range strings.SplitSeq(list, ",") {
			bytes, err := strconv.Atoi(text)
			if s.bytes = append(s.bytes, bytes); err != nil || bytes < 1 {
				return fmt.Errorf("%q is no size", text)
			}
		}
		return nil
	})
	for _, t := range traits {
		flag.Func(t.name, "`list` to take in place of drawing: "+t.usage, func(list string) error {
			s.given[t.name] = strings.Split(list, ",")
			return nil
		})
	}
	flag.Func("tune", "a `value` of LOCKSTEP_TUNE to race as well; may be repeated", func(value string) error {
		s.tunings = append(s.tunings, value)
		return nil
	})
	flag.IntVar(&s.top, "top", 25, "rows of each list to print; the file has all")
	flag.BoolVar(&s.list, "list", false, "print the cases, and time nothing")
	flag.BoolVar(&s.cliffs, "cliffs", false, "race each call against itself with one more element")
	flag.StringVar(&s.profile, "cpuprofile", "", "run only our side of the cases, and write its CPU profile to this `file`")
	flag.BoolVar(&s.across, "across", false, "put each rank in a process of its own, and race the MPI that joins them")
	flag.BoolVar(&s.delays, "delays", false, "with -across, measure short calls, late, busy and stopped peers, and idle CPU; -cases selects by title")
	flag.StringVar(&s.mpis, "mpis", "openmpi,mpich", "with -across, the `list` of MPIs, as internal/testkit/mpitest names them")
	flag.StringVar(&s.transports, "over", "shm,tcp", "with -across, the `list` of transports")
	flag.IntVar(&s.process, "process", 0, "with -across and -serve, the number of this process")
	flag.IntVar(&s.cpu, "cpu", -1, "with -across and -serve, its CPU, if it has one")
	s.Parse()
	harness.Main("wide", func(ctx context.Context, out, log io.Writer) error {
		switch {
		case s.Pipes != "" && s.across:
			return serveAcross(ctx, s)
		case s.Pipes != "":
			return serve(ctx, s)
		case s.across:
			return runAcross(ctx, s, out, log)
		}
		return run(ctx, s, out, log)
	})
}

func run(ctx context.Context, s *settings, out, log io.Writer) error {
	if s.list || s.cliffs || s.profile != "" {
		s.Libraries, s.Revision, s.tunings = nil, "", nil
	}
	f, err := assemble(ctx, s, log)
	if err != nil {
		return err
	}
	defer f.Stop()
	c := f.rivals()
	if s.cliffs {
		c = f.cliffs()
	}
	return f.run(s, c, out, log)
}

// run draws the cases, and lists, profiles or races them.
func (f *field) run(s *settings, c contest, out, log io.Writer) error {
	jobs, err := f.jobs(s)
	if err != nil {
		return err
	}
	s.fillIn(len(jobs))
	if err := s.Check(); err != nil {
		return err
	}
	fmt.Fprintf(log, "seed %d: %d cases\n", s.seed, len(jobs))
	switch {
	case s.list:
		for _, j := range jobs {
			fmt.Fprintln(out, j)
		}
		return nil
	case s.profile != "":
		return f.profile(s, jobs, out)
	}
	return f.race(s, jobs, c, out, log)
}

func (f *field) jobs(s *settings) ([]job, error) {
	m := s.mix
	if s.cliffs {
		m = f.cliffMix(m)
	}
	jobs, err := m.jobs(f.Ranks)
	if err != nil {
		return nil, err
	}
	if s.cliffs {
		jobs = slices.DeleteFunc(jobs, func(j job) bool { return j.call().has(single|empty) || j.call().group == noCall })
	}
	jobs = slices.DeleteFunc(jobs, func(j job) bool { return slices.Contains(f.omitted, j.text("call")) })
	return harness.Select(jobs, s.Cases)
}

// fillIn chooses the rounds and the sample, unless they were given. Few cases get more rounds.
func (s *settings) fillIn(cases int) {
	rounds, sample := 3, 4*time.Millisecond
	if s.cliffs {
		rounds, sample = 1, time.Millisecond
	}
	if s.Rounds == 0 {
		s.Rounds = max(rounds, min(9, 300/cases))
	}
	if s.Sample == 0 {
		s.Sample = sample
	}
}

// profile gives each case an equal part of five seconds.
func (f *field) profile(s *settings, jobs []job, out io.Writer) error {
	ours, counts := f.Contestants[0], map[job]int{}
	timed := max(s.Sample, 5*time.Second/3/time.Duration(len(jobs))) // the rest is the warm-up
	for _, j := range jobs {
		for count := harness.LeastSteps; counts[j] == 0; count *= 4 {
			r, err := ours.Run(j, count)
			if err != nil {
				return fmt.Errorf("%v: %w", j, err)
			}
			if r.Nanoseconds > float64(s.Sample) {
				counts[j] = max(harness.LeastSteps, int(float64(timed)/r.Nanoseconds*float64(count)))
			}
		}
	}
	file, err := os.Create(s.profile)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	for _, j := range jobs {
		r, err := ours.Run(j, counts[j])
		if err != nil {
			return fmt.Errorf("%v: %w", j, err)
		}
		fmt.Fprintf(out, "%8s µs  %v\n", harness.Microseconds(r.Nanoseconds/float64(counts[j])), j)
	}
	path, err := filepath.Abs(s.profile)
	fmt.Fprintln(out, "See it with: go tool pprof -top", path)
	return err
}
