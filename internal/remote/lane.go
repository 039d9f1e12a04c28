package remote

import "github.com/lockstep/lockstep/internal/wire"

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

// queueStep adds a frame to its lane. The caller holds mu.
func (n *Node) queueStep(f *wire.Frame) {
	key := laneKey{f.Context, f.From}
	l := n.lanes[key]
	if l.waiting != nil {
		n.stir(l.waiting)
	}
	n.lanes[key] = lane{frames: append(l.frames, *f)}
}

// takeStep returns the next frame from a process. If there is none, its coming stirs g.
func (n *Node) takeStep(g *Group, from int) (f wire.Frame, found bool) {
	n.lock()
	defer n.unlock()
	key := laneKey{g.context, from}
	switch frames := n.lanes[key].frames; len(frames) {
	case 0:
		n.lanes[key] = lane{waiting: g}
		return f, false
	case 1:
		delete(n.lanes, key)
		return frames[0], true
	default:
		n.lanes[key] = lane{frames: frames[1:]}
		return frames[0], true
	}
}

// stir has the current poll advance g. The caller holds mu.
func (n *Node) stir(g *Group) {
	g.stirred.Store(true)
	n.stirred = append(n.stirred, g)
}
