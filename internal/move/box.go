package move

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/tuning"
)

// CopyRows copies rows from the start of one view of type t to the start of another.
func CopyRows(t *elem.Type, dst, src []byte, r elem.Rows, way tuning.Way) {
	if IsPlain(r.Len, way) && !t.Pointers {
		dstBytes, srcBytes := r.Extents()
		r.Loop()(&elem.Hidden([]elem.Rows{r})[0], &dst[:dstBytes][0], &src[:srcBytes][0])
		return
	}
	for row := range r.Count {
		Copy(t, dst[row*r.DstStride:][:r.Len], src[row*r.SrcStride:][:r.Len], way)
	}
}

// mostRows leaves the lines of one copy in the L1, for the face that lies in the same lines.
const mostRows = 128

// SplitBox cuts the copy of a box between two arrays into Rows, and calls f on each with the bytes at which it starts.
// The box is not empty, its elements have this size, and the strides count elements.
func SplitBox(size int, counts, dstStrides, srcStrides []int, f func(dstAt, srcAt int, rows elem.Rows)) {
	rows, dims := elem.Rows{Count: 1, Len: size}, len(counts)
	for ; dims > 0 && (counts[dims-1] == 1 || dstStrides[dims-1]*size == rows.Len && srcStrides[dims-1]*size == rows.Len); dims-- {
		rows.Len *= counts[dims-1]
	}
	// The rows go along the last dimension, whose cells are nearest to each other, unless that is as thin as a halo.
	along := dims - 1
	if dims > 0 {
		if counts[along] < 8 {
			along = slices.Index(counts, slices.Max(counts[:dims]))
		}
		rows.Count, rows.DstStride, rows.SrcStride = counts[along], dstStrides[along]*size, srcStrides[along]*size
	}
	var visit func(dim, dstAt, srcAt int)
	visit = func(dim, dstAt, srcAt int) {
		switch dim {
		case dims:
			for row, part := 0, rows; row < rows.Count; row += mostRows {
				part.Count = min(mostRows, rows.Count-row)
				f(dstAt+row*rows.DstStride, srcAt+row*rows.SrcStride, part)
			}
		case along:
			visit(dim+1, dstAt, srcAt)
		default:
			for i := range counts[dim] {
				visit(dim+1, dstAt+i*dstStrides[dim]*size, srcAt+i*srcStrides[dim]*size)
			}
		}
	}
	visit(0, 0, 0)
}
