package combine_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
)

//go:noinline
func descend(depth int, f func() bool) bool {
	if depth == 0 {
		return f()
	}
	return descend(depth-1, f)
}

// Each call runs on new goroutines, one frame deeper each time, so that the stack
// runs out, and moves, at every point that it can.
func TestCallsAreRightAtEveryStackDepth(t *testing.T) {
	// The loop of a complex product makes calls, where that of a sum makes none.
	ones, twos := slices.Repeat([]int64{1}, 32), slices.Repeat([]complex128{2}, 35)
	unaligned := append([]byte{0}, elem.Bytes(twos[:3])...)[1:]
	calls := map[string]func() bool{
		"Fold of a sum":        func() bool { return combine.Fold(0, ones, combine.Sum) == 32 },
		"Fold of floats":       func() bool { x := [32]float64{5, 31: 2}; return combine.Fold(1, x[:], combine.Sum) == 8 },
		"Fold of one block":    func() bool { return combine.Fold(1, twos[:16], combine.Prod) == 1<<16 },
		"Fold with a leftover": func() bool { return combine.Fold(1, twos, combine.Prod) == 1<<35 },
		"ReduceLocalBytes, unaligned": func() bool {
			inout := [3]complex128{1, 2, 3i}
			err := combine.ReduceLocalBytes(unaligned, elem.Bytes(inout[:]), 3, combine.Complex128, combine.OpProd)
			return err == nil && inout == [3]complex128{2, 4, 6i}
		},
		"ReduceLocal, overlapping": func() bool {
			var x [3]int64
			return errors.Is(combine.ReduceLocal(x[:2], x[1:], combine.Sum), combine.ErrOverlap)
		},
	}
	combine.EachISA(t, func(t *testing.T) {
		result := make(chan bool)
		for name, call := range calls {
			for depth := range 600 {
				go func() { result <- descend(depth, call) }()
				if !<-result {
					t.Errorf("%s is wrong at depth %d", name, depth)
				}
			}
		}
	})
}
