package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/bench/peers/harness"
)

// A contest is what a race is about: the rivals, or the cliffs.
type contest struct {
	name string // of its files
	// prepare checks the results of a heat's entrants, and may change who they are.
	prepare func(*heat) error
	// loses says whether we lose a case at one distance.
	loses  func(*standing, job) bool
	report func(out io.Writer, all []*standing, top int)
	plot   func(one *standing, path string) error
}

func (f *field) race(s *settings, jobs []job, c contest, out, log io.Writer) error {
	samples, err := harness.CreateSamples(filepath.Join(s.Out, c.name+".txt"), "Wide")
	if err != nil {
		return err
	}
	defer samples.Close()
	if len(jobs) < 30 { // too quick to need a sign of progress
		log = io.Discard
	}
	var heats []*heat
	for _, j := range jobs {
		h := f.NewHeat(j, &s.Settings)
		if h.Shunned = harness.Siblings; h.Wanted == "" {
			h.Patience = 4 // a longer wait would not fit into two minutes
		}
		if err := c.prepare(h); err != nil {
			return err
		}
		if err := h.Calibrate(); err != nil {
			return err
		}
		heats = append(heats, h)
	}
	// A host keeps the cores at one distance for a while, and the cases that fall into that while should be a fair sample.
	rand.Shuffle(len(heats), func(a, b int) { heats[a], heats[b] = heats[b], heats[a] })
	if err := harness.Race(heats, s.Rounds, samples, log); err != nil {
		return err
	}
	if err := timeAgain(losers(heats, c.loses), samples, log); err != nil {
		return err
	}
	return f.report(s, heats, c, out)
}

// report prints the top of a contest's table, and writes all of it and the plots.
func (f *field) report(s *settings, heats []*heat, c contest, out io.Writer) error {
	var table strings.Builder
	path := filepath.Join(s.Out, c.name)
	all, heading := harness.Standings(heats), fmt.Sprintf("%s Seed %d.\n", f.Heading(), s.seed)
	if f.omitted != nil {
		heading += "Left out: " + strings.Join(f.omitted, ", ") + ".\n"
	}
	for _, line := range f.wrong {
		heading += line + "\n"
	}
	for _, h := range heats {
		if len(h.Rounds) == 0 {
			heading += fmt.Sprintf("The cores never stayed at one distance for %v.\n", h.Job)
		}
	}
	c.report(&table, all, len(heats)*len(all))
	fmt.Fprint(out, heading)
	c.report(out, all, s.top)
	fmt.Fprintf(out, "\nThe whole table, the samples and any plots are in %s*.\n", path)
	stale, _ := filepath.Glob(path + "-*.svg") // of a distance that only an earlier run had
	for _, file := range stale {
		_ = os.Remove(file)
	}
	for _, one := range all {
		if err := c.plot(one, path+"-"+one.Distance+".svg"); err != nil {
			return err
		}
	}
	return os.WriteFile(path+".md", []byte(heading+table.String()), 0o666)
}

// losers returns the heats that we lose at some distance. Each will wait briefly for that distance to come back.
func losers(heats []*heat, loses func(*standing, job) bool) (lost []*heat) {
	all := harness.Standings(heats)
	for _, h := range heats {
		var at *standing
		for _, s := range all { // the one with the fewest rounds is the least sure
			if n := len(s.Rounds[h.Job]); n > 0 && loses(s, h.Job) && (at == nil || n < len(at.Rounds[h.Job])) {
				at = s
			}
		}
		if at == nil {
			continue
		}
		if lost = append(lost, h); h.Wanted == "" {
			h.Wanted = at.Distance
		}
	}
	return lost
}

// timeAgain adds rounds to the losers, but only at distances where they have some. At
// any other, the mean would be of losers alone.
func timeAgain(losers []*heat, samples harness.Samples, log io.Writer) error {
	const moreRounds = 3
	if len(losers) == 0 {
		return nil
	}
	before := harness.Standings(losers)
	fmt.Fprintln(log, "timing the losers again")
	err := harness.Race(losers, moreRounds, samples, log)
	for _, h := range losers {
		h.Rounds = slices.DeleteFunc(h.Rounds, func(r harness.Round) bool {
			return !slices.ContainsFunc(before, func(s *standing) bool { return s.Distance == r.Distance() && s.Rounds[h.Job] != nil })
		})
	}
	return err
}
