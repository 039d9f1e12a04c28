package reuse

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestOnlyACollectionTakesTheRecordsBeyondHeld(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	for collects, want := range map[bool]int{false: 3 * Held, true: Held} {
		var s Stack[int]
		for i := range 3 * Held {
			s.Put(&i)
		}
		if collects {
			runtime.GC()
		}
		got := map[int]bool{}
		for record := s.Get(); record != nil; record = s.Get() {
			got[*record] = true
		}
		if len(got) != want {
			t.Errorf("after a collection: %v: got %d records back, want %d", collects, len(got), want)
		}
	}
}
