package combine

import (
	"bytes"
	"math"

	"github.com/lockstep/lockstep/internal/elem"
)

// This file is the operators in plain Go: the reference for the assembly, and
// what runs on short slices, on tails, and where there is no assembly.

// goLoops are one operator's loops in Go.
type goLoops[T any] struct {
	into     func(dst, a, b []byte)
	foldLeft func(acc T, x []T) T
	word     func(a, b uint64) uint64 // only for a T that fits a word
}

// loopsOf makes loops that call f for each element.
func loopsOf[T any](f func(a, b T) T) goLoops[T] {
	return goLoops[T]{func(dst, a, b []byte) {
		out, x, y := elem.Typed[T](dst), elem.Typed[T](a), elem.Typed[T](b)
		for i := range out {
			out[i] = f(x[i], y[i])
		}
	}, func(acc T, x []T) T {
		for _, v := range x {
			acc = f(acc, v)
		}
		return acc
	}, func(a, b uint64) uint64 { return elem.ToWord(f(elem.FromWord[T](a), elem.FromWord[T](b))) }}
}

// A call for each element would cost a one-instruction operator more than its work, and Go does
// not inline a generic f into a shared loop. So these operators have their loops written out. They are
// noinline because Go inlines no calls, such as elem.Typed, into the literals of an inlined function.

//go:noinline
func sum[T Number]() goLoops[T] {
	return goLoops[T]{func(dst, a, b []byte) {
		out, x, y := elem.Typed[T](dst), elem.Typed[T](a), elem.Typed[T](b)
		for i := range out {
			out[i] = x[i] + y[i]
		}
	}, func(acc T, x []T) T {
		for len(x) > 4 { // unrolled, to win back what a short Fold spends on its checks
			acc, x = acc+x[0]+x[1]+x[2]+x[3], x[4:]
		}
		if len(x) == 4 {
			return acc + x[0] + x[1] + x[2] + x[3]
		}
		for _, v := range x {
			acc += v
		}
		return acc
	}, func(a, b uint64) uint64 { return elem.ToWord(elem.FromWord[T](a) + elem.FromWord[T](b)) }}
}

//go:noinline
func prod[T Real]() goLoops[T] {
	return goLoops[T]{func(dst, a, b []byte) {
		out, x, y := elem.Typed[T](dst), elem.Typed[T](a), elem.Typed[T](b)
		for i := range out {
			out[i] = x[i] * y[i]
		}
	}, func(acc T, x []T) T {
		for _, v := range x {
			acc *= v
		}
		return acc
	}, func(a, b uint64) uint64 { return elem.ToWord(elem.FromWord[T](a) * elem.FromWord[T](b)) }}
}

//go:noinline
func minimum[T Real]() goLoops[T] {
	return goLoops[T]{func(dst, a, b []byte) {
		out, x, y := elem.Typed[T](dst), elem.Typed[T](a), elem.Typed[T](b)
		for i := range out {
			out[i] = min(x[i], y[i])
		}
	}, func(acc T, x []T) T {
		for _, v := range x {
			acc = min(acc, v)
		}
		return acc
	}, func(a, b uint64) uint64 { return elem.ToWord(min(elem.FromWord[T](a), elem.FromWord[T](b))) }}
}

//go:noinline
func maximum[T Real]() goLoops[T] {
	return goLoops[T]{func(dst, a, b []byte) {
		out, x, y := elem.Typed[T](dst), elem.Typed[T](a), elem.Typed[T](b)
		for i := range out {
			out[i] = max(x[i], y[i])
		}
	}, func(acc T, x []T) T {
		for _, v := range x {
			acc = max(acc, v)
		}
		return acc
	}, func(a, b uint64) uint64 { return elem.ToWord(max(elem.FromWord[T](a), elem.FromWord[T](b))) }}
}

//go:noinline
func bitAnd[T Integer]() goLoops[T] {
	return goLoops[T]{func(dst, a, b []byte) {
		out, x, y := elem.Typed[T](dst), elem.Typed[T](a), elem.Typed[T](b)
		for i := range out {
			out[i] = x[i] & y[i]
		}
	}, func(acc T, x []T) T {
		for _, v := range x {
			acc &= v
		}
		return acc
	}, func(a, b uint64) uint64 { return elem.ToWord(elem.FromWord[T](a) & elem.FromWord[T](b)) }}
}

//go:noinline
func bitOr[T Integer]() goLoops[T] {
	return goLoops[T]{func(dst, a, b []byte) {
		out, x, y := elem.Typed[T](dst), elem.Typed[T](a), elem.Typed[T](b)
		for i := range out {
			out[i] = x[i] | y[i]
		}
	}, func(acc T, x []T) T {
		for _, v := range x {
			acc |= v
		}
		return acc
	}, func(a, b uint64) uint64 { return elem.ToWord(elem.FromWord[T](a) | elem.FromWord[T](b)) }}
}

//go:noinline
func bitXor[T Integer]() goLoops[T] {
	return goLoops[T]{func(dst, a, b []byte) {
		out, x, y := elem.Typed[T](dst), elem.Typed[T](a), elem.Typed[T](b)
		for i := range out {
			out[i] = x[i] ^ y[i]
		}
	}, func(acc T, x []T) T {
		for _, v := range x {
			acc ^= v
		}
		return acc
	}, func(a, b uint64) uint64 { return elem.ToWord(elem.FromWord[T](a) ^ elem.FromWord[T](b)) }}
}

// prodComplex128 rounds each product by an explicit conversion, which forbids fusing.
func prodComplex128(a, b complex128) complex128 {
	return complex(
		float64(real(a)*real(b))-float64(imag(a)*imag(b)),
		float64(real(a)*imag(b))+float64(imag(a)*real(b)))
}

func prodComplex64(a, b complex64) complex64 {
	return complex64(prodComplex128(complex128(a), complex128(b)))
}

// truth takes any byte but zero as true, since ReduceLocalBytes is given raw bytes.
func truth(b byte) byte { return min(b, 1) }

func and(a, b byte) byte { return truth(a) & truth(b) }
func or(a, b byte) byte  { return truth(a | b) }
func xor(a, b byte) byte { return truth(a) ^ truth(b) }

// withFold returns the loops of f, with a quicker fold than one that calls f for each element.
func withFold[T any](f func(a, b T) T, foldLeft func(acc T, x []T) T) goLoops[T] {
	p := loopsOf(f)
	p.foldLeft = foldLeft
	return p
}

// The logical operators fold by counting the false values. acc is a Go bool, and so is 0 or 1.

func logicalAnd() goLoops[byte] {
	return withFold(and, func(acc byte, x []byte) byte { return acc & (1 - byte(min(1, falses(x)))) })
}

func logicalOr() goLoops[byte] {
	return withFold(or, func(acc byte, x []byte) byte { return acc | byte(min(1, len(x)-falses(x))) })
}

func logicalXor() goLoops[byte] {
	return withFold(xor, func(acc byte, x []byte) byte { return acc ^ byte(len(x)-falses(x))&1 })
}

func falses(x []byte) int { return bytes.Count(x, []byte{0}) }

// A new best is rare, so the folds of pairs are written out: their branches predict.

//go:noinline
func minimumLoc[T Real]() goLoops[Loc[T]] {
	return withFold(minLoc[T], func(acc Loc[T], x []Loc[T]) Loc[T] {
		for i := range x {
			if x[i].Value > acc.Value {
				continue
			}
			if x[i].Value < acc.Value || winsTie(x[i], acc, true) {
				acc = x[i]
			}
		}
		return acc
	})
}

//go:noinline
func maximumLoc[T Real]() goLoops[Loc[T]] {
	return withFold(maxLoc[T], func(acc Loc[T], x []Loc[T]) Loc[T] {
		for i := range x {
			if x[i].Value < acc.Value {
				continue
			}
			if x[i].Value > acc.Value || winsTie(x[i], acc, false) {
				acc = x[i]
			}
		}
		return acc
	})
}

func minLoc[T Real](a, b Loc[T]) Loc[T] {
	if a.Value < b.Value {
		return a
	} else if b.Value < a.Value || winsTie(b, a, true) {
		return b
	}
	return a
}

func maxLoc[T Real](a, b Loc[T]) Loc[T] {
	if a.Value > b.Value {
		return a
	} else if b.Value > a.Value || winsTie(b, a, false) {
		return b
	}
	return a
}

// winsTie reports whether a beats b, where neither Value is less than the other.
// NaN beats a number, then the sign of a zero decides, and then the lower Index.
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
