package main

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/internal/clitest"
	"github.com/lockstep/lockstep/internal/elem/race"
)

func TestSumsAreNASAsAndTheSameOnAnyRanks(t *testing.T) {
	if testing.Short() || race.Enabled {
		t.Skip("slow")
	}
	sums := func(n string) string { return strings.Split(clitest.Verifies(t, run, "-ranks", n), "time")[0] }
	if two, seven := sums("2"), sums("7"); two != seven {
		t.Errorf("2 ranks gave\n%s7 gave\n%s", two, seven)
	}
}

func TestBadFlags(t *testing.T) {
	clitest.Refuses(t, run, map[string]string{"-class Q": `"Q"`, "-ranks -2": "-2", "-ranks many": `"many"`})
}

func TestTheSumsAreTheSameInSeveralProcesses(t *testing.T) {
	clitest.UnderMPIs(t, func(t *testing.T, launch clitest.Launcher) {
		clitest.SameLine(t, "sums", launch(), clitest.Verifies(t, run))
	})
}
