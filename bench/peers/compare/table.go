package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/bench/peers/stats"
)

// A standing is the rounds at one distance, by job.
type standing struct {
	distance string
	jobs     []job
	rounds   map[job][]round
	barriers []float64
}

func standings(rounds []round) (all []*standing) {
	for _, r := range rounds {
		i := slices.IndexFunc(all, func(s *standing) bool { return s.distance == r.distance() })
		if i < 0 {
			i, all = len(all), append(all, &standing{distance: r.distance(), rounds: map[job][]round{}})
		}
		s := all[i]
		if s.rounds[r.job] == nil {
			s.jobs = append(s.jobs, r.job)
		}
		s.rounds[r.job], s.barriers = append(s.rounds[r.job], r), append(s.barriers, r.barrier)
	}
	return all
}

// median returns the median over j's rounds of who's time, divided by that of
// over if that is not "". It returns 0 if who did not run.
func (s *standing) median(j job, who, over string) float64 {
	var values []float64
	for _, r := range s.rounds[j] {
		if v := r.times[who]; over == "" {
			values = append(values, v)
		} else {
			values = append(values, v/r.times[over])
		}
	}
	if values == nil {
		return 0
	}
	return stats.Median(values)
}

func (s *standing) speedUp(j job, over string) float64 { return s.median(j, over, kindOurs) }

func (s *standing) write(out io.Writer) {
	fmt.Fprintf(out, "\n### Cores %s: a bare barrier takes %.0f ns\n\n", s.distance, stats.Median(s.barriers))
	fmt.Fprint(out, "| Speed-up over | Cases | Geometric mean | Worst | Worst case |\n|---|---|---|---|---|\n")
	for _, who := range []struct{ key, name string }{
		{kindMPI, "the fastest MPI in each case"}, {"openmpi", "Open MPI"}, {"mpich", "MPICH"}, {"intelmpi", "Intel MPI"},
		{kindChannels, "goroutines and channels"}, {kindBare, "the best of the bare threads"},
		{kindTuned, "those, with our spin, our way to reduce and our passing as well"}, {kindRevision, "the other revision"},
	} {
		var jobs []job
		var ratios []float64
		for _, j := range s.jobs {
			if ratio := s.speedUp(j, who.key); j.inGrid() && ratio > 0 {
				jobs, ratios = append(jobs, j), append(ratios, ratio)
			}
		}
		if len(jobs) > 0 {
			worst := jobs[slices.Index(ratios, slices.Min(ratios))]
			fmt.Fprintf(out, "| %s | %d | %.2f× | %.2f× | %s, %s |\n",
				who.name, len(jobs), stats.Geomean(ratios), slices.Min(ratios), worst.row(), sizeName(worst.bytes))
		}
	}
	for _, t := range []struct{ caption, of, over string }{
		{"Speed-up over the fastest MPI. Losses are bold.", kindOurs, kindMPI},
		{"Speed-up over the best of the bare threads, which block beside work.", kindOurs, kindBare},
		{"Speed-up over the faster OpenMP.", kindOurs, kindOpenMP},
		{"Speed-up over the other revision.", kindOurs, kindRevision},
		{"Speed of a started call and its Wait, against the blocking call.", kindStarted, kindOurs},
		{"Speed-up of our blocking call beside work, over the bare threads'.", kindBlocking, kindBare},
		{"Not like for like: reading in place, over the fastest MPI's copying call. MPI can do so too, in a shared window.", kindInPlace, kindMPI},
		{"Reading in place, over our own copying call.", kindInPlace, kindOurs},
		{"Bare threads that read in place, over the fastest MPI's copying call.", kindBareInPlace, kindMPI},
		{"Bare threads that read in place, over our own copying call.", kindBareInPlace, kindOurs},
		{"Reading in place, over bare threads that adopt each line first.", kindInPlace, kindAdopting},
		{"Those threads, over the fastest MPI's copying call.", kindAdopting, kindMPI},
		{"Those threads, over our own copying call.", kindAdopting, kindOurs},
		{"Bare threads that read a copy of all of src, as a short Borrow does, over their own best copying call.", kindShowingCopy, kindTuned},
	} {
		s.grid(out, t.caption, func(j job) string {
			switch r := s.median(j, t.over, t.of); {
			case !(r > 0) || math.IsInf(r, 0): // one of the two did not run
				return ""
			case r < 0.995:
				return fmt.Sprintf("**%.2f**", r)
			default:
				return fmt.Sprintf("%.2f", r)
			}
		})
	}
	s.grid(out, "Our time for a step, in µs.", func(j job) string {
		if ns := s.median(j, kindOurs, ""); ns >= 1e5 {
			return fmt.Sprintf("%.0f", ns/1e3)
		} else if ns > 0 {
			return fmt.Sprintf("%.3g", ns/1e3)
		}
		return ""
	})
}

// grid writes a table with a row for each call and a column for each size.
func (s *standing) grid(out io.Writer, caption string, cell func(job) string) {
	header, rows := "| |", ""
	for _, bytes := range sizes {
		header += " " + sizeName(bytes) + " |"
	}
	for _, j := range slices.CompactFunc(slices.Clone(s.jobs), func(a, b job) bool { return a.row() == b.row() }) {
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
