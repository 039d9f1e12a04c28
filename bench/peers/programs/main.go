// Command programs races whole programs, set-up included: NAS CG, CG on an unstructured mesh,
// and a transformer. Each is written with lockstep, in the usual Go with WaitGroups, and in C
// with OpenMP.
//
// Every timing is of a new process. Its clock starts once it has read its input, and so covers
// starting threads, touching memory and building matrices. Every answer is compared with ours.
package main

import (
	"context"
	"embed"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/bench/peers/harness"
)

//go:embed c
var sources embed.FS

func main() {
	beContestantIfAsked()
	var s harness.Settings
	flag.IntVar(&s.Ranks, "ranks", 0, "number of ranks, or 0 for one on each core")
	flag.IntVar(&s.Rounds, "rounds", 7, "timings of each contestant on each case")
	flag.StringVar(&s.Cases, "cases", "", "`regexp` that selects cases, such as mesh/rows=65536")
	flag.StringVar(&s.Rivals, "rivals", "", "`regexp` that selects whom to race: openmp, waitgroups, one-goroutine or one-rank")
	flag.StringVar(&s.Distance, "distance", "", "before each timing, wait a moment for the host to put the cores `near` or far")
	flag.StringVar(&s.Out, "out", "results", "`directory` for programs.txt, which has every timing")
	flag.Parse()
	harness.Main("programs", func(ctx context.Context, out, log io.Writer) error { return run(ctx, s, out, log) })
}

func run(ctx context.Context, s harness.Settings, out, log io.Writer) error {
	s.Sample = 1 // Check wants one, though a timing lasts as long as its program
	if err := s.Check(); err != nil {
		return err
	}
	jobs, err := harness.Select(allJobs(), s.Cases)
	if err != nil {
		return err
	}
	f, err := harness.NewField[job](ctx, s.Ranks, sources, log)
	if err != nil {
		return err
	}
	defer f.Stop()
	inputs, err := os.MkdirTemp("", "programs")
	if err != nil {
		return err
	}
	defer os.RemoveAll(inputs)
	r := referee{inputs: inputs, answers: map[job][]float64{}}
	if err := r.enter(ctx, f, log); err != nil {
		return err
	}
	if err := f.Keep(s.Rivals); err != nil {
		return err
	}
	var heats []*harness.Heat[job]
	for _, j := range jobs {
		if err := j.writeInput(inputs); err != nil {
			return err
		}
		if _, err := f.Contestants[0].Run(j, 1); err != nil { // so that ours is the first answer
			return fmt.Errorf("%v: %w", j, err)
		}
		heats = append(heats, f.NewWholeHeat(j, &s))
	}
	samples, err := harness.CreateSamples(filepath.Join(s.Out, "programs.txt"), "Programs")
	if err != nil {
		return err
	}
	defer samples.Close()
	if err := harness.Race(heats, s.Rounds, samples, log); err != nil {
		return err
	}
	printTables(out, f, heats)
	return nil
}

func printTables(out io.Writer, f *harness.Field[job], heats []*harness.Heat[job]) {
	fmt.Fprintf(out, "%s\nAll answers agree. Speed-ups are medians of ratios within rounds.\n", f.Heading())
	rivals := f.Contestants[1:]
	for _, s := range harness.Standings(heats) {
		head, rule := "| Program | Rounds | lockstep, ms |", "|---|---|---|"
		for _, c := range rivals {
			head, rule = head+" over "+c.Name+" |", rule+"---|"
		}
		fmt.Fprint(out, s.Heading(), head, "\n", rule, "\n")
		for _, j := range s.Jobs {
			fmt.Fprintf(out, "| %v | %d | %.1f |", j, len(s.Rounds[j]), s.Median(j, harness.Ours, "")/1e6)
			for _, c := range rivals {
				fmt.Fprintf(out, " %.2f |", s.SpeedUp(j, c.Name))
			}
			fmt.Fprintln(out)
		}
	}
	for _, h := range heats {
		if len(h.Rounds) == 0 {
			fmt.Fprintf(out, "\n%v has no round: the cores did not stay at one distance.\n", h.Job)
		}
	}
}
