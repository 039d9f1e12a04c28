package elem

import (
	"math/bits"
	"unsafe" // a check of bounds for each row would take longer than its copy
)

// Rows is a copy of Count rows of Len bytes, which start so many bytes apart at each end. Both are positive.
type Rows struct{ Count, Len, DstStride, SrcStride int }

// Extents returns the bytes from the start of the first row to the end of the last, at each end.
func (r *Rows) Extents() (dst, src int) {
	return (r.Count-1)*r.DstStride + r.Len, (r.Count-1)*r.SrcStride + r.Len
}

// A RowLoop copies rows that hold no pointers. It checks no bounds.
type RowLoop func(r *Rows, dst, src *byte)

// Loop returns the loop for r. Up to two lines, a row costs less to copy than a call of copy does.
func (r *Rows) Loop() RowLoop {
	switch {
	case r.Len > 2*Line:
		return copyEach
	case r.Len > 32:
		return copyByVectors
	}
	return rowLoops[bits.Len(uint(r.Len))-1]
}

// A vector is the longest array that Go copies with no call, if the two may overlap.
type vector = [16]byte

func copyByVectors(r *Rows, dst, src *byte) {
	last := r.Len - len(vector{})
	for row := range r.Count {
		to, from := unsafe.Add(unsafe.Pointer(dst), row*r.DstStride), unsafe.Add(unsafe.Pointer(src), row*r.SrcStride)
		for at := 0; at < last; at += len(vector{}) {
			*(*vector)(unsafe.Add(to, at)) = *(*vector)(unsafe.Add(from, at))
		}
		*(*vector)(unsafe.Add(to, last)) = *(*vector)(unsafe.Add(from, last))
	}
}

func copyEach(r *Rows, dst, src *byte) {
	for row := range r.Count {
		copy(view[byte](unsafe.Add(unsafe.Pointer(dst), row*r.DstStride), r.Len), view[byte](unsafe.Add(unsafe.Pointer(src), row*r.SrcStride), r.Len))
	}
}

// rowLoops are by the logarithm of a row's length.
var rowLoops = [...]RowLoop{copyEnds[byte], copyEnds[[2]byte], copyEnds[[4]byte], copyEnds[[8]byte], copyEnds[vector], copyEnds[vector]}

// copyEnds copies the first and the last W of each row, which is all of a row that is one to two W long.
func copyEnds[W any](r *Rows, dst, src *byte) {
	to, from, last, dstStride, srcStride := unsafe.Pointer(dst), unsafe.Pointer(src), r.Len-Size[W](), r.DstStride, r.SrcStride
	for rows := r.Count; ; to, from = unsafe.Add(to, dstStride), unsafe.Add(from, srcStride) {
		*(*W)(to) = *(*W)(from)
		if last > 0 {
			*(*W)(unsafe.Add(to, last)) = *(*W)(unsafe.Add(from, last))
		}
		if rows--; rows == 0 { // before the step, since a pointer may not leave its array
			return
		}
	}
}
