package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
)

// A boxCopy is one schedule.Runner.CopyBox, ready to run.
type boxCopy struct {
	dst, src                       schedule.Span
	dstCells, srcCells             int // from the first to the last
	counts, dstStrides, srcStrides []int
}

func newBoxCopy(dst, src schedule.Span, counts, dstStrides, srcStrides []int) boxCopy {
	// A column one cell wide is one strided loop, and not a call for each row.
	for len(counts) > 1 && counts[len(counts)-1] == 1 {
		counts = counts[:len(counts)-1]
	}
	b := boxCopy{dst, src, 1, 1, counts, dstStrides, srcStrides}
	for dim, count := range counts {
		b.dstCells += (count - 1) * dstStrides[dim]
		b.srcCells += (count - 1) * srcStrides[dim]
	}
	return b
}

func (x *runner) CopyBox(dst, src schedule.Span, counts, dstStrides, srcStrides []int) {
	x.copyBoxes([]boxCopy{newBoxCopy(dst, src, counts, dstStrides, srcStrides)})
}

func (x *runner) CopyRows(dst, src schedule.Span, rows, n, stride int) {
	x.Guard.Check()
	to, from := x.view(dst, (rows-1)*stride+n), x.view(src, rows*n)
	if n == x.Type.Size {
		x.Type.CopyStrided(to, from, rows, stride/n, 1)
		return
	}
	for row := range rows {
		move.Copy(x.Type, to[row*stride:][:n], from[row*n:][:n], move.Pull)
	}
}

func (x *runner) copyBoxes(copies []boxCopy) {
	for i := range copies {
		x.Guard.Check()
		b, size := &copies[i], x.Type.Size
		to, from := x.view(b.dst, b.dstCells*size), x.view(b.src, b.srcCells*size)
		if len(b.counts) == 1 && (b.counts[0]*size <= elem.Line || b.dstStrides[0] != 1 || b.srcStrides[0] != 1) {
			x.Type.CopyStrided(to, from, b.counts[0], b.dstStrides[0], b.srcStrides[0])
		} else {
			x.copyBox(to, from, b.counts, b.dstStrides, b.srcStrides)
		}
	}
}

func (x *runner) copyBox(dst, src []byte, counts, dstStrides, srcStrides []int) {
	switch size := x.Type.Size; {
	case len(counts) > 1:
		for i := range counts[0] {
			x.copyBox(dst[i*dstStrides[0]*size:], src[i*srcStrides[0]*size:], counts[1:], dstStrides[1:], srcStrides[1:])
		}
	case dstStrides[0] == 1 && srcStrides[0] == 1:
		move.Copy(x.Type, dst[:counts[0]*size], src[:counts[0]*size], move.Pull)
	default:
		x.Type.CopyStrided(dst, src, counts[0], dstStrides[0], srcStrides[0])
	}
}
