package main

import (
	"math/rand/v2"

	"github.com/lockstep/lockstep/ranks"
)

// An edge joins two vertices. In a search it says that from has reached to.
type edge struct{ from, to int32 }

// edgeFactor is Graph500's: the edges for each vertex.
const edgeFactor = 16

// kronecker returns edge i of a graph of 1<<scale vertices. Each bit of its ends falls in a
// quadrant with Graph500's chances of 57, 19, 19 and 5%, so a few vertices have most edges.
func kronecker(scale, i int) edge {
	random := rand.NewPCG(uint64(i), uint64(scale))
	var from, to uint32
	for bit := range scale {
		switch chance := random.Uint64() % 100; {
		case chance < 57:
		case chance < 57+19:
			to |= 1 << bit
		case chance < 57+19+19:
			from |= 1 << bit
		default:
			from, to = from|1<<bit, to|1<<bit
		}
	}
	return edge{scramble(from, scale), scramble(to, scale)}
}

// scramble renumbers the vertices, so that the busy ones do not all fall to one rank.
func scramble(v uint32, scale int) int32 {
	v = v * 0x9E3779B1 & (1<<scale - 1)
	return int32(v ^ v>>(scale/2+1))
}

// A graph is one rank's part: the neighbours of the vertices that it owns.
type graph struct {
	c          *ranks.Comm
	neighbours [][]int32 // by local index

	// NBX keeps the edges that it sends to each rank, and how many messages it has sent at each level.
	byOwner  [][]edge
	messages []int
}

func (g *graph) owner(v int32) int { return int(v) % g.c.Size() }
func (g *graph) local(v int32) int { return int(v) / g.c.Size() }

// newGraph has each rank draw a share of the edges, and send each to the owners of its ends.
func newGraph(c *ranks.Comm, scale int) *graph {
	g := &graph{c: c, neighbours: make([][]int32, (1<<scale+c.Size()-1)/c.Size()), byOwner: make([][]edge, c.Size())}
	lo, hi := c.Block(edgeFactor << scale)
	drawn := make([]edge, 0, 2*(hi-lo))
	for i := lo; i < hi; i++ {
		e := kronecker(scale, i)
		drawn = append(drawn, e, edge{e.to, e.from})
	}
	for _, e := range ranks.Route(c, drawn[:0], drawn, func(i int) int { return g.owner(drawn[i].from) }) {
		g.neighbours[g.local(e.from)] = append(g.neighbours[g.local(e.from)], e.to)
	}
	return g
}
