package main

import (
	"os"
	"testing"

	"github.com/lockstep/lockstep/examples/internal/clitest"
	"github.com/lockstep/lockstep/internal/elem/race"
)

var rankCounts = []string{"1", "2", "3", "4", "7", "16"}

func TestZetaIsNASAs(t *testing.T) {
	for _, n := range rankCounts {
		clitest.Verifies(t, run, "-ranks", n, "-profile")
	}
}

func TestZetaIsNASAsInClassA(t *testing.T) {
	if os.Getenv("LOCKSTEP_TEST_GIANT") == "" || testing.Short() || race.Enabled {
		t.Skip("runs only with LOCKSTEP_TEST_GIANT set, and without -short or -race")
	}
	for _, n := range rankCounts {
		clitest.Verifies(t, run, "-ranks", n, "-class", "A")
	}
}

func TestBadFlags(t *testing.T) {
	clitest.Refuses(t, run, map[string]string{"-class Q": `"Q"`, "-ranks -2": "-2", "-ranks 99999999": "99999999", "-fast": "-fast", "A": `"A"`})
}
