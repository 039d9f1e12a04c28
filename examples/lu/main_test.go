package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/internal/clitest"
	"github.com/lockstep/lockstep/ranks"
)

func TestHPLsCheckPassesOnEveryGrid(t *testing.T) {
	for _, grid := range [][2]int{{1, 1}, {1, 2}, {2, 2}, {2, 3}, {3, 1}} {
		for _, size := range [][2]int{{1, 1}, {5, 8}, {64, 16}, {101, 7}, {300, 32}} {
			clitest.Verifies(t, run, strings.Fields(fmt.Sprintf("-p %d -q %d -n %d -block %d", grid[0], grid[1], size[0], size[1]))...)
		}
	}
}

func TestTheCheckCanFail(t *testing.T) {
	if err := ranks.Run(t.Context(), 1, func(c *ranks.Comm) error {
		s := &system{n: 9, grid: c}
		if r := s.residual(make([]float64, 9)); r < 16 {
			t.Errorf("x = 0 has residual %v", r)
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestBadFlags(t *testing.T) {
	clitest.Refuses(t, run, map[string]string{"-p 0": "-p 0", "-p 999 -q 999": "998001", "-n -4": "-4", "-block 0": "-block 0", "-n 999999": "999999"})
}

func TestHPLsCheckPassesInSeveralProcesses(t *testing.T) {
	clitest.UnderMPIs(t, func(t *testing.T, launch clitest.Launcher) {
		args := strings.Fields("-p 2 -q 2 -n 150 -block 16")
		clitest.SameLine(t, "residual", launch(args...), clitest.Verifies(t, run, args...))
	})
}
