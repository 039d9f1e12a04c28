package remote

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// A Worker is a rank, or the agent, as it works for the node. Only its owner uses it.
type Worker struct {
	Node *Node

	busy     []*member // the rank's, in the groups where it has had calls unfinished
	runnable []*Group
	runner   runner
	_        elem.Pad // the ranks' workers lie side by side
}

// Busy reports whether the rank may have a collective unfinished.
func (w *Worker) Busy() bool { return len(w.busy) > 0 }

// Progress does what it can for the rank's collectives, after a poll if nobody else is at the node.
func (w *Worker) Progress() {
	if n := w.Node; n.wanted.Load() == 0 && n.wanted.CompareAndSwap(0, 1) {
		if !n.polled.Load() {
			n.polled.Store(true)
		}
		n.mu.Lock()
		w.pollLocked()
	}
	for _, m := range w.busy {
		m.group.advance(w)
	}
	w.busy = slices.DeleteFunc(w.busy, func(m *member) bool {
		m.listed = !m.idle()
		return !m.listed
	})
}

// Poll takes in one frame and does what that allows. It reports whether anything has happened.
func (w *Worker) Poll() bool {
	w.Node.lock()
	return w.pollLocked()
}

func (w *Worker) pollLocked() (found bool) {
	w.runnable, found = w.Node.poll(w.runnable[:0])
	for i, g := range w.runnable {
		w.runnable[i] = nil
		g.advance(w)
	}
	return found || len(w.runnable) > 0
}

// End lets go of what a run has left. Nobody may be working for the node.
func (w *Worker) End() {
	for _, m := range w.busy {
		m.listed = false
		m.group.reset()
	}
	*w = Worker{Node: w.Node}
}

// A runner does a worker's copies and folds, as a [cross.Worker].
type runner struct {
	*segment
	kernel *kernel.Kernel
	tiles  []byte
}

func (r *runner) from(s schedule.Span) []byte {
	if s.Buffer() == schedule.InTiles {
		return r.tiles[s.At:]
	}
	return r.whole(s)[s.At:]
}

func (r *runner) Copy(dst, src schedule.Span, n int) {
	if dst.Buffer() != schedule.InDst || len(r.whole(dst)) > 0 {
		move.Copy(r.typ, r.from(dst)[:n], r.from(src)[:n], tuning.Plain)
	}
}

func (r *runner) Combine(dst, left, right schedule.Span, n int) {
	r.kernel.Apply(r.from(dst)[:n], r.from(left)[:n], r.from(right)[:n])
}

func (r *runner) ReserveTiles(n int) {
	if n > len(r.tiles) {
		r.tiles = elem.Aligned(n, elem.Line)
	}
}

func (r *runner) CopyBox(dst, src schedule.Span, counts, dstStrides, srcStrides []int) {
	move.SplitBox(r.typ.Size, counts, dstStrides, srcStrides, func(dstAt, srcAt int, rows elem.Rows) {
		move.CopyRows(r.typ, r.from(dst)[dstAt:], r.from(src)[srcAt:], rows, tuning.Plain)
	})
}
