package schedule

import (
	"reflect"
	"slices"
	"sync"
	"weak"

	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/topo"
)

// Plans lets a team's communicators share a plan if they lie alike on the machine, as a Dup and its
// parent do, or the rows of a grid. It keeps none from the collector.
type Plans struct {
	mu     sync.Mutex
	recent [8]weak.Pointer[Plan]
	made   int
}

// Get is NewPlan, for one row.
func (s *Plans) Get(grid topo.Cart, cpus []topo.CPU, perL3 int, row *tuning.Row) *Plan {
	gaps := gapsBetween(cpus, grid.Size())
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, recent := range s.recent {
		p := recent.Value()
		if p != nil && p.PerL3 == min(perL3, grid.Size()) && p.Tuning.Placed == (cpus != nil) && slices.Equal(p.gaps, gaps) && reflect.DeepEqual(&p.Grid, &grid) {
			return p
		}
	}
	p := NewPlan(grid, cpus, perL3, row)
	s.recent[s.made%len(s.recent)] = weak.Make(p)
	s.made++
	return p
}
