package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/lockstep/lockstep/bench/peers/stats"
)

// A group is the races that are summed up together.
type group struct {
	name, about string
	races       []race
	warmUp      time.Duration // for entrants that have slept, since threads then run slower for a while
}

// A race is one case. Its operands are made only when it is run.
type race struct {
	name     string
	elements int
	prepare  func() (lineUp, error) // which fails if a rival's answer is not ours
}

// A lineUp is a race's entrants, of which ours is the first, and a remark to print beside their times.
type lineUp struct {
	entrants []entrant
	remark   string
}

// An entrant returns the time of the fastest of so many passes, of count calls each.
// Of the entrants that share a name, the fastest counts.
type entrant struct {
	name string
	time func(count, passes int) (time.Duration, error)
}

// The names of the entrants that several groups have.
const (
	ours      = "lockstep"
	plainLoop = "a plain loop"
	peers     = "the better of gonum and vek"
)

// fastest takes the best pass, since the first warms the caches and the host may interrupt any.
func fastest(count, passes int, calls func(count int)) time.Duration {
	best := time.Duration(math.MaxInt64)
	for range passes {
		start := time.Now()
		calls(count)
		best = min(best, time.Since(start))
	}
	return best
}

// looping is an entrant that has its own loop around its calls.
func looping(name string, calls func(count int)) entrant {
	return entrant{name, func(count, passes int) (time.Duration, error) { return fastest(count, passes, calls), nil }}
}

// calling is an entrant that makes one call at a time.
func calling(name string, call func()) entrant {
	return looping(name, func(count int) {
		for range count {
			call()
		}
	})
}

// agreeing lines entrants up, if one call of each makes the same of dst.
func agreeing[T comparable](dst []T, entrants ...entrant) (lineUp, error) {
	before := slices.Clone(dst)
	var want []T
	for _, e := range entrants {
		copy(dst, before)
		if _, err := e.time(1, 1); err != nil {
			return lineUp{}, err
		}
		if want == nil {
			want = slices.Clone(dst)
		}
		for i := range dst {
			if dst[i] != want[i] {
				return lineUp{}, fmt.Errorf("element %d is %v from %s, and %v from us", i, dst[i], e.name, want[i])
			}
		}
	}
	return lineUp{entrants: entrants}, nil
}

// draw returns n values, which are the same in every process.
func draw[T any](n int, seed uint64, value func(*rand.Rand) T) []T {
	x, random := make([]T, n), rand.New(rand.NewPCG(seed, 0))
	for i := range x {
		x[i] = value(random)
	}
	return x
}

type float interface{ float32 | float64 }

// small is a whole number of one digit. Sums of their products are exact in any order, so answers compare equal.
func small[T float](r *rand.Rand) T { return T(r.IntN(19) - 9) }

// sign is 1 or -1, whose products neither overflow nor vanish.
func sign[T float](r *rand.Rand) T { return T(2*r.IntN(2) - 1) }

// A result is the medians of one race.
type result struct {
	race
	remark      string
	nanoseconds float64            // ours
	rivals      []string           // in the order of the line-up
	speedUp     map[string]float64 // by rival
}

func (r race) measure(rounds int, warmUp time.Duration) (result, error) {
	l, err := r.prepare()
	if err != nil {
		return result{}, err
	}
	runtime.GC() // now, and not during a timing
	timers := make([]timer, len(l.entrants))
	for i, e := range l.entrants {
		timers[i] = timer{entrant: e}
		timers[i].calibrate(warmUp)
	}
	res := result{race: r, remark: l.remark, speedUp: map[string]float64{}}
	for _, e := range l.entrants[1:] {
		res.rivals = appendNew(res.rivals, e.name)
	}
	var ourTimes []float64
	ratios := map[string][]float64{}
	for range rounds {
		times := stats.Round(len(timers), func(i int) float64 { return timers[i].nanoseconds() })
		ourTimes = append(ourTimes, times[0])
		for _, rival := range res.rivals {
			best := math.Inf(1)
			for i, t := range timers {
				if t.err != nil {
					return result{}, fmt.Errorf("%s: %w", t.name, t.err)
				}
				if t.name == rival {
					best = min(best, times[i])
				}
			}
			ratios[rival] = append(ratios[rival], best/times[0])
		}
	}
	res.nanoseconds = stats.Median(ourTimes)
	for rival, all := range ratios {
		res.speedUp[rival] = stats.Median(all)
	}
	return res, nil
}

func appendNew(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(names, name)
}

// A timer is an entrant, the size of its samples, and its first failure.
type timer struct {
	entrant
	count, passes int
	err           error
}

// passLength is long beside a reading of the clock or a call into C, and short beside the host's interruptions.
const passLength = 300 * time.Microsecond

// calibrate chooses samples of about three passes after the warm-up, and of two passes at least.
func (t *timer) calibrate(warmUp time.Duration) {
	t.count, t.passes = 1, 2
	call := t.nanoseconds()
	for t.err == nil && call*float64(t.count) < float64(passLength/16) {
		t.count *= 8
		call = t.nanoseconds()
	}
	t.count = max(1, int(float64(passLength)/call))
	t.passes = max(2, int(math.Round(float64(warmUp+3*passLength)/(call*float64(t.count)))))
}

// nanoseconds times one sample, and returns the time of a call.
func (t *timer) nanoseconds() float64 {
	var elapsed time.Duration
	if t.err == nil {
		elapsed, t.err = t.time(t.count, t.passes)
	}
	return float64(elapsed) / float64(t.count)
}
