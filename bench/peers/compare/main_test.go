package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestARaceWithoutMPIWritesItsResults(t *testing.T) {
	s := settings{ranks: 2, rounds: 1, sample: time.Millisecond, cases: `call=(Allreduce|Bcast|Halo|PingPong)/bytes=(8|8192)$`, out: t.TempDir()}
	var out strings.Builder
	if err := run(t.Context(), s, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	samples, _ := os.ReadFile(filepath.Join(s.out, "bench.txt"))
	if strings.Count(string(samples), "/impl=lockstep ") != 8 || !strings.Contains(out.String(), "| goroutines and channels |") {
		t.Errorf("got\n%s\n%s", samples, &out)
	}
}

// A race fails unless all its entrants reach the same checksum.
func TestReadingInPlaceAndOpenMPComputeTheSame(t *testing.T) {
	s := settings{ranks: 3, rounds: 1, sample: time.Millisecond, out: t.TempDir(), openMPs: openMPs[:1],
		cases: `call=(Allreduce|AllreduceValue|Run|Bcast|Allgather|Alltoall|Sendrecv)/bytes=(8|256)$`}
	if err := run(t.Context(), s, io.Discard, io.Discard); err != nil {
		t.Fatal(err)
	}
	samples, _ := os.ReadFile(filepath.Join(s.out, "bench.txt"))
	if _, err := exec.LookPath("gcc"); strings.Count(string(samples), "/impl=lockstep-in-place ") != 8 || err == nil && strings.Count(string(samples), "/impl=libgomp ") != 4 {
		t.Errorf("got\n%s", samples)
	}
}

func TestTheGridHasFiftyCases(t *testing.T) {
	count := 0
	for _, j := range allJobs(2) {
		if j.inGrid() {
			count++
		}
	}
	if count != 50 {
		t.Errorf("%d cases", count)
	}
}

func TestAContestantThatComputesOtherwiseIsRefused(t *testing.T) {
	giving := func(checksum float64) contestant {
		return contestant{name: "x", run: func(job, int) (result, error) { return result{1e9, checksum}, nil }}
	}
	if _, err := calibrate([]contestant{giving(1), giving(2)}, job{}, time.Second); err == nil {
		t.Error("different checksums passed")
	}
}

func TestRatiosAreFormedInsideARound(t *testing.T) {
	var rounds []round
	for _, times := range [][3]float64{{50, 1, 2}, {50, 10, 90}, {50, 100, 300}, {200, 1, 7}} {
		rounds = append(rounds, round{barrier: times[0], times: map[string]float64{kindOurs: times[1], kindMPI: times[2]}})
	}
	all := standings(rounds)
	if near, far := all[0].speedUp(job{}, kindMPI), all[1].speedUp(job{}, kindMPI); near != 3 || far != 7 {
		t.Errorf("near %v and far %v, want 3 and 7", near, far)
	}
}
