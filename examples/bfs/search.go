package main

import (
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// An exchange sends out[r] to each rank r, and appends to in what the others send.
type exchange func(c *ranks.Comm, in []edge, out [][]edge) []edge

// nbx is the sparse exchange of Hoefler, Siebert and Lumsdaine. A rank sends only to those
// for whom it has something, and receives until a barrier shows that every send has been matched.
//
// Another collective must come between two of these, or a quick rank's next
// messages could reach one that has not yet seen the barrier end.
func nbx(c *ranks.Comm, in []edge, out [][]edge) []edge {
	var sends []ranks.Request
	for to, edges := range out {
		if len(edges) > 0 {
			sends = append(sends, ranks.Issend(c, edges, to, 0))
		}
	}
	for len(sends) > 0 {
		in = receiveIfAny(c, in)
		if sends[0].Done() {
			sends = sends[1:]
		}
	}
	for barrier := c.Ibarrier(); !barrier.Done(); {
		in = receiveIfAny(c, in)
	}
	return in
}

func receiveIfAny(c *ranks.Comm, in []edge) []edge {
	status, found := c.Iprobe(ranks.AnySource, 0)
	if !found {
		return in
	}
	had := len(in)
	in = slices.Grow(in, status.Count)[:had+status.Count]
	ranks.Recv(c, in[had:], status.Source, 0)
	return in
}

func alltoallv(c *ranks.Comm, in []edge, out [][]edge) []edge {
	return append(in, ranks.Alltoallv(c, in[len(in):], out, nil)...)
}

// unreached is the parent of a vertex that is not in the tree.
const unreached = -1

// search returns the parents of the rank's vertices, and the messages of all ranks at each level.
func (g *graph) search(root int32, swap exchange) (parents []int32, messages []int) {
	parents = slices.Repeat([]int32{unreached}, len(g.neighbours))
	out := make([][]edge, g.c.Size())
	var in []edge
	if g.owner(root) == g.c.Rank() {
		in = append(in, edge{root, root})
	}
	for {
		for to := range out {
			out[to] = out[to][:0]
		}
		for _, e := range in {
			if parents[g.local(e.to)] != unreached {
				continue
			}
			parents[g.local(e.to)] = e.from
			for _, next := range g.neighbours[g.local(e.to)] {
				out[g.owner(next)] = append(out[g.owner(next)], edge{e.to, next})
			}
		}
		total := ranks.AllreduceValue(g.c, countNonEmpty(out), combine.Sum)
		if total == 0 {
			return parents, messages
		}
		in, messages = swap(g.c, in[:0], out), append(messages, total)
	}
}

func countNonEmpty(out [][]edge) (n int) {
	for _, edges := range out {
		n += min(1, len(edges))
	}
	return n
}
