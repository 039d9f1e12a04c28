package combine_test

import (
	"math"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
)

// The assembly folds these by an instruction that lacks Go's rules, and mends the result.
func TestFoldWithMinOrMaxFindsOneNaNOrSignedZeroAnywhere(t *testing.T) {
	combine.EachISA(t, func(t *testing.T) {
		checkExtremes[float32](t)
		checkExtremes[float64](t)
	})
}

func checkExtremes[T float32 | float64](t *testing.T) {
	nan, minusZero := T(math.NaN()), T(math.Copysign(0, -1))
	same := func(a, b T) bool {
		return a != a && b != b || math.Float64bits(float64(a)) == math.Float64bits(float64(b))
	}
	for _, pair := range [][2]T{{0, minusZero}, {minusZero, 0}, {1, nan}, {0, nan}, {-1, minusZero}, {1, 0}} {
		x := slices.Repeat(pair[:1], 192)
		for i := range x {
			x[i] = pair[1]
			least, greatest := combine.Fold(pair[0], x, combine.Min), combine.Fold(pair[0], x, combine.Max)
			if !same(least, min(pair[0], pair[1])) || !same(greatest, max(pair[0], pair[1])) {
				t.Fatalf("%T %v at %d among %v: the least is %v, and the greatest %v", nan, pair[1], i, pair[0], least, greatest)
			}
			x[i] = pair[0]
		}
	}
}
