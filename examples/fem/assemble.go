package main

import (
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/examples/fem/mesh"
	"github.com/lockstep/lockstep/ranks"
)

// Each rank owns a block of the nodes, with their rows of the matrix, and works on a block of the
// triangles. A triangle adds to the rows of its three nodes, whoever owns them. The ranks' blocks
// keep the triangles in one order, so ReduceGhosts gives the same sums on any number of ranks.

// A pattern is where the whole matrix has entries, in compressed sparse rows.
type pattern struct{ ptr, col []int }

func patternOf(m *mesh.Mesh) pattern {
	rows := make([][]int, len(m.Points))
	for _, triangle := range m.Triangles {
		for _, node := range triangle {
			rows[node] = append(rows[node], triangle[:]...)
		}
	}
	p := pattern{ptr: []int{0}}
	for _, row := range rows {
		slices.Sort(row)
		p.col = append(p.col, slices.Compact(row)...)
		p.ptr = append(p.ptr, len(p.col))
	}
	return p
}

// entry returns the position of one among them all.
func (p pattern) entry(row, column int) int {
	return p.ptr[row] + slices.Index(p.col[p.ptr[row]:p.ptr[row+1]], column)
}

// A system is one rank's rows of the equations.
type system struct {
	// The matrix's columns are the rank's own nodes, and then its ghosts: the others that its rows reach.
	matrix  *combine.Sparse[float64]
	columns int
	ghosts  *ranks.Ghosts
	load    []float64
}

func assemble(c *ranks.Comm, m *mesh.Mesh, whole pattern) (s system, err error) {
	var entries, nodes []int
	var stiffnesses, loads []float64
	first, end := c.Block(len(m.Triangles))
	for _, triangle := range m.Triangles[first:end] {
		stiffness, load := element(m, triangle)
		for i, row := range triangle {
			if m.Boundary[row] {
				continue // its row stays empty, and so its value 0
			}
			nodes, loads = append(nodes, row), append(loads, load[i])
			for j, column := range triangle {
				entries, stiffnesses = append(entries, whole.entry(row, column)), append(stiffnesses, stiffness[i][j])
			}
		}
	}

	lo, hi := c.Block(len(m.Points))
	values := make([]float64, whole.ptr[hi]-whole.ptr[lo])
	s.load = make([]float64, hi-lo)
	ranks.ReduceGhosts(ranks.NewGhosts(c, len(values), entries), values, stiffnesses, combine.Sum)
	ranks.ReduceGhosts(ranks.NewGhosts(c, len(s.load), nodes), s.load, loads, combine.Sum)

	own, ghosts := whole.renumbered(lo, hi)
	s.columns, s.ghosts = hi-lo+len(ghosts), ranks.NewGhosts(c, hi-lo, ghosts)
	s.matrix, err = combine.NewSparse(own.ptr, own.col, values, s.columns)
	return s, err
}

// renumbered returns rows lo to hi, with the columns numbered as in a system, and the nodes that are its ghosts.
func (p pattern) renumbered(lo, hi int) (own pattern, ghosts []int) {
	isOwn := func(node int) bool { return lo <= node && node < hi }
	own.col = slices.Clone(p.col[p.ptr[lo]:p.ptr[hi]])
	ghosts = slices.DeleteFunc(slices.Clone(own.col), isOwn)
	slices.Sort(ghosts)
	ghosts = slices.Compact(ghosts)
	for i, node := range own.col {
		own.col[i] = node - lo
		if ghost, found := slices.BinarySearch(ghosts, node); found {
			own.col[i] = hi - lo + ghost
		}
	}
	for _, start := range p.ptr[lo : hi+1] {
		own.ptr = append(own.ptr, start-p.ptr[lo])
	}
	return own, ghosts
}

// element integrates over one triangle: the products of its three basis functions'
// gradients, and each function times the source, sampled at the middles of the edges.
func element(m *mesh.Mesh, triangle [3]int) (stiffness [3][3]float64, load [3]float64) {
	var edges [3][2]float64 // each faces the corner of its number
	var sources [3]float64
	for i := range triangle {
		a, b := m.Points[triangle[(i+1)%3]], m.Points[triangle[(i+2)%3]]
		edges[i] = [2]float64{b[0] - a[0], b[1] - a[1]}
		sources[i] = source([2]float64{(a[0] + b[0]) / 2, (a[1] + b[1]) / 2})
	}
	area := (edges[0][0]*edges[1][1] - edges[0][1]*edges[1][0]) / 2
	for i, e := range edges {
		load[i] = area * (sources[(i+1)%3] + sources[(i+2)%3]) / 6
		for j, f := range edges {
			stiffness[i][j] = (e[0]*f[0] + e[1]*f[1]) / (4 * area)
		}
	}
	return stiffness, load
}
