package elem_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
)

// holdsAtEveryDepth calls holds on new goroutines, one frame deeper each time,
// so that the stack runs out, and moves, at each call that holds makes. Builds
// with -race, -d=checkptr or -gcflags='-N -l' make more calls than others.
func holdsAtEveryDepth(t *testing.T, holds func() bool) {
	t.Helper()
	var wrong []int
	result := make(chan bool)
	for depth := range 1000 {
		go func() { result <- descend(depth, holds) }()
		if !<-result {
			wrong = append(wrong, depth)
		}
	}
	if len(wrong) > 0 {
		t.Errorf("wrong at depths %v", wrong)
	}
}

//go:noinline
func descend(depth int, f func() bool) bool {
	if depth == 0 {
		return f()
	}
	return descend(depth-1, f)
}

func TestHiddenFollowsAMovingStack(t *testing.T) {
	holdsAtEveryDepth(t, func() bool {
		var words [4]uint64
		hidden := elem.Hidden(words[:])
		return len(hidden) == len(words) && &hidden[0] == &words[0]
	})
}

func TestHiddenStaysTrueWhenTheStackMovesLater(t *testing.T) {
	holdsAtEveryDepth(t, func() bool {
		var words [4]uint64
		hidden := elem.Hidden(words[:])
		descend(20, func() bool { return true })
		hidden[3] = 7
		return words[3] == 7
	})
}

func TestOverlapHoldsWhileTheStackMoves(t *testing.T) {
	holdsAtEveryDepth(t, func() bool {
		var b [8]byte
		return elem.Overlap(b[:5], b[4:]) && !elem.Overlap(b[:4], b[4:])
	})
}

func TestShiftedHoldsWhileTheStackMoves(t *testing.T) {
	holdsAtEveryDepth(t, func() bool {
		var b [8]byte
		return elem.Shifted(b[:], b[3:], 4) && !elem.Shifted(b[:], b[4:], 4)
	})
}

func TestARefStaysTrueWhenTheStackMoves(t *testing.T) {
	holdsAtEveryDepth(t, func() bool {
		var b [8]byte
		before := elem.RefOf(b[:])
		return descend(20, func() bool { return elem.RefOf(b[:]) == before })
	})
}

func TestAlignedStaysAlignedWhenTheStackMoves(t *testing.T) {
	const align = 8192 // more than a new stack's own alignment
	holdsAtEveryDepth(t, func() bool {
		b := elem.Aligned(24, align)
		return descend(20, func() bool { return len(b) == 24 && cap(b) == 24 && elem.RefOf(b).Addr%align == 0 })
	})
}

func TestOverlapAndShiftedAgreeWithIndices(t *testing.T) {
	type span struct{ lo, hi int }
	var spans []span
	b := make([]byte, 8)
	for hi := range len(b) {
		for lo := range hi + 1 {
			spans = append(spans, span{lo, hi})
		}
	}
	for _, p := range spans {
		for _, q := range spans {
			x, y, shared := b[p.lo:p.hi], b[q.lo:q.hi], max(p.lo, q.lo) < min(p.hi, q.hi)
			if elem.Overlap(x, y) != shared || elem.RefOf(x).Overlaps(elem.RefOf(y)) != shared {
				t.Errorf("%v and %v: want an overlap to be %v", p, q, shared)
			}
			if want := shared && p != q; len(x) == len(y) && len(x) > 0 && elem.Shifted(x, y, len(x)) != want {
				t.Errorf("%v and %v: want Shifted to be %v", p, q, want)
			}
		}
	}
}

// reverse is a variable, so the compiler must assume that it keeps its argument.
var reverse = slices.Reverse[[]byte]

func TestHiddenAndOverlapLeaveABufferOnTheStack(t *testing.T) {
	if race.Enabled {
		t.Skip("the race detector allocates")
	}
	if n := testing.AllocsPerRun(10, func() {
		b := [4]byte{1, 2, 3, 4}
		reverse(elem.Hidden(b[:]))
		if b != [4]byte{4, 3, 2, 1} || elem.Overlap(b[:2], b[2:]) {
			t.Error("the buffer was not reversed, or its halves overlap")
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
