package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/lockstep/lockstep/bench/peers/stats"
)

// A round is one timing of each contestant on one job.
type round struct {
	job
	barrier float64            // ns for a bare barrier just before and after, or 0 if unknown
	times   map[string]float64 // ns a step, by the contestant's name, and the best of each kind
}

// nearBelow divides the two distances: a bare barrier takes about 60 ns inside
// one of AMD's L3s, and over 200 between two.
const nearBelow = 110

func (r round) distance() string {
	switch {
	case r.barrier == 0:
		return "unknown"
	case r.barrier < nearBelow:
		return "near"
	}
	return "far"
}

// race times everyone on one job, and writes each sample in Go's benchmark format.
func (f *field) race(j job, rounds int, sample time.Duration, out io.Writer) ([]round, error) {
	entrants := slices.DeleteFunc(slices.Clone(f.contestants), func(c contestant) bool { return !c.can(j) })
	counts, err := calibrate(entrants, j, sample)
	if err != nil {
		return nil, err
	}
	var all []round
	for range rounds {
		r := round{j, f.distance() / 2, map[string]float64{}}
		times := stats.Round(len(entrants), func(i int) float64 {
			time.Sleep(time.Millisecond) // until the last contestant has stopped spinning
			got, failed := entrants[i].run(j, counts[i])
			err = cmp.Or(err, failed)
			return got.nanoseconds / float64(counts[i])
		})
		if r.barrier += f.distance() / 2; err != nil {
			return nil, err
		}
		for i, c := range entrants {
			r.times[c.name], r.times[c.kind] = times[i], min(times[i], cmp.Or(r.times[c.kind], times[i]))
			fmt.Fprintf(out, "BenchmarkCompare/%v/ranks=%d/distance=%s/impl=%s %d %.1f ns/op %.0f barrier-ns\n",
				j, f.ranks, r.distance(), c.name, counts[i], times[i], r.barrier)
		}
		all = append(all, r)
	}
	return all, nil
}

// calibrate checks that all entrants compute the same, and returns how many steps
// each needs to fill a sample.
func calibrate(entrants []contestant, j job, sample time.Duration) (counts []int, err error) {
	const least = 4
	var want float64
	for i, c := range entrants {
		r, err := c.run(j, least)
		if i == 0 {
			want = r.checksum
		} else if err == nil && r.checksum != want {
			err = fmt.Errorf("its checksum is %v, and ours %v", r.checksum, want)
		}
		count := least
		if j.call == overlap { // its time is only a small part of what a step takes
			r.nanoseconds, count = float64(sample), int(sample/(2*time.Microsecond))
		}
		for ; err == nil && r.nanoseconds < float64(sample)/10; r, err = c.run(j, count) {
			count *= 8
		}
		if err != nil {
			return nil, fmt.Errorf("%s, %v: %w", c.name, j, err)
		}
		counts = append(counts, max(least, int(float64(count)*float64(sample)/r.nanoseconds)&^1))
	}
	return counts, nil
}

func (f *field) distance() float64 {
	const count = 5000
	if f.bare == nil {
		return 0
	}
	time.Sleep(time.Millisecond)
	r, _ := f.bare.run(job{call: barrier, bytes: 8, still: true}, count, 0) // a failure leaves it unknown
	return r.nanoseconds / count
}
