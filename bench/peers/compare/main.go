// Command compare races lockstep against Open MPI, MPICH, Intel MPI, two OpenMPs,
// goroutines with channels, and two bare C threads. It writes every sample in Go's
// benchmark format, a table and plots. docs/performance.md gives the method.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/lockstep/lockstep/bench/peers/harness"
)

type settings struct {
	harness.Settings
	openMPs []openMP
}

func main() {
	s := settings{Settings: harness.Settings{Rounds: 15, Sample: 15 * time.Millisecond}}
	if s.Parse(); s.Libraries != nil {
		s.openMPs = openMPs
	}
	harness.Main("compare", func(ctx context.Context, out, log io.Writer) error {
		if s.Pipes != "" {
			return serve(ctx, s)
		}
		return run(ctx, s, out, log)
	})
}

func run(ctx context.Context, s settings, out, log io.Writer) error {
	if err := s.Check(); err != nil {
		return err
	}
	samples, err := harness.CreateSamples(filepath.Join(s.Out, "bench.txt"), "Compare")
	if err != nil {
		return err
	}
	defer samples.Close()
	f, err := assemble(ctx, s.Ranks, s, log)
	if err != nil {
		return err
	}
	defer f.Stop()
	jobs, err := harness.Select(allJobs(f.Ranks), s.Cases)
	if err != nil {
		return err
	}
	var heats []*harness.Heat[job]
	for _, j := range jobs {
		on := f
		if j.crowd {
			if on, err = assemble(ctx, 4*runtime.NumCPU(), s, log); err != nil {
				return err
			}
			defer on.Stop()
		}
		h := on.NewHeat(j, &s.Settings)
		if j.call == overlap {
			h.Step = 2 * time.Microsecond
		}
		if err := h.Calibrate(); err != nil {
			return err
		}
		heats = append(heats, h)
	}
	if err := harness.Race(heats, s.Rounds, samples, log); err != nil {
		return err
	}
	for _, h := range heats {
		for _, r := range h.Rounds {
			if tuned, bare := r.Times[kindTuned], r.Times[kindBare]; 0 < bare && bare < tuned { // they have the plain ways too
				r.Times[kindTuned] = bare
			}
		}
	}
	return f.report(s, harness.Standings(heats), out)
}

func (f field) report(s settings, all []*harness.Standing[job], out io.Writer) error {
	var table bytes.Buffer
	fmt.Fprintf(&table, "%s Medians of up to %d rounds.\n", f.Heading(), s.Rounds)
	if len(all) == 1 {
		fmt.Fprintln(&table, "The machine offered only one distance between its cores.")
	}
	var errs []error
	for _, one := range all {
		standing{one}.write(&table)
		errs = append(errs, standing{one}.plots(s.Out, f.Machine()))
	}
	fmt.Fprintf(out, "%s\nThe samples, this table and the plots are in %s.\n", &table, s.Out)
	return errors.Join(append(errs, os.WriteFile(filepath.Join(s.Out, "table.md"), table.Bytes(), 0o666))...)
}
