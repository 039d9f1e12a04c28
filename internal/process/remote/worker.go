package remote

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
)

// A Worker is a rank, or the agent, as it works for the node. Only its owner uses it.
type Worker struct {
	Node *Node

	busy    []*member // the rank's, in the groups where it has had calls unfinished
	stirred []*Group
	runner  runner
	_       elem.Pad // the ranks' workers lie side by side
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
	w.dropIdle()
}

// Poll takes in one frame and does what that allows. It reports whether anything has happened.
func (w *Worker) Poll() bool {
	w.Node.lock()
	return w.pollLocked()
}

func (w *Worker) pollLocked() (found bool) {
	w.stirred, found = w.Node.poll(w.stirred[:0])
	for i, g := range w.stirred {
		w.stirred[i] = nil
		g.advance(w)
	}
	return found || len(w.stirred) > 0
}

func (w *Worker) dropIdle() {
	w.busy = slices.DeleteFunc(w.busy, func(m *member) bool {
		m.listed = !m.idle()
		return !m.listed
	})
}

// End lets go of what a run has left. Nobody may be working for the node.
func (w *Worker) End() {
	for _, m := range w.busy {
		m.listed = false
		m.group.reset()
	}
	*w = Worker{Node: w.Node}
}
