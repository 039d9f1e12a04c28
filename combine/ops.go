package combine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
)

// Integer is every integer kind.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~uintptr
}

// Real is every ordered number.
type Real interface{ Integer | ~float32 | ~float64 }

// Number is every number.
type Number interface {
	Real | ~complex64 | ~complex128
}

// An Op is an associative operator on T, written ∘. It need not commute. It is
// passed uncalled, so that T is inferred and BitXor on floats does not compile.
type Op[T any] func() Kernel[T]

// A Kernel is an operator's loops for one element type. It is opaque.
type Kernel[T any] kernel.Of[T]

// A Loc is a value and where it was found, for [MinLoc] and [MaxLoc].
type Loc[T Real] struct {
	Value T
	Index int
}

// builtin chooses by the kind of V, so that named types get assembly too.
func builtin[T, V any](op Opcode) Kernel[T] {
	return Kernel[T](kernel.Wrap[T](kernels.byKind[op][elem.Kind[V]()]))
}

// Sum is a + b. It is MPI_SUM.
//
// A half-precision type that is defined as a uint16 is an integer to Go, so Sum adds
// its bit patterns, and [Min] and [Max] compare them. Use [SumFloat16], [SumBFloat16]
// and their like for such a type.
func Sum[T Number]() Kernel[T] { return builtin[T, T](OpSum) }

// Prod is a * b. On every CPU a complex product is rounded as Go rounds it on
// amd64, without fusing. It is MPI_PROD.
func Prod[T Number]() Kernel[T] { return builtin[T, T](OpProd) }

// Min is min(a, b). It is MPI_MIN.
func Min[T Real]() Kernel[T] { return builtin[T, T](OpMin) }

// Max is max(a, b). It is MPI_MAX.
func Max[T Real]() Kernel[T] { return builtin[T, T](OpMax) }

// BitAnd is a & b. It is MPI_BAND.
func BitAnd[T Integer]() Kernel[T] { return builtin[T, T](OpBitAnd) }

// BitOr is a | b. It is MPI_BOR.
func BitOr[T Integer]() Kernel[T] { return builtin[T, T](OpBitOr) }

// BitXor is a ^ b. It is MPI_BXOR.
func BitXor[T Integer]() Kernel[T] { return builtin[T, T](OpBitXor) }

// And is a && b. It is MPI_LAND.
func And[T ~bool]() Kernel[T] { return builtin[T, T](OpAnd) }

// Or is a || b. It is MPI_LOR.
func Or[T ~bool]() Kernel[T] { return builtin[T, T](OpOr) }

// Xor is a != b. It is MPI_LXOR.
func Xor[T ~bool]() Kernel[T] { return builtin[T, T](OpXor) }

// MinLoc is the pair whose value [Min] would choose, and of equal values the
// one with the lower index. So NaN beats every number, and -0 beats +0. It is
// MPI_MINLOC.
func MinLoc[T Real]() Kernel[Loc[T]] { return builtin[Loc[T], T](OpMinLoc) }

// MaxLoc is the pair whose value [Max] would choose, and of equal values the
// one with the lower index. It is MPI_MAXLOC.
func MaxLoc[T Real]() Kernel[Loc[T]] { return builtin[Loc[T], T](OpMaxLoc) }

// half chooses by the format, which the kind of T does not tell.
func half[T ~uint16](op Opcode, format Datatype) Kernel[T] {
	return Kernel[T](kernel.Wrap[T](kernels.byType[op][format]))
}

// SumFloat16 is a + b, where a T holds the bits of an IEEE 754 binary16. Each
// combination is the exact sum rounded once, to nearest even, and subnormals are
// kept. So a sum made of many calls is rounded to 11 bits at every step, which
// [Fold] avoids by adding in wider numbers.
func SumFloat16[T ~uint16]() Kernel[T] { return half[T](OpSum, Float16) }

// MinFloat16 is [Min] on the numbers of [SumFloat16]: NaN wins, and -0 < +0.
func MinFloat16[T ~uint16]() Kernel[T] { return half[T](OpMin, Float16) }

// MaxFloat16 is [Max] on the numbers of [SumFloat16]: NaN wins, and -0 < +0.
func MaxFloat16[T ~uint16]() Kernel[T] { return half[T](OpMax, Float16) }

// SumBFloat16 is a + b, where a T holds a bfloat16: the upper 16 bits of a float32.
// Each combination is the exact sum rounded once, to nearest even, and subnormals are
// kept. So a sum made of many calls is rounded to 8 bits at every step, which
// [Fold] avoids by adding in wider numbers.
func SumBFloat16[T ~uint16]() Kernel[T] { return half[T](OpSum, BFloat16) }

// MinBFloat16 is [Min] on the numbers of [SumBFloat16]: NaN wins, and -0 < +0.
func MinBFloat16[T ~uint16]() Kernel[T] { return half[T](OpMin, BFloat16) }

// MaxBFloat16 is [Max] on the numbers of [SumBFloat16]: NaN wins, and -0 < +0.
func MaxBFloat16[T ~uint16]() Kernel[T] { return half[T](OpMax, BFloat16) }
