package engine_test

import (
	"testing"

	"github.com/lockstep/lockstep/internal/move"
)

func TestOnlyALentSrcThatStaysInTheCachesIsAdopted(t *testing.T) {
	defer func(from int) { move.StreamFrom = from }(move.StreamFrom)
	move.StreamFrom = 8 << 20
	m := newStage(8, 4).members[0] // which copies up to 256 bytes, or fewer
	for bytes, want := range map[int]bool{0: false, 64: false, 257: true, 2<<20 - 1: true, 2 << 20: false} {
		if got := m.RepaysAdopting(bytes); got != want {
			t.Errorf("%d bytes: got %v", bytes, got)
		}
	}
}
