package combine_test

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/combine"
)

type (
	float16  uint16
	bfloat16 uint16
)

const minus = 0x8000

// A format is the meaning of a half-precision type. It rounds by searching a list of
// all its numbers, so it shares no method with the code that it checks.
type format[T ~uint16] struct {
	datatype      combine.Datatype
	sum, min, max combine.Op[T]
	fractionBits  int
	one, inf      T
	// sizes is indexed by bits. It ends at inf, with the power of two that is too large.
	sizes []float64
}

var (
	float16s  = newFormat[float16](combine.Float16, 10, combine.SumFloat16, combine.MinFloat16, combine.MaxFloat16)
	bfloat16s = newFormat[bfloat16](combine.BFloat16, 7, combine.SumBFloat16, combine.MinBFloat16, combine.MaxBFloat16)
)

func newFormat[T ~uint16](datatype combine.Datatype, fractionBits int, sum, least, greatest combine.Op[T]) *format[T] {
	bias := 1<<(14-fractionBits) - 1
	f := &format[T]{datatype, sum, least, greatest, fractionBits, T(bias << fractionBits), T((2*bias + 1) << fractionBits), nil}
	for bits := range int(f.inf) + 1 {
		exponent, digits := bits>>fractionBits, bits%(1<<fractionBits)
		if exponent > 0 {
			digits += 1 << fractionBits
		}
		f.sizes = append(f.sizes, math.Ldexp(float64(digits), max(exponent, 1)-bias-fractionBits))
	}
	return f
}

func (f *format[T]) isNaN(x T) bool   { return x&^minus > f.inf }
func (f *format[T]) same(a, b T) bool { return a == b || f.isNaN(a) && f.isNaN(b) }

func (f *format[T]) value(x T) float64 {
	switch {
	case x >= minus:
		return -f.value(x - minus)
	case x > f.inf:
		return math.NaN()
	case x == f.inf:
		return math.Inf(1)
	}
	return f.sizes[x]
}

// nearest rounds x + rest, where rest is too small to change x as a float64.
func (f *format[T]) nearest(x, rest float64) T {
	switch {
	case math.IsNaN(x):
		return f.inf + 1
	case math.Signbit(x):
		return minus + f.nearest(-x, -rest)
	case x >= f.sizes[f.inf]:
		return f.inf
	}
	above, found := slices.BinarySearch(f.sizes, x)
	if found {
		return T(above)
	}
	pastMiddle := x - (f.sizes[above-1]+f.sizes[above])/2
	if pastMiddle == 0 {
		pastMiddle = rest
	}
	if pastMiddle > 0 || pastMiddle == 0 && above%2 == 0 {
		return T(above)
	}
	return T(above - 1)
}

// add keeps what float64 loses, by Knuth's two-sum, and so rounds the exact sum.
func (f *format[T]) add(a, b T) T {
	x, y := f.value(a), f.value(b)
	total := x + y
	fromY := total - x
	return f.nearest(total, (x-(total-fromY))+(y-fromY))
}

// edges returns the values at which some rule changes, with both signs.
func (f *format[T]) edges() []T {
	normal := T(1) << f.fractionBits
	halfOfLastStep := f.inf - T(f.fractionBits+2)*normal // which takes the largest number to inf
	all := []T{0, 1, normal - 1, normal, f.one, f.one + 1, halfOfLastStep - 1, halfOfLastStep, f.inf - 1, f.inf, f.inf + 1, minus - 1}
	for _, x := range all {
		all = append(all, minus+x)
	}
	return all
}

// near draws a value of either sign whose digits overlap those of x, or nearly do.
func (f *format[T]) near(r *rand.Rand, x T) T {
	reach := (f.fractionBits + 3) << f.fractionBits
	return x + T(r.IntN(2*reach)-reach) + T(r.IntN(2)*minus)
}

func (f *format[T]) specs() []spec[T] {
	edges := f.edges()
	d := domain[T]{f.datatype, func(r *rand.Rand) T {
		switch {
		case tame:
			return f.nearest(r.NormFloat64(), 0)
		case r.IntN(2) == 0:
			return edges[r.IntN(len(edges))]
		}
		return f.near(r, f.one)
	}, f.same, f.sumAsDocumented}
	return []spec[T]{
		{d, combine.OpSum, f.sum, f.add},
		{d, combine.OpMin, f.min, func(a, b T) T { return f.holder(a, b, min(f.value(a), f.value(b))) }},
		{d, combine.OpMax, f.max, func(a, b T) T { return f.holder(a, b, max(f.value(a), f.value(b))) }},
	}
}

// holder returns whichever of a and b has the value x.
func (f *format[T]) holder(a, b T, x float64) T {
	if sameFloat(f.value(a), x) {
		return a
	}
	return b
}

func (f *format[T]) checkers() (all []checker) {
	for _, s := range f.specs() {
		all = append(all, s)
	}
	return all
}
