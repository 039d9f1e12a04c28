package remote

import (
	"slices"

	"github.com/lockstep/lockstep/internal/process/wire"
)

// A stepQueue has the steps that one process has sent on one communicator, until they are taken.
// The communicator need not have been made here yet. A queue has frames, or else a group that waits for one.
type stepQueue struct {
	frames  []wire.Frame
	waiting *Group
}

type queueKey struct {
	context uint64
	from    int
}

// A handover stands in for the queue of one group that waits, which spares a short call four searches of the map.
type handover struct {
	group *Group // or nil, while it is free
	key   queueKey
	full  bool
	frame wire.Frame
}

// queueStep adds a frame to its step queue. The caller holds mu.
func (n *Node) queueStep(f *wire.Frame) {
	key := queueKey{f.Context, f.From}
	if h := &n.handover; h.group != nil && h.key == key && !h.full {
		h.frame, h.full = *f, true
		n.markRunnable(h.group)
		return
	}
	q := n.queues[key]
	if q.waiting != nil {
		n.markRunnable(q.waiting)
	}
	if q.frames == nil {
		q.frames, n.spareFrames = n.spareFrames, nil
	}
	n.queues[key] = stepQueue{frames: append(q.frames, *f)}
}

// takeStep fills f with the next frame from a process. If there is none, its arrival makes g runnable.
func (n *Node) takeStep(g *Group, from int, f *wire.Frame) (found bool) {
	n.lock()
	defer n.unlock()
	key, h := queueKey{g.context, from}, &n.handover
	if h.group == g {
		if found = h.full; found {
			*f, h.group, h.full = h.frame, nil, false
		}
		return found
	}
	q, queued := n.queues[key]
	switch {
	case !queued && h.group == nil:
		h.group, h.key = g, key
		return false
	case q.frames == nil:
		n.queues[key] = stepQueue{waiting: g}
		return false
	}
	*f = q.frames[0]
	frames := slices.Delete(q.frames, 0, 1) // a sender is never more than a few frames ahead
	if len(frames) > 0 {
		n.queues[key] = stepQueue{frames: frames}
	} else {
		delete(n.queues, key)
		n.spareFrames = frames
	}
	return true
}

// markRunnable has the current poll advance g. The caller holds mu.
func (n *Node) markRunnable(g *Group) {
	g.runnable.Store(true)
	n.runnable = append(n.runnable, g)
}
