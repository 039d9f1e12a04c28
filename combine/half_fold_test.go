package combine_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
)

func TestFoldOfHalvesIsWithinOnePercentAtAnyLength(t *testing.T) {
	for _, n := range []int{100, 127, 1000, 1 << 16, 100_000} {
		float16s.checkLongSum(t, n, 1)
		bfloat16s.checkLongSum(t, n, 1)
	}
	if !testing.Short() {
		float16s.checkLongSum(t, 20_000_000, 0x1p-8) // so that the sum is finite
		bfloat16s.checkLongSum(t, 20_000_000, 1)
	}
}

// checkLongSum adds n values in [0, scale) to zero, and to an init that each alone is too small to change.
func (f *format[T]) checkLongSum(t *testing.T, n int, scale float64) {
	r, period := rand.New(rand.NewPCG(2, uint64(n))), make([]T, 1009)
	for i := range period {
		period[i] = f.nearest(scale*r.Float64(), 0)
	}
	x, total := slices.Repeat(period, n/len(period)+1)[:n], 0.0
	for _, v := range x {
		total += f.value(v)
	}
	combine.EachISA(t, func(t *testing.T) {
		for _, init := range []float64{0, 2048} {
			got, want := f.value(combine.Fold(f.nearest(init, 0), x, f.sum)), init+total
			if !(math.Abs(got-want) < want/100) {
				t.Errorf("%v: %v and %d values sum to %v, want %v", f.datatype, init, n, got, want)
			}
		}
	})
}

// Each sum lies beside a tie, by less than a float32 holds.
func TestFoldOfHalvesRoundsOnce(t *testing.T) {
	float16s.checkBesideATie(t, 2048, 1, 0x1p-24)
	bfloat16s.checkBesideATie(t, 256, 1, 0x1p-40)
}

func (f *format[T]) checkBesideATie(t *testing.T, even, halfAStep, crumb float64) {
	combine.EachISA(t, func(t *testing.T) {
		for _, n := range []int{2, 128, 130, 1 << 18} {
			for _, c := range []struct{ init, crumb, want float64 }{
				{even, crumb, even + 2*halfAStep},
				{even, 0, even},
				{even + 2*halfAStep, -crumb, even + 2*halfAStep},
				{even + 2*halfAStep, 0, even + 4*halfAStep},
			} {
				x := make([]T, n)
				x[0], x[n-1] = f.nearest(halfAStep, 0), f.nearest(c.crumb, 0)
				if got := f.value(combine.Fold(f.nearest(c.init, 0), x, f.sum)); got != c.want {
					t.Errorf("%v: %v + %v + %v among %d is %v, want %v", f.datatype, c.init, halfAStep, c.crumb, n, got, c.want)
				}
			}
		}
	})
}

// The float32 lanes of 2³⁰ values would stall, were they not begun afresh for each chunk. Here
// the first values fill every lane as those would have, and the last ones take that back.
func TestFoldOfHalvesDoesNotStallInFloat32(t *testing.T) {
	const chunk, lanes = 1 << 17, 64
	f := bfloat16s
	x := slices.Repeat([]bfloat16{f.one}, 66*chunk)
	clear(x[:chunk])
	clear(x[65*chunk:])
	for i := range lanes {
		x[i], x[65*chunk+i] = f.nearest(0x1p40, 0), f.nearest(-0x1p40, 0)
	}
	combine.EachISA(t, func(t *testing.T) {
		if got := f.value(combine.Fold(0, x, f.sum)); got != 64*chunk {
			t.Errorf("%d ones sum to %v", 64*chunk, got)
		}
	})
}

// Rounding hides most changes of order. Here great values cancel, and so leave only what each lane has lost.
func TestFoldOfHalvesKeepsItsOrderInFloat32(t *testing.T) {
	float16s.checkCancellingSums(t, 15)
	bfloat16s.checkCancellingSums(t, 25)
}

func (f *format[T]) checkCancellingSums(t *testing.T, reach int) {
	r := rand.New(rand.NewPCG(3, uint64(f.datatype)))
	for _, n := range []int{128, 256, 1000, 4096, 1<<17 + 300} {
		x := make([]T, n)
		for i := 0; i < n; i += 2 {
			x[i] = f.nearest(math.Ldexp(r.Float64(), r.IntN(2*reach)-reach), 0)
			x[i+1] = x[i] ^ minus
		}
		r.Shuffle(n, func(i, j int) { x[i], x[j] = x[j], x[i] })
		want := f.sumAsDocumented(0, x)
		combine.EachISA(t, func(t *testing.T) {
			if got := combine.Fold(0, x, f.sum); got != want || want == 0 {
				t.Errorf("%v: %d values sum to %#04x, want %#04x, which is not zero", f.datatype, n, got, want)
			}
		})
	}
}

// sumAsDocumented follows Fold's doc comment.
func (f *format[T]) sumAsDocumented(init T, x []T) T {
	total := f.value(init)
	for len(x) >= 128 {
		chunk := x[:min(len(x)/128, 1024)*128]
		var lanes []float32
		for i, v := range chunk {
			if i < 64 {
				lanes = append(lanes, float32(f.value(v)))
			} else {
				lanes[i%64] += float32(f.value(v))
			}
		}
		for ; len(lanes) > 4; lanes = lanes[:len(lanes)/2] {
			for i := range len(lanes) / 2 {
				lanes[i] += lanes[i+len(lanes)/2]
			}
		}
		for _, lane := range lanes {
			total += float64(lane)
		}
		x = x[len(chunk):]
	}
	for _, v := range x {
		total += f.value(v)
	}
	return f.nearest(total, 0)
}
