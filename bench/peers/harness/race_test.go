package harness

import (
	"io"
	"testing"
	"testing/synctest"
	"time"
)

type job struct{}

func (job) String() string { return "call=None" }

type discard struct{ io.Writer }

func (discard) Close() error { return nil }

func TestARoundHoldsTimingsOfOneDistanceOnly(t *testing.T) {
	// The cores move during every third timing. A step takes as long as a barrier for one entrant, and twice that for the other.
	timings := 0
	barrier := func() float64 { return []float64{50, 300}[timings/3%2] }
	taking := func(name string, factor float64) Contestant[job] {
		return Contestant[job]{Name: name, Kind: name, Run: func(_ job, count int) (Result, error) {
			before := barrier()
			timings++
			return Result{Nanoseconds: factor * float64(count) * (before + barrier()) / 2}, nil
		}}
	}
	h := Heat[job]{probe: func() Reading { return Reading{Barrier: barrier()} }, Entrants: []Contestant[job]{taking("a", 1), taking("b", 2)}, paces: [][]float64{{1}, {1}}, open: map[string][]float64{}}
	for range 60 {
		if err := h.pass(Samples{WriteCloser: discard{io.Discard}}); err != nil {
			t.Fatal(err)
		}
	}
	for _, r := range h.Rounds {
		if r.Times["a"] != r.Barrier || r.Times["b"] != 2*r.Barrier {
			t.Fatalf("a round at %v ns has the times %v", r.Barrier, r.Times)
		}
	}
	if got := len(Standings([]*Heat[job]{&h})); got != 2 {
		t.Errorf("%d rounds are at %d distances", len(h.Rounds), got)
	}
}

func TestAHeatWaitsForTheDistanceThatItWants(t *testing.T) {
	for farAt, want := range map[int]string{7: "far", 1000: "near"} {
		probes := 0
		h := Heat[job]{Wanted: "far", Patience: 400, probe: func() Reading {
			probes++
			if probes == farAt {
				return Reading{Barrier: 300}
			}
			return Reading{Barrier: 50}
		}}
		if got := h.awaitDistance(Reading{Barrier: 50}).Distance(); got != want {
			t.Errorf("with the cores far at probe %d, it went on with them %s", farAt, got)
		}
	}
}

func TestAnInterruptedBatchDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		done := 0
		r := TimeInBatches(1000, func(count int) float64 {
			if done == 0 {
				time.Sleep(time.Second)
			}
			time.Sleep(time.Duration(count) * time.Microsecond)
			done += count
			return float64(count)
		})
		if r.Nanoseconds != 1e6 || r.Checksum != float64(done) {
			t.Errorf("1,000 steps of 1 µs gave %+v", r)
		}
	})
}

func TestAContestantThatComputesOtherwiseIsRefused(t *testing.T) {
	giving := func(checksum float64) Contestant[job] {
		return Contestant[job]{Name: "x", Run: func(job, int) (Result, error) { return Result{1e9, checksum}, nil }}
	}
	if err := (&Heat[job]{Entrants: []Contestant[job]{giving(1), giving(2)}}).Calibrate(); err == nil {
		t.Error("different checksums passed")
	}
}

func TestRatiosAreFormedInsideARound(t *testing.T) {
	var rounds []Round
	for _, times := range [][3]float64{{50, 1, 2}, {50, 10, 90}, {50, 100, 300}, {200, 1, 7}} {
		rounds = append(rounds, Round{Reading: Reading{Barrier: times[0]}, Times: map[string]float64{Ours: times[1], MPI: times[2]}})
	}
	all := Standings([]*Heat[job]{{Rounds: rounds}})
	if near, far := all[0].SpeedUp(job{}, MPI), all[1].SpeedUp(job{}, MPI); near != 3 || far != 7 {
		t.Errorf("near %v and far %v, want 3 and 7", near, far)
	}
}
