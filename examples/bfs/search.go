package main

import (
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// An exchange sends each edge of out to the owner of its end, and returns those that come to the caller. in is empty, and lends its capacity.
type exchange func(g *graph, in, out []edge, level int) []edge

// nbx is the sparse exchange of Hoefler, Siebert and Lumsdaine. A rank sends only to those
// for whom it has something, and receives until a barrier shows that every send has been matched.
//
// Another collective must come between two of these, or a quick rank's next
// messages could reach one that has not yet seen the barrier end.
func (g *graph) nbx(in, out []edge, level int) []edge {
	for to := range g.byOwner {
		g.byOwner[to] = g.byOwner[to][:0]
	}
	for _, e := range out {
		to := g.owner(e.to)
		g.byOwner[to] = append(g.byOwner[to], e)
	}
	var sends []ranks.Request
	for to, edges := range g.byOwner {
		if len(edges) > 0 {
			sends = append(sends, ranks.Issend(g.c, edges, to, 0))
		}
	}
	g.messages = append(g.messages[:level], len(sends))
	for len(sends) > 0 {
		in = receiveIfAny(g.c, in)
		if sends[0].Done() {
			sends = sends[1:]
		}
	}
	for barrier := g.c.Ibarrier(); !barrier.Done(); {
		in = receiveIfAny(g.c, in)
	}
	return in
}

func receiveIfAny(c *ranks.Comm, in []edge) []edge {
	if status, found := c.Iprobe(ranks.AnySource, 0); found {
		in, _ = ranks.RecvAppend(c, in, status.Source, 0)
	}
	return in
}

func (g *graph) route(in, out []edge, _ int) []edge {
	return ranks.Route(g.c, in, out, func(i int) int { return g.owner(out[i].to) })
}

// unreached is the parent of a vertex that is not in the tree.
const unreached = -1

// search returns the parents of the rank's vertices.
func (g *graph) search(root int32, swap exchange) (parents []int32) {
	parents = slices.Repeat([]int32{unreached}, len(g.neighbours))
	var in, out []edge
	if g.owner(root) == g.c.Rank() {
		in = append(in, edge{root, root})
	}
	for level := 0; ; level++ {
		out = out[:0]
		for _, e := range in {
			if parents[g.local(e.to)] != unreached {
				continue
			}
			parents[g.local(e.to)] = e.from
			for _, next := range g.neighbours[g.local(e.to)] {
				out = append(out, edge{e.to, next})
			}
		}
		if ranks.AllreduceValue(g.c, len(out), combine.Max) == 0 {
			return parents
		}
		in = swap(g, in[:0], out, level)
	}
}
