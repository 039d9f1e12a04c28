package diagnose

// A graph is an AND-OR wait-for graph. Its nodes are numbered from 0.
type graph struct {
	needs      []int   // how many more of a node's edges must come free
	dependents [][]int // the reverse edges
}

// newGraph returns a graph of so many free nodes.
func newGraph(nodes int) graph { return graph{make([]int, nodes), make([][]int, nodes)} }

// Node adds a node that is free: it waits for nothing.
func (g *graph) Node() int {
	g.needs, g.dependents = append(g.needs, 0), append(g.dependents, nil)
	return len(g.needs) - 1
}

// All makes node wait for every one of others.
func (g *graph) All(node int, others ...int) { g.link(node, len(others), others) }

// Any makes node wait for one of others, and so for ever if there are none.
func (g *graph) Any(node int, others ...int) { g.link(node, 1, others) }

func (g *graph) link(node, needs int, others []int) {
	g.needs[node] = needs
	for _, other := range others {
		g.dependents[other] = append(g.dependents[other], node)
	}
}

// Solve returns, for each node, whether it is stuck: whether it would still wait
// if every free node released the nodes that wait for it. It takes linear time, and
// leaves the graph unusable.
func (g *graph) Solve() []bool {
	var free []int
	for node, needs := range g.needs {
		if needs == 0 {
			free = append(free, node)
		}
	}
	for i := 0; i < len(free); i++ {
		for _, node := range g.dependents[free[i]] {
			if g.needs[node]--; g.needs[node] == 0 {
				free = append(free, node)
			}
		}
	}
	stuck := make([]bool, len(g.needs))
	for node, needs := range g.needs {
		stuck[node] = needs > 0
	}
	return stuck
}
