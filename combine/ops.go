package combine

import (
	"unsafe" // only for Sizeof, which costs the inliner less than elem.Size does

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

// builtin returns the kernel of op on T. V is T, or the type of a Loc's Value. It
// chooses by the kind of V, so that named types get assembly too.
func builtin[T, V any](op Opcode) Kernel[T] {
	return Kernel[T](kernel.Wrap[T](kernels.byKind[op][elem.Kind[V]()]))
}

// A typeCheck is the type of rejectMisread, which is passed as a parameter and not called by
// name because the inliner charges a third as much for that. An operator such as Sum is then
// inlined whole, and the compiler drops the check for every type but a named one of 16 bits.
type typeCheck = func(k *kernel.Kernel, size uintptr, pointer any) *kernel.Kernel

// arithmetic is builtin for an operator that reads a V as a number, and so must refuse half-precision types.
func arithmetic[T, V any](op Opcode, check typeCheck) Kernel[T] {
	return Kernel[T](kernel.Wrap[T](check(kernels.byKind[op][elem.Kind[V]()], unsafe.Sizeof(*new(V)), (*V)(nil))))
}

// Sum is a + b. It is MPI_SUM.
//
// A half-precision type is a 16-bit integer to Go, and needs [SumFloat16], [SumBFloat16]
// or their like. If its method Float32() float32 shows which it is, then Sum, [Prod],
// [Min], [Max], [MinLoc], [MaxLoc] and the other format's operators fail with [ErrOp].
// To learn that, they call the method on a few values. A type that has no such method
// cannot be told from an integer, so Sum adds its bit patterns.
func Sum[T Number]() Kernel[T] { return arithmetic[T, T](OpSum, rejectMisread) }

// Prod is a * b. On every CPU a complex product is rounded as Go rounds it on
// amd64, without fusing. It is MPI_PROD.
func Prod[T Number]() Kernel[T] { return arithmetic[T, T](OpProd, rejectMisread) }

// Min is min(a, b). It is MPI_MIN.
func Min[T Real]() Kernel[T] { return arithmetic[T, T](OpMin, rejectMisread) }

// Max is max(a, b). It is MPI_MAX.
func Max[T Real]() Kernel[T] { return arithmetic[T, T](OpMax, rejectMisread) }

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
func MinLoc[T Real]() Kernel[Loc[T]] { return arithmetic[Loc[T], T](OpMinLoc, rejectMisread) }

// MaxLoc is the pair whose value [Max] would choose, and of equal values the
// one with the lower index. It is MPI_MAXLOC.
func MaxLoc[T Real]() Kernel[Loc[T]] { return arithmetic[Loc[T], T](OpMaxLoc, rejectMisread) }

// half returns the kernel of op on a half-precision format, which the kind of T does not tell.
func half[T ~uint16 | ~int16](op Opcode, format Datatype, check typeCheck) Kernel[T] {
	return Kernel[T](kernel.Wrap[T](check(kernels.byType[op][format], unsafe.Sizeof(T(0)), (*T)(nil))))
}

// SumFloat16 is a + b, where a T holds the bits of an IEEE 754 binary16. Each
// combination is the exact sum rounded once, to nearest even, and subnormals are
// kept. So a sum made of many calls is rounded to 11 bits at every step, which
// [Fold] avoids by adding in wider numbers.
func SumFloat16[T ~uint16 | ~int16]() Kernel[T] { return half[T](OpSum, Float16, rejectMisread) }

// MinFloat16 is [Min] on the numbers of [SumFloat16]: NaN wins, and -0 < +0.
func MinFloat16[T ~uint16 | ~int16]() Kernel[T] { return half[T](OpMin, Float16, rejectMisread) }

// MaxFloat16 is [Max] on the numbers of [SumFloat16]: NaN wins, and -0 < +0.
func MaxFloat16[T ~uint16 | ~int16]() Kernel[T] { return half[T](OpMax, Float16, rejectMisread) }

// SumBFloat16 is a + b, where a T holds a bfloat16: the upper 16 bits of a float32.
// Each combination is the exact sum rounded once, to nearest even, and subnormals are
// kept. So a sum made of many calls is rounded to 8 bits at every step, which
// [Fold] avoids by adding in wider numbers.
func SumBFloat16[T ~uint16 | ~int16]() Kernel[T] { return half[T](OpSum, BFloat16, rejectMisread) }

// MinBFloat16 is [Min] on the numbers of [SumBFloat16]: NaN wins, and -0 < +0.
func MinBFloat16[T ~uint16 | ~int16]() Kernel[T] { return half[T](OpMin, BFloat16, rejectMisread) }

// MaxBFloat16 is [Max] on the numbers of [SumBFloat16]: NaN wins, and -0 < +0.
func MaxBFloat16[T ~uint16 | ~int16]() Kernel[T] { return half[T](OpMax, BFloat16, rejectMisread) }
