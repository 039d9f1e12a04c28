package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// A question is one seeded case. For the C program it is written as its kind,
// then each list after its length, then the displacement if it is a grid's.
type question struct {
	kind  int
	lists [3][]int
	disp  int
}

const (
	groups   = iota // ranks to include, ranks to exclude, a range
	split           // colors, keys, values
	grid            // dimensions, which are periodic, which to keep
	matching        // sends, receives, which are started first
	kinds
)

func ask(seed, n int) question {
	r := rand.New(rand.NewPCG(uint64(seed), uint64(n)))
	q := question{kind: seed % kinds, disp: r.IntN(11) - 5}
	draw := func(count, lo, hi int) (x []int) {
		for range count {
			x = append(x, lo+r.IntN(hi-lo+1))
		}
		return x
	}
	switch q.kind {
	case groups:
		first, last, stride := r.IntN(n), r.IntN(n), 1+r.IntN(3)
		if first > last {
			stride = -stride
		}
		q.lists = [3][]int{r.Perm(n)[:r.IntN(n+1)], r.Perm(n)[:r.IntN(n+1)], {first, last, stride}}
	case split:
		q.lists = [3][]int{draw(n, -1, 2), draw(n, -2, 2), draw(n, -99, 99)}
	case grid:
		var dims []int
		for room, count := n, 1+r.IntN(3); len(dims) < count; room /= dims[len(dims)-1] {
			dims = append(dims, 1+r.IntN(min(room, 4)))
		}
		q.lists = [3][]int{dims, draw(len(dims), 0, 1), draw(len(dims), 0, 1)}
		q.lists[2][r.IntN(len(dims))] = 1 // MPI libraries differ on a subgrid of no dimensions
	case matching:
		q.lists = askMatching(r, n)
	}
	return q
}

func (q question) String() string {
	text := fmt.Sprint(q.kind)
	for _, list := range q.lists {
		text += fmt.Sprint(" ", len(list), " ", strings.Trim(fmt.Sprint(list), "[]"))
	}
	if q.kind == grid {
		text += fmt.Sprint(" ", q.disp)
	}
	return text
}

// An answer is the numbers that one rank reports. No rank is written as -1.
type answer []int

func (a *answer) put(values ...int) {
	for _, v := range values {
		if v == topo.NoRank || v == topo.Undefined {
			v = -1
		}
		*a = append(*a, v)
	}
}

func (a *answer) group(g topo.Group) { a.put(append([]int{g.Size()}, g.Members()...)...) }

// comm puts c's group, and reports whether there is a c.
func (a *answer) comm(c *ranks.Comm) bool {
	if c == nil {
		a.put(0)
		return false
	}
	a.group(c.Group())
	return true
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (q question) answer(c *ranks.Comm) (a answer) {
	x, y, z, me := q.lists[0], q.lists[1], q.lists[2], c.Rank()
	switch q.kind {
	case groups:
		world, span := c.Group(), topo.Range{First: z[0], Last: z[1], Stride: z[2]}
		g, h := must(world.Incl(x...)), must(world.Excl(y...))
		for _, result := range []topo.Group{g, h, must(world.RangeIncl(span)), must(world.RangeExcl(span)), g.Union(h), g.Intersection(h), g.Difference(h)} {
			a.group(result)
		}
		a.put(int(g.Compare(world)))
		a.put(must(g.Translate(world.Members()[:g.Size()], h))...)
		a.comm(c.Create(g))
	case split:
		color := x[me]
		if color < 0 {
			color = topo.Undefined
		}
		if part := c.Split(color, y[me]); a.comm(part) {
			results := []int{0, -7}
			ranks.Scan(part, results[:1], z[me:me+1], combine.Sum)
			ranks.Exscan(part, results[1:], z[me:me+1], combine.Max)
			a.put(results...)
		}
	case grid:
		var periodic []bool
		var kept, sent, got []int
		for dim := range x {
			periodic, sent, got = append(periodic, y[dim] == 1), append(sent, 100*me+2*dim, 100*me+2*dim+1), append(got, -7, -7)
			if z[dim] == 1 {
				kept = append(kept, dim)
			}
		}
		if c = c.Cart(must(topo.NewCart(x, periodic))); a.comm(c) {
			a.put(c.Coords()...)
			for dim := range x {
				a.put(c.Shift(dim, q.disp))
			}
			a.comm(c.Along(kept...))
			ranks.NeighborAllgather(c, got, sent[:1])
			a.put(got...)
			ranks.NeighborAlltoall(c, got, sent)
			a.put(got...)
		}
	case matching:
		a.matching(c, x, y, z[0])
	}
	return a
}
