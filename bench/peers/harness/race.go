package harness

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/bench/peers/stats"
)

// A Round is one timing of each contestant on one job, all at one distance.
type Round struct {
	Reading
	Times map[string]float64 // ns a step, by the contestant's name, and the best of each kind
}

// A Heat is the race of one job.
type Heat[J Job] struct {
	Job      J
	Entrants []Contestant[J]
	Rounds   []Round
	// Step, if not 0, is about how long a step takes, where the time that is reported is only a part of that.
	Step time.Duration
	// Before each timing, the cores are probed up to Patience times until they are at the Wanted distance, if any.
	Wanted   string
	Patience int
	// Shunned is a distance at which timings do not count, if any.
	Shunned string

	ranks  int
	whole  bool
	sample time.Duration
	probe  func() Reading
	paces  [][]float64          // by entrant: ns a step in each timing so far
	open   map[string][]float64 // by distance and entrant: the timings of a round that is not yet whole
}

// NewHeat enters everyone who can run j. The heat is to be calibrated before it is raced.
func (f *Field[J]) NewHeat(j J, s *Settings) *Heat[J] {
	const probesInASecond = 400
	entrants := slices.DeleteFunc(slices.Clone(f.Contestants), func(c Contestant[J]) bool { return c.Can != nil && !c.Can(j) })
	return &Heat[J]{
		Job: j, Entrants: entrants, Wanted: s.Distance, Patience: probesInASecond,
		ranks: f.Ranks, sample: s.Sample, probe: f.probe, open: map[string][]float64{},
	}
}

// NewWholeHeat is NewHeat for a whole program. Each timing is one step, so there is nothing to
// calibrate, and the entrants must check their own answers.
func (f *Field[J]) NewWholeHeat(j J, s *Settings) *Heat[J] {
	h := f.NewHeat(j, s)
	h.whole, h.paces = true, make([][]float64, len(h.Entrants))
	return h
}

// LeastSteps is the fewest steps in a timing.
const LeastSteps = 4

// Calibrate checks that all entrants reach the same checksum, and finds a first pace for each.
func (h *Heat[J]) Calibrate() error {
	var want float64
	for i, c := range h.Entrants {
		r, err := c.Run(h.Job, LeastSteps)
		if i == 0 {
			want = r.Checksum
		} else if err == nil && r.Checksum != want {
			err = fmt.Errorf("its checksum is %v, and ours %v", r.Checksum, want)
		}
		count := LeastSteps
		for ; err == nil && h.Step == 0 && r.Nanoseconds < float64(h.sample)/10; r, err = c.Run(h.Job, count) {
			count *= 8
		}
		if err != nil {
			return fmt.Errorf("%s, %v: %w", c.Name, h.Job, err)
		}
		h.paces = append(h.paces, []float64{r.Nanoseconds / float64(count)})
	}
	return nil
}

// Samples is a file of every timing, in Go's benchmark format.
type Samples struct {
	io.WriteCloser
	benchmark string
}

// CreateSamples starts such a file, and makes its directory.
func CreateSamples(path, benchmark string) (Samples, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return Samples{}, err
	}
	file, err := os.Create(path)
	if err == nil {
		_, err = fmt.Fprintf(file, "goos: %s\ngoarch: %s\ncpu: %s\n", runtime.GOOS, runtime.GOARCH, cpuid.CPU.BrandName)
	}
	return Samples{file, benchmark}, err
}

// Race makes its passes over all the heats, so that a noisy minute spoils one round of each, and not all of one.
func Race[J Job](heats []*Heat[J], passes int, samples Samples, log io.Writer) error {
	// A few more passes are for the heats that the host has so far left without a round.
	for pass := range passes + 10 {
		if pass < passes {
			fmt.Fprintf(log, "pass %d of %d over %d cases\n", pass+1, passes, len(heats))
		}
		for _, h := range heats {
			if pass >= passes && len(h.Rounds) > 0 {
				continue
			}
			if err := h.pass(samples); err != nil {
				return err
			}
		}
	}
	return nil
}

// pass times each entrant once, in shuffled order. A host may move the cores at any
// moment, so a timing counts only if they were at one distance before and after it.
func (h *Heat[J]) pass(samples Samples) error {
	before := h.probe()
	for _, i := range rand.Perm(len(h.Entrants)) {
		before = h.awaitDistance(before)
		count := 1
		if !h.whole {
			count = h.stepsInASample(stats.Median(h.paces[i]))
		}
		time.Sleep(time.Millisecond) // until the probe has stopped spinning
		got, err := h.Entrants[i].Run(h.Job, count)
		if err != nil {
			return fmt.Errorf("%s, %v: %w", h.Entrants[i].Name, h.Job, err)
		}
		pace, after := got.Nanoseconds/float64(count), h.probe()
		h.paces[i] = append(h.paces[i], pace)
		if before.Distance() == after.Distance() && after.Distance() != h.Shunned {
			fmt.Fprintf(samples, "Benchmark%s/%v/ranks=%d/distance=%s/impl=%s %d %.1f ns/op %.0f barrier-ns\n",
				samples.benchmark, h.Job, h.ranks, after.Distance(), h.Entrants[i].Name, count, pace, after.Barrier)
			h.enter(i, pace, after)
		}
		before = after
	}
	return nil
}

// awaitDistance probes until the cores are at the wanted distance, and not at the shunned one.
// A host tends to place them anew when they wake, as they do for each probe.
func (h *Heat[J]) awaitDistance(at Reading) Reading {
	for i := 0; i < h.Patience && (h.Wanted != "" && at.Distance() != h.Wanted || at.Distance() == h.Shunned); i++ {
		at = h.probe()
	}
	return at
}

// enter adds a timing to the open round at its distance, and closes that if it is whole.
func (h *Heat[J]) enter(entrant int, pace float64, at Reading) {
	distance := at.Distance()
	if h.open[distance] == nil {
		h.open[distance] = make([]float64, len(h.Entrants))
	}
	paces := h.open[distance]
	paces[entrant] = pace
	if slices.Contains(paces, 0) {
		return
	}
	r := Round{at, map[string]float64{}}
	for i, c := range h.Entrants {
		r.Times[c.Name], r.Times[c.Kind] = paces[i], min(paces[i], cmp.Or(r.Times[c.Kind], paces[i]))
	}
	h.Rounds = append(h.Rounds, r)
	delete(h.open, distance)
}

// stepsInASample is even, so that two roots take equal turns.
func (h *Heat[J]) stepsInASample(pace float64) int {
	return max(LeastSteps, int(float64(h.sample)/cmp.Or(float64(h.Step), pace))&^1)
}
