package ranks

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/stuck"
)

// A deadlock can form only when a rank falls asleep or stops. Each of those arms
// a timer, which sets when the search happens and plays no part in its verdict.
//
// The search freezes the sleepers one by one, and then looks at them again. A
// rank wakes everyone that it has served before it sleeps or stops, so one that
// is still asleep at the second look is owed nothing by any frozen or stopped
// rank. Every other rank is taken to be running, and able to give anything. What
// is stuck even then is stuck for good. proof/deadlock.pml is the model.
type detector struct {
	_     elem.Pad
	armed atomic.Bool
	timer atomic.Pointer[time.Timer]
	_     elem.Pad
}

func (t *Team) suspect() {
	if d := &t.detector; !d.armed.Load() && d.armed.CompareAndSwap(false, true) {
		// A search takes about a microsecond a rank.
		d.timer.Store(time.AfterFunc(t.patience+time.Duration(t.Size())*10*time.Microsecond, t.search))
	}
}

func (d *detector) stop() {
	if timer := d.timer.Load(); timer != nil {
		timer.Stop()
	}
}

func (t *Team) search() {
	t.detector.armed.Store(false) // first, so that whatever the search misses arms another
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.running || t.failure != nil {
		return
	}
	w := waits{still: make([]bool, t.Size()), arrivals: map[meeting]int{}, senders: map[*mail.Group]int{}}
	var frozen []*rank
	for _, r := range t.ranks {
		if w.Node(); r.stopped.Load() == t.generation.Load() {
			w.still[r.id] = true
			w.Any(r.id)
		} else if r.waiter.Freeze() {
			frozen = append(frozen, r)
		}
	}
	defer func() {
		for _, r := range frozen {
			r.waiter.Thaw()
		}
	}()
	sleepers := slices.DeleteFunc(slices.Clone(frozen), func(r *rank) bool { return !r.waiter.Asleep() })
	for _, r := range sleepers {
		w.still[r.id] = true
	}
	for _, r := range sleepers {
		w.add(r)
	}
	isStuck := w.Solve()
	if involved := slices.DeleteFunc(sleepers, func(r *rank) bool { return !isStuck[r.id] }); len(involved) > 0 {
		t.failLocked(&failure{errorf(ErrDeadlock, "%s can never go on", plural(len(involved), "rank")), func() string {
			return report(withAwaited(t.ranks, involved), true)
		}})
	}
}

// waits is the graph of who waits for whom. Its first nodes are the ranks. Ranks
// that wait for the same thing share a node, which keeps the graph linear.
type waits struct {
	stuck.Graph
	still    []bool // asleep or stopped, so that its state may be read
	arrivals map[meeting]int
	senders  map[*mail.Group]int
}

type meeting struct {
	*group
	seq uint64
}

func (w *waits) add(r *rank) {
	c := r.call.comm
	if r.call.kind.collective() {
		w.All(r.id, w.shared(meeting{c.group, c.meet.Seq}))
		return
	}
	var nodes []int
	for _, request := range r.call.awaited {
		if !request.Finished() {
			nodes = append(nodes, w.partner(request))
		}
	}
	if r.call.anyOf && len(nodes) == len(r.call.awaited) {
		w.Any(r.id, nodes...)
	} else if !r.call.anyOf {
		w.All(r.id, nodes...)
	}
}

// shared returns the node that is free once every member can reach m.
func (w *waits) shared(m meeting) int {
	node, ok := w.arrivals[m]
	if !ok {
		var absent []int
		for rank, r := range m.ranks {
			if w.still[r.id] && m.comms[rank].meet.Seq < m.seq {
				absent = append(absent, r.id)
			}
		}
		node = w.Node()
		w.All(node, absent...)
		w.arrivals[m] = node
	}
	return node
}

// partner returns the node that is free once someone can complete the request.
func (w *waits) partner(request *mail.Request) int {
	g := request.Group
	if request.Peer != AnySource {
		return g.Boxes[request.Peer].Rank
	}
	node, ok := w.senders[g]
	if !ok {
		node = w.Node()
		w.Any(node, teamRanks(g)...)
		w.senders[g] = node
	}
	return node
}

func teamRanks(g *mail.Group) []int {
	ids := make([]int, len(g.Boxes))
	for i, box := range g.Boxes {
		ids[i] = box.Rank
	}
	return ids
}
