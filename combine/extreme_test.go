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
		for _, n := range []int{64, 67, 192, 1088, 1091} { // the longest are watched by the CPU's flag
			checkExtremes[float32](t, n)
			checkExtremes[float64](t, n)
		}
	})
}

func checkExtremes[T float32 | float64](t *testing.T, n int) {
	nan, inf, minusZero := T(math.NaN()), T(math.Inf(1)), T(math.Copysign(0, -1))
	same := func(a, b T) bool {
		return a != a && b != b || math.Float64bits(float64(a)) == math.Float64bits(float64(b))
	}
	for _, pair := range [][2]T{{0, minusZero}, {minusZero, 0}, {1, nan}, {0, nan}, {-1, minusZero}, {1, 0}, {inf, nan}, {inf, -inf}, {-inf, 0}, {2, 3}, {3, 2}} {
		x := slices.Repeat(pair[:1], n)
		if least, greatest := combine.Fold(pair[1], x, combine.Min), combine.Fold(pair[1], x, combine.Max); !same(least, min(pair[0], pair[1])) || !same(greatest, max(pair[0], pair[1])) {
			t.Fatalf("%T %v before %v: the least is %v, and the greatest %v", nan, pair[1], pair[0], least, greatest)
		}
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

var sink float64

func TestAnEarlierInvalidOperationIsNotTakenForANaN(t *testing.T) {
	combine.EachISA(t, func(t *testing.T) {
		x := slices.Repeat([]float64{3, 2, 5, 4}, 1024)
		sink = math.Sqrt(-x[0])
		if least := combine.Fold(9, x, combine.Min); least != 2 {
			t.Errorf("the least is %v", least)
		}
	})
}

// AVX2 adds a scaled copy to the greater, which must round back to it at both ends of the range.
func TestMaxLeavesEveryMagnitudeAsItIs(t *testing.T) {
	combine.EachISA(t, func(t *testing.T) {
		checkMagnitudes[float32](t, math.SmallestNonzeroFloat32, math.MaxFloat32)
		checkMagnitudes[float64](t, math.SmallestNonzeroFloat64, math.MaxFloat64)
	})
}

func checkMagnitudes[T float32 | float64](t *testing.T, least, greatest T) {
	values := []T{0, greatest, T(math.Inf(1))}
	for x := least; x < greatest; x *= 3 {
		values = append(values, x)
	}
	for _, x := range values {
		values = append(values, -x)
	}
	got := make([]T, len(values))
	for _, x := range values {
		if err := combine.Into(got, slices.Repeat([]T{x}, len(values)), values, combine.Max); err != nil {
			t.Fatal(err)
		}
		for i, y := range values {
			if math.Float64bits(float64(got[i])) != math.Float64bits(float64(max(x, y))) {
				t.Fatalf("the greater of %T %v and %v is %v", x, x, y, got[i])
			}
		}
	}
}
