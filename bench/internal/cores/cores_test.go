package cores

import (
	"runtime"
	"testing"
	"time"
)

func TestARankWithNoPeerGivesUp(t *testing.T) {
	for rank := range 3 {
		if got := new(Line).Crossing(rank); got != 0 {
			t.Errorf("rank %d alone measured %v ns", rank, got)
		}
	}
}

func TestAMeasurementIsOfEveryCrossing(t *testing.T) {
	for start := time.Now(); runtime.GOMAXPROCS(0) > 1 && time.Since(start) < 3*time.Second; {
		var l Line
		peer := make(chan float64)
		go func() { peer <- l.Crossing(1) }()
		if mine, theirs := l.Crossing(0), <-peer; mine > 0 && theirs > 0 {
			if got := l.turn.Load(); got != 2*batches*roundTrips {
				t.Errorf("the line was written %d times, want %d", got, 2*batches*roundTrips)
			}
			return
		}
	}
	t.Skip("two goroutines never ran at once")
}
