package main

import (
	"context"
	"errors"
	"image/png"
	"io"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/lockstep/lockstep/examples/internal/clitest"
)

func TestTheBitsAreTheSameOnAnyRanks(t *testing.T) {
	t.Chdir(t.TempDir())
	seen := map[string]bool{}
	for n := 1; n <= 12; n++ {
		out := clitest.Verifies(t, run, "-n", "37", "-steps", "50", "-ranks", strconv.Itoa(n))
		seen[regexp.MustCompile(`bits +\w+`).FindString(out)] = true
	}
	if len(seen) != 1 || seen[""] {
		t.Errorf("got %v", seen)
	}
	f, err := os.Open("heat.png")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if img, err := png.Decode(f); err != nil || img.Bounds().Dx() != 37 {
		t.Errorf("the picture: %v", err)
	}
}

func TestAnInterruptLeavesTheOldPicture(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("heat.png", []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	err := run(ctx, []string{"-n", "20", "-steps", "2000000000"}, io.Discard)
	files, _ := os.ReadDir(".")
	if old, _ := os.ReadFile("heat.png"); !errors.Is(err, context.DeadlineExceeded) || string(old) != "old" || len(files) != 1 {
		t.Errorf("got %v, and left %v", err, files)
	}
}

func TestBadFlags(t *testing.T) {
	clitest.Refuses(t, run, map[string]string{
		"-n 0": "-n 0", "-steps -1": "-steps -1", "-n 3 -ranks 7": "7×1", "-o no/such/dir.png": "no/such/dir.png", "-o .": "not a file",
	})
}

func TestTheBitsAreTheSameInSeveralProcesses(t *testing.T) {
	clitest.UnderMPIs(t, func(t *testing.T, launch clitest.Launcher) {
		args := []string{"-n", "101", "-steps", "30", "-ranks", "8"}
		clitest.SameLine(t, "bits", launch(args...), clitest.Verifies(t, run, args...))
	})
}
