package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/examples/internal/clitest"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// answer runs a command line that must verify, and returns its iterations and bits.
func answer(t *testing.T, line string) string {
	t.Helper()
	out := clitest.Verifies(t, run, strings.Fields(line)...)
	found := regexp.MustCompile(`iterations \d+\nbits +\w+`).FindString(out)
	if found == "" {
		t.Fatalf("%s printed\n%s", line, out)
	}
	return found
}

func TestARunSaysHowToGoOnOrThatItWroteNoCheckpoint(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"-n 8 -exact -checkpoint state -stop 3": `go on with -n 8 -exact=true -restart "state"`,
		"-n 8 -checkpoint state -every 500":     "checkpoint none was due",
	} {
		var out strings.Builder
		if err := run(t.Context(), strings.Fields(line), &out); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("%s: got %v and\n%s", line, err, &out)
		}
	}
}

// stopped runs a command line that must stop early, and returns the checkpoint "state".
func stopped(t *testing.T, line string) []byte {
	t.Helper()
	var out strings.Builder
	err := run(t.Context(), strings.Fields(line+" -checkpoint state"), &out)
	if err != nil || !strings.Contains(out.String(), "stopped") || strings.Contains(out.String(), "verdict") {
		t.Fatalf("%s: %v\n%s", line, err, &out)
	}
	return readFile(t, "state")
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func writeFile(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyExactSumsGiveTheSameBitsOnAnyRanks(t *testing.T) {
	exact, rounded := map[string]bool{}, map[string]bool{}
	for _, n := range []int{1, 2, 3, 4, 7, 8, 12, 13, 27} {
		exact[answer(t, "-n 13 -exact -ranks "+strconv.Itoa(n))] = true
		rounded[answer(t, "-n 13 -ranks "+strconv.Itoa(n))] = true
	}
	if len(exact) != 1 || len(rounded) == 1 {
		t.Errorf("got %v with exact sums, and %v without", exact, rounded)
	}
}

func TestTheSmallestCubesAreSolved(t *testing.T) {
	for _, line := range []string{"-n 1 -ranks 1", "-n 2 -ranks 8", "-n 3 -ranks 8"} {
		answer(t, line)
	}
}

func TestItShowsItsProgressAndBothTimes(t *testing.T) {
	out := clitest.Verifies(t, run, "-n", "16", "-ranks", "2")
	for _, want := range []string{`overlapped iteration \d+, residual .*e-03`, `blocking +iteration \d+, residual .*e-07`, `s with overlap, .* s without`} {
		if !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("no %q in\n%s", want, out)
		}
	}
}

func TestARunCheckpointedOnEightRanksEndsOnThreeWithTheSameBits(t *testing.T) {
	t.Chdir(t.TempDir())
	want := answer(t, "-n 17 -exact -ranks 5")
	onEight := stopped(t, "-n 17 -exact -ranks 8 -stop 19")
	if got := answer(t, "-n 17 -exact -ranks 3 -restart state"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	stopped(t, "-n 17 -exact -ranks 2 -stop 7")
	if inTwoLegs := stopped(t, "-n 17 -exact -ranks 3 -restart state -every 5 -stop 19"); !bytes.Equal(inTwoLegs, onEight) {
		t.Error("the checkpoint depends on how it was reached")
	}
	if files, _ := os.ReadDir("."); len(files) != 1 {
		t.Errorf("it left %v", files)
	}
}

func TestAPeriodicCheckpointRestartsOnTheSameRanksWithTheSameBits(t *testing.T) {
	t.Chdir(t.TempDir())
	want := answer(t, "-n 12 -ranks 4 -checkpoint state -every 10")
	if got := answer(t, "-n 12 -ranks 4 -restart state"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// The first release wrote this checkpoint, on 4 ranks after iteration 3, and ended with these bits.
func TestAStoredCheckpointRestarts(t *testing.T) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		t.Skip("the checkpoint is little-endian")
	}
	const want = "iterations 15\nbits       8840f5ad2e5b48c1"
	for _, n := range []string{"1", "3", "8"} {
		if got := answer(t, "-n 5 -exact -restart testdata/n5-exact.checkpoint -ranks "+n); got != want {
			t.Errorf("on %s ranks: got %s, want %s", n, got, want)
		}
	}
}

func TestAWrongAnswerIsNotVerified(t *testing.T) {
	t.Chdir(t.TempDir())
	data := stopped(t, "-n 8 -ranks 2 -stop 5")
	binary.NativeEndian.PutUint64(data[vectorOffset(8, 0):], math.Float64bits(0.5)) // a cell of x
	writeFile(t, "state", data)
	var out strings.Builder
	if err := run(t.Context(), strings.Fields("-n 8 -ranks 2 -restart state"), &out); err == nil || !strings.Contains(out.String(), "FAILED") {
		t.Errorf("got %v after\n%s", err, &out)
	}
}

func TestASaveThatFailsLeavesTheOldCheckpoint(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "state", []byte("old"))
	grid, _ := topo.NewCart([]int{2, 1, 1}, nil)
	err := ranks.Run(t.Context(), 2, func(c *ranks.Comm) error {
		cube := newTile(c.Cart(grid), 4)
		s := cube.newSolver(cube.firstState(), false, true)
		if c.Rank() == 1 {
			s.z = nil // so the last of the six writes fails
		}
		return s.save("state")
	})
	files, _ := os.ReadDir(".")
	if !errors.Is(err, ranks.ErrArgument) || string(readFile(t, "state")) != "old" || len(files) != 1 {
		t.Errorf("got %v, and left %v", err, files)
	}
}

// An interrupter cancels a run when its residual has fallen a hundredfold.
type interrupter context.CancelFunc

func (cancel interrupter) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("e-03")) {
		cancel()
		time.Sleep(time.Second) // in a bubble, this lasts until the team has heard
	}
	return len(line), nil
}

func TestAnInterruptedRunCanBeRestarted(t *testing.T) {
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		err := run(ctx, strings.Fields("-n 20 -exact -ranks 4 -checkpoint state -every 3"), interrupter(cancel))
		if files, _ := os.ReadDir("."); !errors.Is(err, context.Canceled) || len(files) != 1 {
			t.Fatalf("got %v, and left %v", err, files)
		}
	})
	if got, want := answer(t, "-n 20 -exact -ranks 3 -restart state"), answer(t, "-n 20 -exact -ranks 1"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadCheckpoints(t *testing.T) {
	t.Chdir(t.TempDir())
	good := stopped(t, "-n 6 -ranks 2 -stop 3")
	damaged := slices.Clone(good)
	clear(damaged[vectorOffset(6, 0)-8:][:8])
	for name, data := range map[string][]byte{
		"empty": nil, "short": good[:len(good)-1], "long": append(slices.Clone(good), 0), "foreign": make([]byte, len(good)), "damaged": damaged,
	} {
		writeFile(t, name, data)
	}
	const flags = "-ranks 1 -n 6 -restart "
	clitest.Refuses(t, run, map[string]string{
		flags + "state -n 7": "written with -n 6", flags + "state -exact": "written with -exact=false",
		flags + "empty": "cut short", flags + "short": "cut short, at 10423 of 10424 bytes", flags + "long": "should have 10424",
		flags + "foreign": "not a checkpoint", flags + "damaged": "damaged: {", flags + "missing": "missing", flags + ".": "not a file",
		flags + "state -checkpoint state -stop 3": "-stop 3 is not after",
	})
}

func TestBadFlags(t *testing.T) {
	clitest.Refuses(t, run, map[string]string{
		"-n 0": "-n 0", "-n 257": "-n 257", "-every 0": "-every 0", "-stop -1": "-stop -1", "-stop 5": "needs -checkpoint",
		"-n 3 -ranks 7": "7×1×1", "-checkpoint no/such/state": "no/such/state", "-checkpoint .": "not a file",
	})
}

func TestARunInSeveralProcessesRestartsToTheSameBits(t *testing.T) {
	clitest.UnderMPIs(t, func(t *testing.T, launch clitest.Launcher) {
		launch(strings.Fields("-n 12 -exact -ranks 8 -checkpoint state -stop 5")...)
		restarted := launch(strings.Fields("-n 12 -exact -ranks 3 -restart state")...)
		clitest.SameLine(t, "bits", restarted, clitest.Verifies(t, run, "-n", "12", "-exact"))
	})
}
