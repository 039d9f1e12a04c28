package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/internal/clitest"
)

func TestTheTreesAreRightOnAnyRanks(t *testing.T) {
	for _, line := range []string{"-scale 11 -ranks 1", "-scale 11 -ranks 2", "-scale 10 -ranks 7", "-scale 9 -ranks 41", "-scale 1 -ranks 5"} {
		clitest.Verifies(t, run, strings.Fields(line)...)
	}
}

func TestTheCheckRefusesWrongTrees(t *testing.T) {
	// A square 0 1 3 2 with the diagonal 1 2, and 4 apart.
	square := reference{[][]int32{{1, 2}, {0, 2, 3}, {0, 1, 3}, {1, 2}, nil}, []int{0, 1, 1, 2, unreached}}
	for _, c := range []struct {
		parents []int32
		want    bool
	}{
		{[]int32{0, 0, 0, 1, unreached}, true},
		{[]int32{0, 0, 0, 2, unreached}, true},
		{[]int32{0, 0, 1, 2, unreached}, false},
		{[]int32{0, 0, 0, 0, unreached}, false},
		{[]int32{0, 0, 0, unreached, unreached}, false},
		{[]int32{0, 0, 0, 1, 3}, false},
		{[]int32{1, 0, 0, 1, unreached}, false},
	} {
		if got := square.accepts(func(v int) int32 { return c.parents[v] }); got != c.want {
			t.Errorf("%v: accepted is %v", c.parents, got)
		}
	}
}

func TestTheGraphIsSkewed(t *testing.T) {
	const scale = 12
	var degrees []int
	for _, neighbours := range newReference(scale, 0).neighbours {
		degrees = append(degrees, len(neighbours))
	}
	// One vertex has all its bits 0, which each end of an edge draws with a chance of 0.76^12, or 3.7%.
	if most, ends := slices.Max(degrees), 2*edgeFactor<<scale; most < ends*3/100 || most > ends*45/1000 {
		t.Errorf("the busiest vertex has %d of %d ends", most, ends)
	}
}

func TestBadFlags(t *testing.T) {
	clitest.Refuses(t, run, map[string]string{"-scale 0": "-scale 0", "-scale 25": "25", "-ranks -2": "-2"})
}
