package harness

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/bench/peers/stats"
)

// A Standing is the rounds at one distance, by job.
type Standing[J Job] struct {
	Distance string
	Jobs     []J
	Rounds   map[J][]Round
	barriers []float64
}

// Standings sorts the heats' rounds by their distance.
func Standings[J Job](heats []*Heat[J]) (all []*Standing[J]) {
	for _, h := range heats {
		for _, r := range h.Rounds {
			i := slices.IndexFunc(all, func(s *Standing[J]) bool { return s.Distance == r.Distance() })
			if i < 0 {
				i, all = len(all), append(all, &Standing[J]{Distance: r.Distance(), Rounds: map[J][]Round{}})
			}
			s := all[i]
			if s.Rounds[h.Job] == nil {
				s.Jobs = append(s.Jobs, h.Job)
			}
			s.Rounds[h.Job], s.barriers = append(s.Rounds[h.Job], r), append(s.barriers, r.Barrier)
		}
	}
	return all
}

// Pooled returns the rounds of all these standings as one. Each round was still timed at one distance.
func Pooled[J Job](all []*Standing[J]) *Standing[J] {
	pool := &Standing[J]{Rounds: map[J][]Round{}}
	var distances []string
	for _, s := range all {
		for _, j := range s.Jobs {
			if pool.Rounds[j] == nil {
				pool.Jobs = append(pool.Jobs, j)
			}
			pool.Rounds[j] = append(pool.Rounds[j], s.Rounds[j]...)
		}
		distances, pool.barriers = append(distances, s.Distance), append(pool.barriers, s.barriers...)
	}
	pool.Distance = strings.Join(distances, " or ")
	return pool
}

// Heading is the standing's, in Markdown.
func (s *Standing[J]) Heading() string {
	return fmt.Sprintf("\n### Cores %s: a bare barrier takes %.0f ns\n\n", s.Distance, stats.Median(s.barriers))
}

// Median returns the median over j's rounds of who's time, divided by that of
// over if that is not "". It returns 0 if who did not run.
func (s *Standing[J]) Median(j J, who, over string) float64 {
	var values []float64
	for _, r := range s.Rounds[j] {
		if v := r.Times[who]; over == "" {
			values = append(values, v)
		} else {
			values = append(values, v/r.Times[over])
		}
	}
	if values == nil {
		return 0
	}
	return stats.Median(values)
}

// SpeedUp is ours on j, over a contestant or over the best of a kind.
func (s *Standing[J]) SpeedUp(j J, over string) float64 { return s.Median(j, over, Ours) }
