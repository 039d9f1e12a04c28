package combine

import (
	"math/bits"

	"github.com/lockstep/lockstep/combine/asm"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
)

// This file is the sums of products of dense vectors and matrices. Each checks in Go, and gives assembly
// at most a kernel.Chunk at a time. The prologue of a noinline function is where a long call is preempted.

// Float is every floating-point kind.
type Float interface{ ~float32 | ~float64 }

// times is a*b, rounded. The conversion forbids Go to fuse it with an addition.
func times[T Float](a, b T) T { return T(a * b) } //nolint:unconvert // it rounds

// productsOf returns the assembly for T. Its functions are nil if there is none.
func productsOf[T Float]() *asm.Products {
	if elem.Size[T]() == 4 {
		return &kernels.level.Float32
	}
	return &kernels.level.Float64
}

// Dot returns the sum of x[i]*y[i], with the same bits on every instruction set and at every alignment.
//
// Each product is rounded, and is added to lane i mod L from left to right, where L lanes fill 256 bytes
// and start at +0. Then the second half of the lanes is added to the first, until one is left.
// For a sum that does not depend on how ranks share the vectors out, use ranks.ExactDot.
//
// Having no error to return, Dot panics with [ErrLength] if the lengths differ,
// and with [ErrISA] as other calls fail with it.
func Dot[T Float](x, y []T) T {
	switch dot, n := productsOf[T]().Dot, len(x)*elem.Size[T](); {
	case len(x) != len(y):
		panic(fail("Dot", ErrLength, "x has %d elements, and y has %d", len(x), len(y)))
	case dot != nil && n <= kernel.Chunk && !race.Enabled:
		return elem.FromWord[T](dot(elem.First(x), elem.First(y), n, nil))
	case kernels.err != nil:
		panic(badISA("Dot"))
	case dot == nil:
		return plainDot(x, y)
	}
	var lanes [asm.FoldBlock / 8]uint64
	for chunk := kernel.Chunk / elem.Size[T](); len(x) > chunk; x, y = x[chunk:], y[chunk:] {
		dotChunk(x[:chunk], y[:chunk], elem.Hidden(lanes[:]))
	}
	return dotChunk(x, y, elem.Hidden(lanes[:]))
}

// dotChunk adds products to the lanes, and returns their sum so far.
//
//go:noinline
func dotChunk[T Float](x, y []T, lanes []uint64) T {
	race.Read(elem.Bytes(x))
	race.Read(elem.Bytes(y))
	return elem.FromWord[T](productsOf[T]().Dot(elem.First(x), elem.First(y), len(x)*elem.Size[T](), elem.First(lanes)))
}

func plainDot[T Float](x, y []T) T {
	var most [asm.FoldBlock / 4]T
	lanes := most[:asm.FoldBlock/elem.Size[T]()]
	for len(x) > 0 {
		n := min(len(x), len(lanes))
		for i, v := range x[:n] {
			lanes[i] += times(v, y[i])
		}
		x, y = x[n:], y[n:]
	}
	for half := len(lanes) / 2; half > 0; half /= 2 {
		for i := range half {
			lanes[i] += lanes[i+half]
		}
	}
	return lanes[0]
}

// Axpby sets dst[i] = a*x[i] + b*y[i]. Both products are rounded, and are made even if a or b is zero, so
// a NaN in either vector shows. dst may be x or y itself, and must otherwise lie apart from both.
// It fails with [ErrLength] or [ErrOverlap].
func Axpby[T Float](dst []T, a T, x []T, b T, y []T) error {
	switch n := len(dst) * elem.Size[T](); {
	case len(x) != len(dst) || len(y) != len(dst):
		return fail("Axpby", ErrLength, "dst has %d elements, x has %d and y has %d", len(dst), len(x), len(y))
	case n > 0 && (elem.Shifted(dst, x, n) || elem.Shifted(dst, y, n)):
		return fail("Axpby", ErrOverlap, "dst at %p, x at %p and y at %p, each %d bytes", elem.First(dst), elem.First(x), elem.First(y), n)
	case n <= kernel.Chunk && n >= kernels.level.Vector && productsOf[T]().Axpby != nil && !race.Enabled:
		productsOf[T]().Axpby(elem.First(dst), elem.First(x), elem.First(y), n, elem.ToWord(a), elem.ToWord(b))
		return nil
	case kernels.err != nil:
		return badISA("Axpby")
	}
	for lo, chunk := 0, kernel.Chunk/elem.Size[T](); lo < len(dst); lo += chunk {
		hi := min(lo+chunk, len(dst))
		axpbyChunk(dst[lo:hi], a, x[lo:hi], b, y[lo:hi])
	}
	return nil
}

//go:noinline
func axpbyChunk[T Float](dst []T, a T, x []T, b T, y []T) {
	axpby, n := productsOf[T]().Axpby, len(dst)*elem.Size[T]()
	if axpby == nil || n < kernels.level.Vector {
		for i := range dst {
			dst[i] = times(a, x[i]) + times(b, y[i])
		}
		return
	}
	race.Read(elem.Bytes(x))
	race.Read(elem.Bytes(y))
	race.Write(elem.Bytes(dst))
	axpby(elem.First(dst), elem.First(x), elem.First(y), n, elem.ToWord(a), elem.ToWord(b))
}

// MatVec sets dst[i] = Dot(a[i*stride:][:len(x)], x). So rows that are shared out give the same bits on any
// number of ranks. As with gonum's matrices, stride is at least a row, and a may end with its last row.
// dst must lie apart from x, and from a's rows and the gaps between them. It fails with [ErrLength] or [ErrOverlap].
func MatVec[T Float](dst, a []T, stride int, x []T) error {
	extent, fits := extentOf(len(a), len(dst), len(x), stride)
	switch out := elem.Bytes(dst); {
	case !fits:
		return badMatrix("MatVec", len(a), len(dst), len(x), stride)
	case elem.Overlap(out, elem.Bytes(a[:extent])):
		return dstOverlaps("MatVec", out, "a", elem.Bytes(a[:extent]))
	case elem.Overlap(out, elem.Bytes(x)):
		return dstOverlaps("MatVec", out, "x", elem.Bytes(x))
	case kernels.err != nil:
		return badISA("MatVec")
	case extent == 0:
		clear(dst)
		return nil
	}
	n := len(x) * elem.Size[T]()
	if productsOf[T]().MatVec == nil || n > kernel.Chunk || race.Enabled {
		for i := range dst {
			dst[i] = Dot(a[i*stride:][:len(x)], x)
		}
		return nil
	}
	// A short row takes as long as a whole block. The shift spares a division.
	rows := kernel.Chunk >> bits.Len(uint(max(n, asm.FoldBlock)-1))
	for ; len(dst) > rows; dst, a = dst[rows:], a[rows*stride:] {
		matVecChunk(dst[:rows], a, stride, x)
	}
	matVecChunk(dst, a, stride, x)
	return nil
}

//go:noinline
func matVecChunk[T Float](dst, a []T, stride int, x []T) {
	productsOf[T]().MatVec(elem.First(dst), elem.First(a), elem.First(x), len(x)*elem.Size[T](), len(dst), stride*elem.Size[T]())
}
