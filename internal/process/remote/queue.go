package remote

import (
	"slices"

	"github.com/lockstep/lockstep/internal/process/wire"
)

// A stepQueue has the steps that one process has sent on one communicator, until they are taken.
// The communicator need not have been made here yet.
type stepQueue struct {
	frames  []wire.Frame
	waiting *Group // or nil
}

type queueKey struct {
	context uint64
	from    int
}

// queueOf returns the queue with this key, which lasts until it is empty. The caller holds mu.
func (n *Node) queueOf(key queueKey) *stepQueue {
	l := n.queues[key]
	if l == nil {
		l, n.spareQueue = n.spareQueue, nil
		if l == nil {
			l = new(stepQueue)
		}
		n.queues[key] = l
	}
	return l
}

// queueStep adds a frame to its step queue. The caller holds mu.
func (n *Node) queueStep(f *wire.Frame) {
	l := n.queueOf(queueKey{f.Context, f.From})
	l.frames = append(l.frames, *f)
	if l.waiting != nil {
		n.markRunnable(l.waiting)
		l.waiting = nil
	}
}

// takeStep returns the next frame from a process. If there is none, its arrival makes g runnable.
func (n *Node) takeStep(g *Group, from int) (f wire.Frame, found bool) {
	n.lock()
	defer n.unlock()
	key := queueKey{g.context, from}
	l := n.queueOf(key)
	if len(l.frames) == 0 {
		l.waiting = g
		return f, false
	}
	f = l.frames[0]
	l.frames = slices.Delete(l.frames, 0, 1) // a sender is never more than a few frames ahead
	if len(l.frames) == 0 {
		delete(n.queues, key)
		n.spareQueue = l
	}
	return f, true
}

// markRunnable has the current poll advance g. The caller holds mu.
func (n *Node) markRunnable(g *Group) {
	g.runnable.Store(true)
	n.runnable = append(n.runnable, g)
}
