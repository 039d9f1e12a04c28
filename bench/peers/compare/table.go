package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/bench/peers/harness"

	"github.com/lockstep/lockstep/bench/peers/stats"
)

type standing struct{ *harness.Standing[job] }

func (s standing) write(out io.Writer) {
	fmt.Fprint(out, s.Heading())
	fmt.Fprint(out, "| Speed-up over | Cases | Geometric mean | Worst | Worst case |\n|---|---|---|---|---|\n")
	for _, who := range []struct{ key, name string }{
		{harness.MPI, "the fastest MPI in each case"}, {"openmpi", "Open MPI"}, {"mpich", "MPICH"}, {"intelmpi", "Intel MPI"},
		{kindChannels, "goroutines and channels"}, {kindBare, "the best of the bare threads"},
		{kindTuned, "those, with our spin, our way to reduce and our passing as well"}, {harness.Revision, "the other revision"},
	} {
		var jobs []job
		var ratios []float64
		for _, j := range s.Jobs {
			if ratio := s.SpeedUp(j, who.key); j.inGrid() && ratio > 0 {
				jobs, ratios = append(jobs, j), append(ratios, ratio)
			}
		}
		if len(jobs) > 0 {
			worst := jobs[slices.Index(ratios, slices.Min(ratios))]
			fmt.Fprintf(out, "| %s | %d | %.2f× | %.2f× | %s, %s |\n",
				who.name, len(jobs), stats.Geomean(ratios), slices.Min(ratios), worst.row(), harness.SizeName(worst.bytes))
		}
	}
	for _, t := range []struct{ caption, of, over string }{
		{"Speed-up over the fastest MPI. Losses are bold.", harness.Ours, harness.MPI},
		{"Speed-up over the best of the bare threads, which block beside work.", harness.Ours, kindBare},
		{"Speed-up over the faster OpenMP.", harness.Ours, kindOpenMP},
		{"Speed-up over the other revision.", harness.Ours, harness.Revision},
		{"Speed of a started call and its Wait, against the blocking call.", kindStarted, harness.Ours},
		{"Speed-up of our blocking call beside work, over the bare threads'.", kindBlocking, kindBare},
		{"Not like for like: reading in place, over the fastest MPI's copying call. MPI can do so too, in a shared window.", kindInPlace, harness.MPI},
		{"Reading in place, over our own copying call.", kindInPlace, harness.Ours},
		{"Bare threads that read in place, over the fastest MPI's copying call.", kindBareInPlace, harness.MPI},
		{"Bare threads that read in place, over our own copying call.", kindBareInPlace, harness.Ours},
		{"Reading in place, over bare threads that adopt each harness.Line first.", kindInPlace, kindAdopting},
		{"Those threads, over the fastest MPI's copying call.", kindAdopting, harness.MPI},
		{"Those threads, over our own copying call.", kindAdopting, harness.Ours},
		{"Bare threads that read a copy of all of src, as a short Borrow does, over their own best copying call.", kindShowingCopy, kindTuned},
	} {
		s.grid(out, t.caption, func(j job) string {
			switch r := s.Median(j, t.over, t.of); {
			case !(r > 0) || math.IsInf(r, 0): // one of the two did not run
				return ""
			case r < 0.995:
				return fmt.Sprintf("**%.2f**", r)
			default:
				return fmt.Sprintf("%.2f", r)
			}
		})
	}
	s.grid(out, "Our time for a step, in µs.", func(j job) string { return harness.Microseconds(s.Median(j, harness.Ours, "")) })
}

// grid writes a table with a row for each call and a column for each size.
func (s standing) grid(out io.Writer, caption string, cell func(job) string) {
	header, rows := "| |", ""
	for _, bytes := range sizes {
		header += " " + harness.SizeName(bytes) + " |"
	}
	for _, j := range slices.CompactFunc(slices.Clone(s.Jobs), func(a, b job) bool { return a.row() == b.row() }) {
		var cells []string
		for _, j.bytes = range sizes {
			cells = append(cells, cell(j))
		}
		if strings.Join(cells, "") != "" {
			rows += fmt.Sprintf("| %s | %s |\n", j.row(), strings.Join(cells, " | "))
		}
	}
	if rows != "" {
		fmt.Fprintf(out, "\n%s\n\n%s\n|%s\n%s", caption, header, strings.Repeat("---|", 1+len(sizes)), rows)
	}
}
