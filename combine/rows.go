package combine

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
)

// FoldRows sets dst = dst ∘ a[i*stride:][:len(dst)], for i from 0 to rows-1 in turn. That gives a matrix's
// column sums and the like, with the bits of [Into] on each row. stride is at least a row, and a may end
// with its last row. dst must lie apart from a's rows and the gaps between them.
// It fails with [ErrLength], [ErrOverlap] or [ErrOp].
func FoldRows[T any](dst, a []T, rows, stride int, op Op[T]) error {
	if op == nil {
		return badOp("FoldRows", nil)
	}
	extent, fits := extentOf(len(a), rows, len(dst), stride)
	switch k, out := kernel.Of[T](op()).Unwrap(), elem.Bytes(dst); {
	case k == nil || k.Err != nil:
		return badOp("FoldRows", k)
	case !k.Whole(len(dst)):
		return badLengths("FoldRows", k, len(dst))
	case !fits:
		return badMatrix("FoldRows", len(a), rows, len(dst), stride)
	case elem.Overlap(out, elem.Bytes(a[:extent])):
		return dstOverlaps("FoldRows", out, "a", elem.Bytes(a[:extent]))
	case len(out) > 0 && rows > 0:
		// A lone row's stride may be of any size, and is cut so that its bytes cannot overflow.
		k.ApplyRows(out, elem.Bytes(a[:extent]), rows, min(stride, extent)*elem.Size[T]())
	}
	return nil
}

// extentOf returns the elements from the start of a matrix's first row to the end of its last.
// It reports whether the shape is valid, and fits in so many elements.
func extentOf(elements, rows, cols, stride int) (extent int, fits bool) {
	if rows <= 0 || cols == 0 {
		return 0, rows >= 0 && stride >= cols
	}
	over, last := bits.Mul(uint(rows-1), uint(stride))
	return int(last) + cols, stride >= cols && cols <= elements && over == 0 && last <= uint(elements-cols)
}
