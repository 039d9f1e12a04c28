package remote

import (
	"slices"

	"github.com/lockstep/lockstep/internal/process/wire"
)

// A lane has the steps that one process has sent on one communicator, until they are taken.
// The communicator need not have been made here yet.
type lane struct {
	frames  []wire.Frame
	waiting *Group // or nil
}

type laneKey struct {
	context uint64
	from    int
}

// laneOf returns a lane, which lasts until it is empty. The caller holds mu.
func (n *Node) laneOf(key laneKey) *lane {
	l := n.lanes[key]
	if l == nil {
		l, n.spareLane = n.spareLane, nil
		if l == nil {
			l = new(lane)
		}
		n.lanes[key] = l
	}
	return l
}

// queueStep adds a frame to its lane. The caller holds mu.
func (n *Node) queueStep(f *wire.Frame) {
	l := n.laneOf(laneKey{f.Context, f.From})
	l.frames = append(l.frames, *f)
	if l.waiting != nil {
		n.stir(l.waiting)
		l.waiting = nil
	}
}

// takeStep returns the next frame from a process. If there is none, its coming stirs g.
func (n *Node) takeStep(g *Group, from int) (f wire.Frame, found bool) {
	n.lock()
	defer n.unlock()
	key := laneKey{g.context, from}
	l := n.laneOf(key)
	if len(l.frames) == 0 {
		l.waiting = g
		return f, false
	}
	f = l.frames[0]
	l.frames = slices.Delete(l.frames, 0, 1) // a sender is never more than a few frames ahead
	if len(l.frames) == 0 {
		delete(n.lanes, key)
		n.spareLane = l
	}
	return f, true
}

// stir has the current poll advance g. The caller holds mu.
func (n *Node) stir(g *Group) {
	g.stirred.Store(true)
	n.stirred = append(n.stirred, g)
}
