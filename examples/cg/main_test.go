package main

import (
	"testing"

	"github.com/lockstep/lockstep/examples/internal/clitest"
	"github.com/lockstep/lockstep/internal/race"
)

func TestZetaIsNASAs(t *testing.T) {
	for _, n := range []string{"1", "2", "3", "4", "7", "16"} {
		clitest.Verifies(t, run, "-ranks", n, "-profile")
		if !testing.Short() && !race.Enabled {
			clitest.Verifies(t, run, "-ranks", n, "-class", "A")
		}
	}
}

func TestBadFlags(t *testing.T) {
	clitest.Refuses(t, run, map[string]string{"-class Q": `"Q"`, "-ranks -2": "-2", "-ranks 99999999": "99999999", "-fast": "-fast", "A": `"A"`})
}
