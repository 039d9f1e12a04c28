package combine

import (
	"math"

	"github.com/lockstep/lockstep/internal/elem"
)

// This file is the operators in plain Go: the reference for the assembly, and
// what runs on short tails and where there is no assembly. The compiler inlines
// each, left and the function literals, so these are as fast as written-out loops.
// It does so only if the function that returns them is not itself inlined.

// plain is one operator's Go loops.
type plain[T any] struct {
	into func(dst, a, b []byte)
	left func(acc T, x []T) T
}

func each[T any](dst, a, b []byte, f func(a, b T) T) {
	out := elem.Typed[T](dst)
	x, y := elem.Typed[T](a)[:len(out)], elem.Typed[T](b)[:len(out)]
	for i := range out {
		out[i] = f(x[i], y[i])
	}
}

func left[T any](acc T, x []T, f func(a, b T) T) T {
	for _, v := range x {
		acc = f(acc, v)
	}
	return acc
}

//go:noinline
func sum[T Number]() plain[T] {
	return plain[T]{
		func(dst, x, y []byte) { each(dst, x, y, func(a, b T) T { return a + b }) },
		func(acc T, x []T) T { return left(acc, x, func(a, b T) T { return a + b }) },
	}
}

//go:noinline
func prod[T Real]() plain[T] {
	return plain[T]{
		func(dst, x, y []byte) { each(dst, x, y, func(a, b T) T { return a * b }) },
		func(acc T, x []T) T { return left(acc, x, func(a, b T) T { return a * b }) },
	}
}

//go:noinline
func least[T Real]() plain[T] {
	return plain[T]{
		func(dst, x, y []byte) { each(dst, x, y, func(a, b T) T { return min(a, b) }) },
		func(acc T, x []T) T { return left(acc, x, func(a, b T) T { return min(a, b) }) },
	}
}

//go:noinline
func greatest[T Real]() plain[T] {
	return plain[T]{
		func(dst, x, y []byte) { each(dst, x, y, func(a, b T) T { return max(a, b) }) },
		func(acc T, x []T) T { return left(acc, x, func(a, b T) T { return max(a, b) }) },
	}
}

//go:noinline
func bitAnd[T Integer]() plain[T] {
	return plain[T]{
		func(dst, x, y []byte) { each(dst, x, y, func(a, b T) T { return a & b }) },
		func(acc T, x []T) T { return left(acc, x, func(a, b T) T { return a & b }) },
	}
}

//go:noinline
func bitOr[T Integer]() plain[T] {
	return plain[T]{
		func(dst, x, y []byte) { each(dst, x, y, func(a, b T) T { return a | b }) },
		func(acc T, x []T) T { return left(acc, x, func(a, b T) T { return a | b }) },
	}
}

//go:noinline
func bitXor[T Integer]() plain[T] {
	return plain[T]{
		func(dst, x, y []byte) { each(dst, x, y, func(a, b T) T { return a ^ b }) },
		func(acc T, x []T) T { return left(acc, x, func(a, b T) T { return a ^ b }) },
	}
}

//go:noinline
func prodComplex64() plain[complex64] {
	return plain[complex64]{
		func(dst, x, y []byte) {
			each(dst, x, y, func(a, b complex64) complex64 { return complex64(times(complex128(a), complex128(b))) })
		},
		func(acc complex64, x []complex64) complex64 {
			return left(acc, x, func(a, b complex64) complex64 { return complex64(times(complex128(a), complex128(b))) })
		},
	}
}

//go:noinline
func prodComplex128() plain[complex128] {
	return plain[complex128]{
		func(dst, x, y []byte) { each(dst, x, y, func(a, b complex128) complex128 { return times(a, b) }) },
		func(acc complex128, x []complex128) complex128 {
			return left(acc, x, func(a, b complex128) complex128 { return times(a, b) })
		},
	}
}

//go:noinline
func and() plain[byte] {
	return plain[byte]{
		func(dst, x, y []byte) { each(dst, x, y, func(a, b byte) byte { return truth(a) & truth(b) }) },
		func(acc byte, x []byte) byte {
			return left(acc, x, func(a, b byte) byte { return truth(a) & truth(b) })
		},
	}
}

//go:noinline
func or() plain[byte] {
	return plain[byte]{
		func(dst, x, y []byte) { each(dst, x, y, func(a, b byte) byte { return truth(a | b) }) },
		func(acc byte, x []byte) byte { return left(acc, x, func(a, b byte) byte { return truth(a | b) }) },
	}
}

//go:noinline
func xor() plain[byte] {
	return plain[byte]{
		func(dst, x, y []byte) { each(dst, x, y, func(a, b byte) byte { return truth(a) ^ truth(b) }) },
		func(acc byte, x []byte) byte {
			return left(acc, x, func(a, b byte) byte { return truth(a) ^ truth(b) })
		},
	}
}

//go:noinline
func minLoc[T Real]() plain[Loc[T]] {
	return plain[Loc[T]]{
		func(dst, x, y []byte) {
			each(dst, x, y, func(a, b Loc[T]) Loc[T] { return choose(a, b, a.Value < b.Value, b.Value < a.Value, true) })
		},
		func(acc Loc[T], x []Loc[T]) Loc[T] {
			return left(acc, x, func(a, b Loc[T]) Loc[T] { return choose(a, b, a.Value < b.Value, b.Value < a.Value, true) })
		},
	}
}

//go:noinline
func maxLoc[T Real]() plain[Loc[T]] {
	return plain[Loc[T]]{
		func(dst, x, y []byte) {
			each(dst, x, y, func(a, b Loc[T]) Loc[T] { return choose(a, b, a.Value > b.Value, b.Value > a.Value, false) })
		},
		func(acc Loc[T], x []Loc[T]) Loc[T] {
			return left(acc, x, func(a, b Loc[T]) Loc[T] { return choose(a, b, a.Value > b.Value, b.Value > a.Value, false) })
		},
	}
}

// times rounds each product by an explicit conversion, which forbids fusing.
func times(a, b complex128) complex128 {
	return complex(
		float64(real(a)*real(b))-float64(imag(a)*imag(b)),
		float64(real(a)*imag(b))+float64(imag(a)*real(b)))
}

// truth takes any byte but zero as true, since ReduceLocalBytes is handed raw bytes.
func truth(b byte) byte { return min(b, 1) }

func choose[T Real](a, b Loc[T], aWins, bWins, minusWins bool) Loc[T] {
	if bWins || !aWins && winsTie(b, a, minusWins) {
		return b
	}
	return a
}

// winsTie decides between values of which neither is less than the other.
func winsTie[T Real](a, b Loc[T], minusWins bool) bool {
	x, y := float64(a.Value), float64(b.Value)
	switch {
	case math.IsNaN(x) != math.IsNaN(y):
		return math.IsNaN(x)
	case x == 0 && math.Signbit(x) != math.Signbit(y):
		return math.Signbit(x) == minusWins
	}
	return a.Index < b.Index
}
