package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/bench/peers/harness"
)

// This file looks for cliffs: sizes at which one more element makes a call much slower. In its
// heats, ours has that element, and the rival is the same call without it.
const shorter = "shorter"

// steepest returns the most by which one more element may multiply a case's time.
func steepest(j job) float64 {
	if j.number("bytes") < 128 {
		return 1.7
	}
	return 1.3
}

// cliffMix returns the plain cases of 1 to 16 elements, and those that end at or start from a power of
// two or a threshold of the tuning table. Sizes that m gives take their place.
func (f *field) cliffMix(m mix) mix {
	// Uneven blocks would lie beside the thresholds, and a long window takes long.
	given := map[string][]string{"counts": {"even"}, "window": {"4"}, "type": {"float64"}}
	maps.Copy(given, m.given)
	if m.given = given; m.bytes != nil {
		return m
	}
	edges := thresholds(f.Team)
	for bytes := 128; bytes <= mostBytes; bytes *= 2 {
		edges = append(edges, bytes)
	}
	for _, name := range given["type"] {
		size := elementOf(job("type=" + name)).size
		for n := 1; n <= 16; n++ {
			m.bytes = append(m.bytes, n*size)
		}
		for _, bytes := range edges {
			if size < bytes && bytes <= mostBytes {
				m.bytes = append(m.bytes, bytes-1, bytes) // which are rounded down to elements
			}
		}
	}
	slices.Sort(m.bytes)
	m.bytes = slices.Compact(m.bytes)
	return m
}

// longer returns the next longer case. A halo's face grows by a whole row.
func (f *field) longer(j job) job {
	s := f.of(j)
	for n := s.n + 1; ; n++ {
		if next := s.resized(n * s.element.size); next.n > s.n {
			return next.job
		}
	}
}

func (f *field) cliffs() contest {
	ours := f.Contestants[0]
	timing := func(name string, j job) contestant {
		return contestant{Name: name, Kind: name, Run: func(_ job, count int) (harness.Result, error) {
			r, err := ours.Run(j, count)
			return harness.Result{Nanoseconds: r.Nanoseconds}, err // the checksums of two lengths differ
		}}
	}
	return contest{
		name: "cliffs", report: writeCliffs, plot: func(*standing, string) error { return nil },
		loses: func(s *standing, j job) bool { return s.SpeedUp(j, shorter) < 1/steepest(j) },
		prepare: func(h *heat) error {
			longer := f.longer(h.Job)
			h.Entrants = []contestant{timing(harness.Ours, longer), timing(shorter, h.Job)}
			return f.check(&heat{Job: longer, Entrants: []contestant{ours}})
		},
	}
}

func writeCliffs(out io.Writer, all []*standing, top int) {
	list := scores(shorter, all...)
	slices.SortStableFunc(list, func(a, b score) int {
		return cmp.Or(harness.Bit(b.isCliff())-harness.Bit(a.isCliff()), cmp.Compare(a.ratio*steepest(a.job), b.ratio*steepest(b.job)))
	})
	for _, at := range all {
		cliffs := where(list, func(s score) bool { return s.standing == at && s.isCliff() })
		fmt.Fprintf(out, "%sOne more element is over its limit, and repeatedly, in %d of %d cases.\n", at.Heading(), len(cliffs), len(at.Jobs))
	}
	var lines [][]string
	for _, s := range list[:min(top, len(list))] {
		lines = append(lines, []string{
			fmt.Sprintf("%.2f", 1/s.ratio), fmt.Sprint(steepest(s.job)), s.time(shorter), s.time(harness.Ours), s.Distance,
			fmt.Sprintf("%d of %d", s.roundsUnder(1/steepest(s.job)), len(s.Rounds[s.job])), s.String(),
		})
	}
	writeTable(out, listHeading("The worst first, by how far they are over their limit", len(lines), len(list)),
		[]string{"Times as long", "Limit", "µs", "With one more", "Cores", "Rounds over", "Case"}, lines)
}

func (s score) isCliff() bool { return s.under(1 / steepest(s.job)) }
