package engine_test

import (
	"testing"
)

func TestOnlyALentSrcThatStaysInTheCachesIsOwned(t *testing.T) {
	m := newTunedStage("stream=8388608", 4, 8).members[0] // which copies up to 256 bytes
	for bytes, want := range map[int]bool{0: false, 64: false, 257: true, 2<<20 - 1: true, 2 << 20: false} {
		if got := m.RepaysOwning(bytes); got != want {
			t.Errorf("%d bytes: got %v", bytes, got)
		}
	}
}
