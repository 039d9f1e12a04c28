package main

import "slices"

// A reference is the whole graph, searched by one goroutine.
type reference struct {
	neighbours [][]int32
	depths     []int // or unreached
}

func newReference(scale int, root int32) reference {
	r := reference{make([][]int32, 1<<scale), slices.Repeat([]int{unreached}, 1<<scale)}
	for i := range edgeFactor << scale {
		e := kronecker(scale, i)
		r.neighbours[e.from] = append(r.neighbours[e.from], e.to)
		r.neighbours[e.to] = append(r.neighbours[e.to], e.from)
	}
	r.depths[root] = 0
	for queue := []int32{root}; len(queue) > 0; queue = queue[1:] {
		for _, next := range r.neighbours[queue[0]] {
			if r.depths[next] == unreached {
				r.depths[next], queue = r.depths[queue[0]]+1, append(queue, next)
			}
		}
	}
	return r
}

// accepts reports whether parent gives a breadth-first tree. There are many, but in each
// the same vertices are reached, and a parent is a neighbour one step nearer to the root.
func (r reference) accepts(parent func(v int) int32) bool {
	for v, depth := range r.depths {
		var ok bool
		switch p := parent(v); depth {
		case unreached:
			ok = p == unreached
		case 0:
			ok = int(p) == v
		default:
			ok = slices.Contains(r.neighbours[v], p) && r.depths[p] == depth-1
		}
		if !ok {
			return false
		}
	}
	return true
}

// reached returns the vertices and the edges of the root's component.
func (r reference) reached() (vertices, edges int) {
	for v, depth := range r.depths {
		if depth != unreached {
			vertices, edges = vertices+1, edges+len(r.neighbours[v])
		}
	}
	return vertices, edges / 2
}
