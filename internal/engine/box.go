package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// A boxCopy is one schedule.Runner.CopyBox, ready to run.
type boxCopy struct {
	dst, src           schedule.Span
	dstBytes, srcBytes int // from the first cell to the end of the last
	// If strided is set, the box is one loop over so many cells.
	strided                     bool
	count, dstStride, srcStride int

	counts, dstStrides, srcStrides []int
}

func newBoxCopy(dst, src schedule.Span, size int, counts, dstStrides, srcStrides []int) boxCopy {
	// A column one cell wide is one strided loop, and not a call for each row.
	for len(counts) > 1 && counts[len(counts)-1] == 1 {
		counts = counts[:len(counts)-1]
	}
	b := boxCopy{dst, src, size, size, false, counts[0], dstStrides[0], srcStrides[0], counts, dstStrides, srcStrides}
	b.strided = len(counts) == 1 && (b.count*size <= elem.Line || b.dstStride != 1 || b.srcStride != 1)
	for dim, count := range counts {
		b.dstBytes += (count - 1) * dstStrides[dim] * size
		b.srcBytes += (count - 1) * srcStrides[dim] * size
	}
	return b
}

func (x *runner) CopyBox(dst, src schedule.Span, counts, dstStrides, srcStrides []int) {
	x.copyBoxes([]boxCopy{newBoxCopy(dst, src, x.Type.Size, counts, dstStrides, srcStrides)})
}

func (x *runner) CopyRows(dst, src schedule.Span, rows, n, stride int) {
	x.Guard.Check()
	to, from := x.view(dst, (rows-1)*stride+n), x.view(src, rows*n)
	if n == x.Type.Size {
		x.Type.CopyStrided(to, from, rows, stride/n, 1)
		return
	}
	for row := range rows {
		move.Copy(x.Type, to[row*stride:][:n], from[row*n:][:n], tuning.Plain)
	}
}

// copyBoxes finds its spans without view, which would be half the cost of a small halo.
func (x *runner) copyBoxes(copies []boxCopy) {
	for i := range copies {
		x.Guard.Check()
		b := &copies[i]
		to, from := x.Dst, x.Dst
		switch {
		case b.dst.Buffer() == schedule.InKept: // only the rank itself packs
			to = x.kept
		case b.src.Buffer() == schedule.InKept:
			from = x.slot(b.src.Of()).Kept(b.src.At + b.srcBytes)
		default:
			from = x.slot(b.src.Of()).Dst()
		}
		if b.dst.Of() != x.rank {
			to = x.slot(b.dst.Of()).Dst()
		}
		to, from = to[b.dst.At:b.dst.At+b.dstBytes], from[b.src.At:b.src.At+b.srcBytes]
		if b.strided {
			x.Type.CopyStrided(to, from, b.count, b.dstStride, b.srcStride)
		} else {
			move.Box(x.Type, to, from, b.counts, b.dstStrides, b.srcStrides)
		}
	}
}
