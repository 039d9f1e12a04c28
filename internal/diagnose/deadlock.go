package diagnose

import (
	"slices"

	"github.com/lockstep/lockstep/internal/stuck"
	"github.com/lockstep/lockstep/internal/team"
)

// Search returns the ranks that can never go on. It asks waitOf only of frozen ranks.
//
// It freezes the sleepers one by one, and then looks at them again. A rank wakes
// everyone that it has served before it sleeps or stops, so one that is still
// asleep at the second look is owed nothing by any frozen or stopped rank. Every
// other rank is taken to be running, and able to give anything. What is stuck even
// then is stuck for good. proof/deadlock.pml is the model.
func Search(ranks []*team.Rank, waitOf func(id int) Wait) (ids []int) {
	w := waits{still: make([]bool, len(ranks)), arrivals: map[Meeting]int{}, senders: map[Group]int{}}
	var frozen []*team.Rank
	for _, r := range ranks {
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
	for _, r := range frozen {
		if r.Waiter.Asleep() {
			w.still[r.ID], ids = true, append(ids, r.ID)
		}
	}
	for _, id := range ids {
		w.add(id, waitOf(id))
	}
	isStuck := w.Solve()
	return slices.DeleteFunc(ids, func(id int) bool { return !isStuck[id] })
}

// waits is the graph of who waits for whom. Its first nodes are the ranks. Ranks
// that wait for the same thing share a node, which keeps the graph linear.
type waits struct {
	stuck.Graph
	still    []bool // asleep or stopped, so that its state may be read
	arrivals map[Meeting]int
	senders  map[Group]int
}

func (w *waits) add(id int, wait Wait) {
	nodes := slices.Clone(wait.Partners)
	for _, m := range wait.Meetings {
		nodes = append(nodes, w.meeting(m))
	}
	for _, g := range wait.Anyone {
		nodes = append(nodes, w.anyone(g))
	}
	if wait.AnyOf {
		w.Any(id, nodes...)
	} else {
		w.All(id, nodes...)
	}
}

// meeting returns the node that is free once every member can reach m.
func (w *waits) meeting(m Meeting) int {
	node, ok := w.arrivals[m]
	if !ok {
		node = w.Node()
		w.All(node, m.absent(func(id int) bool { return w.still[id] })...)
		w.arrivals[m] = node
	}
	return node
}

// anyone returns the node that is free once some rank of g is.
func (w *waits) anyone(g Group) int {
	node, ok := w.senders[g]
	if !ok {
		node = w.Node()
		w.Any(node, g.TeamRanks()...)
		w.senders[g] = node
	}
	return node
}
