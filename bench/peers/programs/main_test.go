package main

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/bench/peers/harness"
)

func TestMain(m *testing.M) {
	beContestantIfAsked()
	m.Run()
}

// A race fails unless all its entrants give the same answers.
func TestEveryContestantRunsEveryProgram(t *testing.T) {
	s := harness.Settings{Ranks: 3, Rounds: 1, Cases: "class=S|rows=4096|width=128/weights=made", Out: t.TempDir()}
	var out, log strings.Builder
	if err := run(t.Context(), s, &out, &log); err != nil {
		t.Fatal(err)
	}
	samples, _ := os.ReadFile(filepath.Join(s.Out, "programs.txt"))
	names := []string{"lockstep", "waitgroups", "one-goroutine", "one-rank"}
	if _, err := exec.LookPath("gcc"); err == nil {
		names = append(names, "openmp")
	}
	for _, name := range names {
		if !strings.Contains(string(samples), "impl="+name+" 1 ") || !strings.Contains(out.String(), "transformer/width=128") {
			t.Fatalf("no %s in\n%s%s%s", name, &log, samples, &out)
		}
	}
}

func TestAnotherAnswerIsRefused(t *testing.T) {
	r, j := referee{answers: map[job][]float64{}}, transformerJob{}
	for _, printed := range []string{"5 2047 3.25", "5 2047 3.25001"} {
		if got, err := r.judge(j, printed); err != nil || got.Nanoseconds != 5 {
			t.Errorf("%s: got %v and %v", printed, got, err)
		}
	}
	for _, printed := range []string{"5 2046 3.25", "5 2047 3.26", "5 2047 NaN", "5 2047", "5", "killed"} {
		if _, err := r.judge(j, printed); err == nil {
			t.Errorf("%s was accepted", printed)
		}
	}
}

func TestTheMeshGivesTheKnownIntegralWithTheSameBitsOnAnyRanks(t *testing.T) {
	const integral = 0.0351442537 // by the Fourier series of the solution
	j, dir := meshJob{rows: 1009, steps: 150}, t.TempDir()
	if err := j.writeInput(dir); err != nil {
		t.Fatal(err)
	}
	var first []float64
	for _, n := range []int{1, 2, 3, 7} {
		got, err := j.ours(t.Context(), &entry{threads: n, inputs: dir})
		if first == nil {
			first = got
		}
		if err != nil || !slices.Equal(got, first) || math.Abs(got[0]/integral-1) > 0.01 {
			t.Errorf("%d ranks: got %v and %v, and on one %v", n, got, err, first)
		}
	}
}
