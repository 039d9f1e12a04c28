package remote

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// memory is what the spans of a call stand for.
type memory struct {
	typ        *elem.Type
	srcs, dsts [][]byte
	heard      [][]byte // the bodies that the stretch has received
	scratch    []byte
}

// whole returns the buffer that a span lies in.
func (m *memory) whole(s schedule.Span) []byte {
	switch s.Buffer() {
	case schedule.InSrc:
		return m.srcs[s.Of()]
	case schedule.InDst:
		return m.dsts[s.Of()]
	case schedule.InIn:
		return m.heard[s.Of()]
	}
	return m.scratch
}

// A runner is a worker's cross.Worker.
type runner struct {
	*memory
	kernel *kernel.Kernel
	tiles  []byte
}

func (h *runner) from(s schedule.Span) []byte {
	if s.Buffer() == schedule.InTiles {
		return h.tiles[s.At:]
	}
	return h.whole(s)[s.At:]
}

func (h *runner) Copy(dst, src schedule.Span, n int) {
	if dst.Buffer() != schedule.InDst || len(h.whole(dst)) > 0 {
		move.Copy(h.typ, h.from(dst)[:n], h.from(src)[:n], tuning.Plain)
	}
}

func (h *runner) Combine(dst, left, right schedule.Span, n int) {
	h.kernel.Apply(h.from(dst)[:n], h.from(left)[:n], h.from(right)[:n])
}

func (h *runner) ReserveTiles(n int) {
	if n > len(h.tiles) {
		h.tiles = elem.Aligned(n, elem.Line)
	}
}

func (h *runner) CopyBox(dst, src schedule.Span, counts, dstStrides, srcStrides []int) {
	move.Box(h.typ, h.from(dst), h.from(src), counts, dstStrides, srcStrides)
}
