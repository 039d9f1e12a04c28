package ranks

import (
	"slices"

	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/stuck"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/words"
)

// Search looks for a deadlock.
//
// It freezes the sleepers one by one, and then looks at them again. A rank wakes
// everyone that it has served before it sleeps or stops, so one that is still
// asleep at the second look is owed nothing by any frozen or stopped rank. Every
// other rank is taken to be running, and able to give anything. What is stuck even
// then is stuck for good. proof/deadlock.pml is the model.
func (t *work) Search() *team.Failure {
	w := waits{still: make([]bool, len(t.ranks)), arrivals: map[meeting]int{}, senders: map[*mail.Group]int{}}
	var frozen []*rank
	for _, r := range t.ranks {
		w.Node()
		if r.Stopped() {
			w.still[r.ID] = true
			w.Any(r.ID)
		} else if r.Waiter.Freeze() {
			frozen = append(frozen, r)
		}
	}
	defer func() {
		for _, r := range frozen {
			r.Waiter.Thaw()
		}
	}()
	sleepers := slices.DeleteFunc(slices.Clone(frozen), func(r *rank) bool { return !r.Waiter.Asleep() })
	for _, r := range sleepers {
		w.still[r.ID] = true
	}
	for _, r := range sleepers {
		w.add(r)
	}
	isStuck := w.Solve()
	involved := slices.DeleteFunc(sleepers, func(r *rank) bool { return !isStuck[r.ID] })
	if len(involved) == 0 {
		return nil
	}
	return &team.Failure{
		Cause:  words.Errorf(ErrDeadlock, "%s can never go on", words.Plural(len(involved), "rank")),
		Report: func() string { return report(withAwaited(t.ranks, involved), true) },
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
		w.All(r.ID, w.shared(meeting{c.group, c.meet.Seq}))
		return
	}
	var nodes []int
	for _, request := range r.call.awaited {
		if !request.Finished() {
			nodes = append(nodes, w.partner(request))
		}
	}
	if r.call.anyOf && len(nodes) == len(r.call.awaited) {
		w.Any(r.ID, nodes...)
	} else if !r.call.anyOf {
		w.All(r.ID, nodes...)
	}
}

// shared returns the node that is free once every member can reach m.
func (w *waits) shared(m meeting) int {
	node, ok := w.arrivals[m]
	if !ok {
		var absent []int
		for rank, r := range m.ranks {
			if w.still[r.ID] && m.comms[rank].meet.Seq < m.seq {
				absent = append(absent, r.ID)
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
