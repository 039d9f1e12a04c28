package diagnose

import (
	"slices"

	"github.com/lockstep/lockstep/internal/team"
)

// Search returns the indices in ranks of those that can never go on. It calls waitOf only for frozen
// ranks. A Wait names ranks by their numbers in the team, in which ranks[i] is number first+i.
//
// Every rank that is not frozen or stopped is taken to be running, and able to end any wait for it,
// as is any in another process. A rank that is stuck even then is deadlocked. proof/deadlock.pml is the model.
func Search(ranks []*team.Rank, first int, waitOf func(index int) Wait) []int {
	w := waits{first: first, still: make([]bool, len(ranks)+1), arrivals: map[SyncPoint]int{}, senders: map[Group]int{}}
	w.graph = newGraph(len(w.still))
	asleep, stopped, thaw := team.FreezeSleepers(ranks)
	defer thaw()
	for _, index := range stopped {
		w.still[index] = true
		w.Any(index) // step: deadlock.stopped
	}
	for _, index := range asleep {
		w.still[index] = true
	}
	for _, index := range asleep {
		w.add(index, waitOf(index))
	}
	isStuck := w.Solve()
	return slices.DeleteFunc(asleep, func(index int) bool { return !isStuck[index] })
}

// waits is the wait-for graph of a team. Its first nodes are the ranks, and then one for
// all other processes. Ranks that wait for the same thing share a node, which keeps the graph linear.
type waits struct {
	graph
	first    int
	still    []bool // by node: asleep or stopped, so that its state may be read
	arrivals map[SyncPoint]int
	senders  map[Group]int
}

// nodeOf returns the node of the rank with this number in the team. Ranks of other processes share one.
func (w *waits) nodeOf(id int) int { return int(min(uint(id-w.first), uint(len(w.still)-1))) }

func (w *waits) nodesOf(ids []int) []int {
	nodes := make([]int, len(ids))
	for i, id := range ids {
		nodes[i] = w.nodeOf(id)
	}
	return nodes
}

func (w *waits) add(node int, wait Wait) {
	nodes := w.nodesOf(wait.Partners)
	for _, point := range wait.SyncPoints {
		nodes = append(nodes, w.syncPoint(point)) // step: deadlock.rendezvous
	}
	for _, g := range wait.Anyone {
		nodes = append(nodes, w.anyone(g))
	}
	if wait.AnyOf { // step: deadlock.any-of
		w.Any(node, nodes...) // step: deadlock.any
	} else {
		w.All(node, nodes...) // step: deadlock.all
	}
}

// syncPoint returns the node that is free once every member can reach point.
func (w *waits) syncPoint(point SyncPoint) int {
	node, ok := w.arrivals[point]
	if !ok {
		node = w.Node()
		w.All(node, w.nodesOf(point.absent(func(id int) bool { return w.still[w.nodeOf(id)] }))...) // step: deadlock.absentees
		w.arrivals[point] = node
	}
	return node
}

// anyone returns the node that is free once some rank of g is.
func (w *waits) anyone(g Group) int {
	node, ok := w.senders[g]
	if !ok {
		node = w.Node()
		w.Any(node, w.nodesOf(g.TeamRanks())...) // step: deadlock.sources
		w.senders[g] = node
	}
	return node
}
