package schedule

import (
	"testing"

	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/topo"
)

func TestPlansAreSharedOnlyByGridsThatLieAlike(t *testing.T) {
	var plans Plans
	row, _ := tuning.Current()
	get := func(dims []int, periodic []bool, l3s ...int) *Plan {
		grid, _ := topo.NewCart(dims, periodic)
		var cpus []topo.CPU
		for _, l3 := range l3s {
			cpus = append(cpus, topo.CPU{L3: l3})
		}
		return plans.Get(grid, cpus, 2, row)
	}
	first := get([]int{4}, nil, 0, 0, 1, 1)
	for name, other := range map[string]*Plan{
		"other boundaries": get([]int{4}, nil, 0, 1, 1, 2),
		"no CPUs":          get([]int{4}, nil),
		"other dimensions": get([]int{2, 2}, nil, 0, 0, 1, 1),
		"a ring":           get([]int{4}, []bool{true}, 0, 0, 1, 1),
	} {
		if other == first {
			t.Errorf("a grid with %s shares the plan", name)
		}
	}
	if get([]int{4}, nil, 2, 2, 3, 3) != first {
		t.Error("a grid that lies alike in other L3s has a plan of its own")
	}
}
