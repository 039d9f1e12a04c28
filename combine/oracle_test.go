package combine_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"runtime"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
)

// A domain draws awkward values of a type, and says which count as the same.
type domain[T any] struct {
	datatype combine.Datatype
	draw     func(*rand.Rand) T
	same     func(a, b T) bool
	wideSum  func(init T, x []T) T // a Fold with Sum, if that is not made in T
}

// A spec is an operator beside its meaning in plain Go.
type spec[T any] struct {
	domain[T]
	code combine.Opcode
	op   combine.Op[T]
	want func(a, b T) T
}

func (s spec[T]) String() string { return fmt.Sprintf("%v/%T", s.code, *new(T)) }

func integerDomain[T combine.Integer](t combine.Datatype) domain[T] {
	return domain[T]{t, func(r *rand.Rand) T {
		top := T(1) << (8*elem.Size[T]() - 1)
		return []T{0, 1, ^T(0), top, top - 1, T(r.Uint64()), T(r.Uint64()), T(r.Uint64()) | 1}[r.IntN(8)]
	}, func(a, b T) bool { return a == b }, nil}
}

func sameFloat(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

// tame keeps NaN and infinities out of the draws, which would swamp a fold.
var tame bool

func floatDomain[T ~float32 | ~float64](t combine.Datatype) domain[T] {
	tiny, huge := math.SmallestNonzeroFloat64, math.MaxFloat64
	if t == combine.Float32 {
		tiny, huge = math.SmallestNonzeroFloat32, math.MaxFloat32
	}
	special := []float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1), tiny, -3 * tiny, huge, -huge, 1}
	return domain[T]{t, func(r *rand.Rand) T {
		switch {
		case tame:
			return T(math.Exp(r.NormFloat64()/100) * float64(r.IntN(2)*2-1))
		case r.IntN(2) == 0:
			return T(special[r.IntN(len(special))])
		}
		return T(r.NormFloat64())
	}, func(a, b T) bool { return sameFloat(float64(a), float64(b)) }, nil}
}

func realSpecs[T combine.Real](d domain[T], pair combine.Datatype) []checker {
	type loc = combine.Loc[T]
	pairs := domain[loc]{
		pair,
		func(r *rand.Rand) loc {
			return loc{d.draw(r), []int{0, 1, -1, math.MaxInt, math.MinInt, r.Int()}[r.IntN(6)]}
		},
		func(a, b loc) bool { return d.same(a.Value, b.Value) && a.Index == b.Index },
		nil,
	}
	holder := func(a, b loc, best T) loc {
		if d.same(a.Value, best) && (!d.same(b.Value, best) || a.Index < b.Index) {
			return a
		}
		return b
	}
	return []checker{
		spec[T]{d, combine.OpSum, combine.Sum[T], func(a, b T) T { return a + b }},
		spec[T]{d, combine.OpProd, combine.Prod[T], func(a, b T) T { return a * b }},
		spec[T]{d, combine.OpMin, combine.Min[T], func(a, b T) T { return min(a, b) }},
		spec[T]{d, combine.OpMax, combine.Max[T], func(a, b T) T { return max(a, b) }},
		spec[loc]{pairs, combine.OpMinLoc, combine.MinLoc[T], func(a, b loc) loc { return holder(a, b, min(a.Value, b.Value)) }},
		spec[loc]{pairs, combine.OpMaxLoc, combine.MaxLoc[T], func(a, b loc) loc { return holder(a, b, max(a.Value, b.Value)) }},
	}
}

func integerSpecs[T combine.Integer](t, pair combine.Datatype) []checker {
	d := integerDomain[T](t)
	return append(realSpecs(d, pair),
		spec[T]{d, combine.OpBitAnd, combine.BitAnd[T], func(a, b T) T { return a & b }},
		spec[T]{d, combine.OpBitOr, combine.BitOr[T], func(a, b T) T { return a | b }},
		spec[T]{d, combine.OpBitXor, combine.BitXor[T], func(a, b T) T { return a ^ b }})
}

// rounded multiplies in a way that no compiler can fuse with what follows.
func rounded(a, b float64) float64 {
	if p := a * b; p == 0 || math.IsInf(p, 0) || math.IsNaN(p) {
		return math.Float64frombits(math.Float64bits(p))
	}
	p, _ := new(big.Float).SetPrec(106).Mul(big.NewFloat(a), big.NewFloat(b)).Float64()
	return p
}

func complexSpecs[T ~complex64 | ~complex128](t combine.Datatype, part func(*rand.Rand) float64) []checker {
	d := domain[T]{t, func(r *rand.Rand) T {
		if tame {
			sin, cos := math.Sincos(7 * r.Float64())
			return T(complex(cos, sin))
		}
		return T(complex(part(r), part(r)))
	}, func(a, b T) bool {
		x, y := complex128(a), complex128(b)
		return sameFloat(real(x), real(y)) && sameFloat(imag(x), imag(y))
	}, nil}
	product := func(a, b T) T { return a * b }
	if runtime.GOARCH != "amd64" {
		product = func(a, b T) T {
			x, y := complex128(a), complex128(b)
			return T(complex(rounded(real(x), real(y))-rounded(imag(x), imag(y)), rounded(real(x), imag(y))+rounded(imag(x), real(y))))
		}
	}
	return []checker{
		spec[T]{d, combine.OpSum, combine.Sum[T], func(a, b T) T { return a + b }},
		spec[T]{d, combine.OpProd, combine.Prod[T], product},
	}
}

func boolSpecs[T ~bool]() []checker {
	d := domain[T]{combine.Bool, func(r *rand.Rand) T { return r.IntN(2) == 0 }, func(a, b T) bool { return a == b }, nil}
	return []checker{
		spec[T]{d, combine.OpAnd, combine.And[T], func(a, b T) T { return a && b }},
		spec[T]{d, combine.OpOr, combine.Or[T], func(a, b T) T { return a || b }},
		spec[T]{d, combine.OpXor, combine.Xor[T], func(a, b T) T { return a != b }},
	}
}

type (
	celsius float64
	flag    bool
	count   int16
	phasor  complex64
)

// everySpec is every operator on every type. Where a datatype is zero, it
// depends on the platform.
func everySpec() (all []checker) {
	singles, doubles := floatDomain[float32](combine.Float32), floatDomain[float64](combine.Float64)
	single := func(r *rand.Rand) float64 { return float64(singles.draw(r)) }
	for _, specs := range [][]checker{
		integerSpecs[int8](combine.Int8, combine.LocInt8),
		integerSpecs[int16](combine.Int16, combine.LocInt16),
		integerSpecs[int32](combine.Int32, combine.LocInt32),
		integerSpecs[int64](combine.Int64, combine.LocInt64),
		integerSpecs[uint8](combine.Uint8, combine.LocUint8),
		integerSpecs[uint16](combine.Uint16, combine.LocUint16),
		integerSpecs[uint32](combine.Uint32, combine.LocUint32),
		integerSpecs[uint64](combine.Uint64, combine.LocUint64),
		integerSpecs[int](0, 0), integerSpecs[uint](0, 0), integerSpecs[uintptr](0, 0), integerSpecs[count](0, 0),
		realSpecs(singles, combine.LocFloat32),
		realSpecs(doubles, combine.LocFloat64),
		realSpecs(floatDomain[celsius](0), 0),
		complexSpecs[complex64](combine.Complex64, single),
		complexSpecs[complex128](combine.Complex128, doubles.draw),
		complexSpecs[phasor](0, single),
		boolSpecs[bool](), boolSpecs[flag](),
		float16s.checkers(), bfloat16s.checkers(),
	} {
		all = append(all, specs...)
	}
	return all
}
