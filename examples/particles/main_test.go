package main

import (
	"math"
	"regexp"
	"strconv"
	"testing"

	"github.com/lockstep/lockstep/examples/internal/clitest"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

func TestTheBitsAreTheSameOnAnyRanks(t *testing.T) {
	for _, side := range []string{"7", "18"} { // the first has fewer cells than some grids have ranks
		seen := map[string]bool{}
		for _, n := range []int{1, 2, 3, 4, 6, 7, 12} {
			out := clitest.Verifies(t, run, "-n", side, "-steps", "150", "-ranks", strconv.Itoa(n))
			seen[regexp.MustCompile(`bits .*\nenergy .*`).FindString(out)] = true
		}
		if len(seen) != 1 || seen[""] {
			t.Errorf("got %v", seen)
		}
	}
}

// onSixTiles returns the outcome of so many steps.
func onSixTiles(t *testing.T, f fluid, steps int) *outcome {
	team, err := ranks.NewTeam(6)
	if err != nil {
		t.Fatal(err)
	}
	defer team.Close()
	grid, _ := topo.NewCart([]int{3, 2}, nil)
	o, err := simulate(t.Context(), team, grid, f, steps)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestEnergyAndMomentumAreConservedAsParticlesCrossTiles(t *testing.T) {
	f := newFluid(16)
	o := onSixTiles(t, f, 1500)
	var gained vector
	turned := 0.0
	for _, p := range o.particles {
		for d, v := range f.start(p.id).velocity {
			gained[d] += p.velocity[d] - v
			turned += math.Abs(p.velocity[d]-v) / float64(len(o.particles))
		}
	}
	if drift := math.Abs(o.after - o.before); drift > 1e-3 || math.Hypot(gained[0], gained[1]) > 1e-9 {
		t.Errorf("the energy has changed by %g, and the momentum by %v", drift, gained)
	}
	if o.moved < 30 || turned < 1 {
		t.Errorf("only %d particles have changed tiles, and velocities by %g", o.moved, turned)
	}
}

// The oracle knows only the potential. It has no cells, and differentiates numerically.
func TestTheForcesAreThoseOfAllPairs(t *testing.T) {
	f := newFluid(16)
	all := onSixTiles(t, f, 200).particles
	potential := func(r float64) float64 { return 4 * (math.Pow(r, -12) - math.Pow(r, -6)) }
	slope := func(r float64) float64 { return (potential(r+1e-6) - potential(r-1e-6)) / 2e-6 }
	for _, p := range all {
		var want vector
		for _, q := range all {
			dx, dy := math.Remainder(p.position[0]-q.position[0], f.box), math.Remainder(p.position[1]-q.position[1], f.box)
			if r := math.Hypot(dx, dy); 0 < r && r < cutoff {
				push := (slope(cutoff) - slope(r)) / r
				want = vector{want[0] + push*dx, want[1] + push*dy}
			}
		}
		if math.Hypot(p.force[0]-want[0], p.force[1]-want[1]) > 1e-6 {
			t.Fatalf("particle %d feels %v, want %v", p.id, p.force, want)
		}
	}
}

func TestBadFlags(t *testing.T) {
	clitest.Refuses(t, run, map[string]string{"-n 6": "-n 6", "-steps -1": "-steps -1", "-ranks -2": "-2"})
}

func TestTheBitsAreTheSameInSeveralProcesses(t *testing.T) {
	clitest.UnderMPIs(t, func(t *testing.T, launch clitest.Launcher) {
		args := []string{"-n", "24", "-steps", "100", "-ranks", "7"}
		clitest.SameLine(t, "bits", launch(args...), clitest.Verifies(t, run, args...))
	})
}
