package main

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lockstep/lockstep/bench/peers/stats"
)

// A round is one timing of each contestant on one job, all at one distance.
type round struct {
	job
	reading
	times map[string]float64 // ns a step, by the contestant's name, and the best of each kind
}

// nearBelow divides near from far: a bare barrier takes about 60 ns inside
// one of AMD's L3s, and over 200 between two.
const nearBelow = 110

// A reading says how the host has placed two CPUs.
type reading struct {
	barrier  float64 // ns for a bare one, or 0 if unknown
	siblings bool    // they seem to be threads of one core
}

func (r reading) distance() string {
	switch {
	case r.barrier == 0:
		return "unknown"
	case r.siblings:
		return "siblings"
	case r.barrier < nearBelow:
		return "near"
	}
	return "far"
}

// A heat is the race of one job.
type heat struct {
	job
	ranks    int
	probe    func() reading
	wanted   string // the distance that is waited for, if any
	entrants []contestant
	paces    [][]float64          // by entrant: ns a step in each timing so far
	open     map[string][]float64 // by distance and entrant: the timings of a round that is not yet whole
	rounds   []round
}

func (f *field) newHeat(j job, sample time.Duration) (*heat, error) {
	entrants := slices.DeleteFunc(slices.Clone(f.contestants), func(c contestant) bool { return !c.can(j) })
	paces, err := calibrate(entrants, j, sample)
	return &heat{job: j, ranks: f.ranks, probe: f.probe, entrants: entrants, paces: paces, open: map[string][]float64{}}, err
}

// pass times each entrant once, in shuffled order, and writes the samples in Go's
// benchmark format. A host may move the cores at any moment, so a timing counts
// only if they were at one distance before and after it.
func (h *heat) pass(sample time.Duration, out io.Writer) error {
	before := h.probe()
	for _, i := range rand.Perm(len(h.entrants)) {
		before = h.awaitDistance(before)
		count := h.stepsIn(sample, stats.Median(h.paces[i]))
		time.Sleep(time.Millisecond) // until the probe has stopped spinning
		got, err := h.entrants[i].run(h.job, count)
		if err != nil {
			return fmt.Errorf("%s, %v: %w", h.entrants[i].name, h.job, err)
		}
		pace, after := got.nanoseconds/float64(count), h.probe()
		h.paces[i] = append(h.paces[i], pace)
		if before.distance() == after.distance() {
			fmt.Fprintf(out, "BenchmarkCompare/%v/ranks=%d/distance=%s/impl=%s %d %.1f ns/op %.0f barrier-ns\n",
				h.job, h.ranks, after.distance(), h.entrants[i].name, count, pace, after.barrier)
			h.enter(i, pace, after)
		}
		before = after
	}
	return nil
}

// awaitDistance probes until the cores are at the wanted distance, or for about a second.
// A host tends to place them anew when they wake, as they do for each probe.
func (h *heat) awaitDistance(at reading) reading {
	const mostProbes = 400
	for i := 0; i < mostProbes && h.wanted != "" && at.distance() != h.wanted; i++ {
		at = h.probe()
	}
	return at
}

// enter adds a timing to the open round at its distance, and closes that if it is whole.
func (h *heat) enter(entrant int, pace float64, at reading) {
	distance := at.distance()
	if h.open[distance] == nil {
		h.open[distance] = make([]float64, len(h.entrants))
	}
	paces := h.open[distance]
	paces[entrant] = pace
	if slices.Contains(paces, 0) {
		return
	}
	r := round{h.job, at, map[string]float64{}}
	for i, c := range h.entrants {
		r.times[c.name], r.times[c.kind] = paces[i], min(paces[i], cmp.Or(r.times[c.kind], paces[i]))
	}
	if tuned, bare := r.times[kindTuned], r.times[kindBare]; 0 < bare && bare < tuned { // they have the plain ways too
		r.times[kindTuned] = bare
	}
	h.rounds = append(h.rounds, r)
	delete(h.open, distance)
}

const leastSteps = 4

// stepsIn returns how many steps fill a sample. It is even, so that two roots take equal turns.
func (j job) stepsIn(sample time.Duration, pace float64) int {
	if j.call == overlap { // its time is only a small part of what a step takes
		pace = float64(2 * time.Microsecond)
	}
	return max(leastSteps, int(float64(sample)/pace)&^1)
}

// calibrate checks that all entrants compute the same, and returns a first pace for each.
func calibrate(entrants []contestant, j job, sample time.Duration) (paces [][]float64, err error) {
	var want float64
	for i, c := range entrants {
		r, err := c.run(j, leastSteps)
		if i == 0 {
			want = r.checksum
		} else if err == nil && r.checksum != want {
			err = fmt.Errorf("its checksum is %v, and ours %v", r.checksum, want)
		}
		count := leastSteps
		for ; err == nil && j.call != overlap && r.nanoseconds < float64(sample)/10; r, err = c.run(j, count) {
			count *= 8
		}
		if err != nil {
			return nil, fmt.Errorf("%s, %v: %w", c.name, j, err)
		}
		paces = append(paces, []float64{r.nanoseconds / float64(count)})
	}
	return paces, nil
}

func (f *field) probe() reading {
	if f.bare == nil {
		return reading{}
	}
	pace := func(j job, count int) float64 {
		r, _ := f.bare.run(j, count, 0) // a failure leaves it unknown
		return r.nanoseconds / float64(count)
	}
	time.Sleep(time.Millisecond) // until the last contestant has stopped spinning
	barrier := pace(job{call: barrier, bytes: 8, still: true}, 2000)
	// On Zen 4, fresh data takes 2.4 times as long as still data between siblings, and over 3.3 times between cores.
	fresh, still := pace(job{call: sendrecv, bytes: 8 << 10}, 80), pace(job{call: sendrecv, bytes: 8 << 10, still: true}, 80)
	return reading{barrier, barrier < nearBelow && fresh < 2.8*still}
}
