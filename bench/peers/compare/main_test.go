package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// casesOf returns in how many cases a contestant has a sample.
func casesOf(samples []byte, name string) int {
	cases := map[string]bool{}
	for _, match := range regexp.MustCompile(`(call=\w+/bytes=\d+).*/impl=`+name+" ").FindAllSubmatch(samples, -1) {
		cases[string(match[1])] = true
	}
	return len(cases)
}

func TestARoundHoldsTimingsOfOneDistanceOnly(t *testing.T) {
	// The cores move during every third timing. A step takes as long as a barrier for one entrant, and twice that for the other.
	timings := 0
	barrier := func() float64 { return []float64{50, 300}[timings/3%2] }
	taking := func(name string, factor float64) contestant {
		return contestant{name: name, kind: name, run: func(_ job, count int) (result, error) {
			before := barrier()
			timings++
			return result{nanoseconds: factor * float64(count) * (before + barrier()) / 2}, nil
		}}
	}
	h := heat{probe: func() reading { return reading{barrier: barrier()} }, entrants: []contestant{taking("a", 1), taking("b", 2)}, paces: [][]float64{{1}, {1}}, open: map[string][]float64{}}
	for range 60 {
		if err := h.pass(0, io.Discard); err != nil {
			t.Fatal(err)
		}
	}
	for _, r := range h.rounds {
		if r.times["a"] != r.barrier || r.times["b"] != 2*r.barrier {
			t.Fatalf("a round at %v ns has the times %v", r.barrier, r.times)
		}
	}
	if got := len(standings(h.rounds)); got != 2 {
		t.Errorf("%d rounds are at %d distances", len(h.rounds), got)
	}
}

func TestAHeatWaitsForTheDistanceThatItWants(t *testing.T) {
	for farAt, want := range map[int]string{7: "far", 1000: "near"} {
		probes := 0
		h := heat{wanted: "far", probe: func() reading {
			probes++
			if probes == farAt {
				return reading{barrier: 300}
			}
			return reading{barrier: 50}
		}}
		if got := h.awaitDistance(reading{barrier: 50}).distance(); got != want {
			t.Errorf("with the cores far at probe %d, it went on with them %s", farAt, got)
		}
	}
}

func TestAnInterruptedBatchDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		done := 0
		r := timeInBatches(1000, func(count int) float64 {
			if done == 0 {
				time.Sleep(time.Second)
			}
			time.Sleep(time.Duration(count) * time.Microsecond)
			done += count
			return float64(count)
		})
		if r.nanoseconds != 1e6 || r.checksum != float64(done) {
			t.Errorf("1,000 steps of 1 µs gave %+v", r)
		}
	})
}

func TestARaceWithoutMPIWritesItsResults(t *testing.T) {
	s := settings{ranks: 2, rounds: 1, sample: time.Millisecond, cases: `call=(Allreduce|Bcast|Halo|PingPong)/bytes=(8|8192)$`, out: t.TempDir()}
	var out strings.Builder
	if err := run(t.Context(), s, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	samples, _ := os.ReadFile(filepath.Join(s.out, "bench.txt"))
	if casesOf(samples, "lockstep") != 8 || !strings.Contains(out.String(), "| goroutines and channels |") {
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
	if _, err := exec.LookPath("gcc"); casesOf(samples, "lockstep-in-place") != 8 || err == nil && casesOf(samples, "libgomp") != 4 {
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
		rounds = append(rounds, round{reading: reading{barrier: times[0]}, times: map[string]float64{kindOurs: times[1], kindMPI: times[2]}})
	}
	all := standings(rounds)
	if near, far := all[0].speedUp(job{}, kindMPI), all[1].speedUp(job{}, kindMPI); near != 3 || far != 7 {
		t.Errorf("near %v and far %v, want 3 and 7", near, far)
	}
}
