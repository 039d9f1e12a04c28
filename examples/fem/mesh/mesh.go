// Package mesh generates unstructured triangle meshes of the unit square.
//
// A mesh is the Delaunay triangulation of jittered points, so a node inside has from three to
// about ten neighbours. All geometry is done in integers, and so a size and a seed give the
// same bits on every CPU.
package mesh

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/lockstep/lockstep/topo"
)

// The least and the most nodes of a mesh.
const (
	MinNodes = 4
	MaxNodes = 1 << 24
)

// A Mesh covers the unit square. Its nodes are numbered breadth first from the corner (0, 0),
// as by Cuthill and McKee, so the numbers of neighbours differ by a few times √nodes at most.
type Mesh struct {
	Points   [][2]float64 // x and y, by node
	Boundary []bool       // by node: whether x or y is 0 or 1
	// Triangles holds the nodes of each, anticlockwise from its lowest. They are in the
	// order of those lowest nodes.
	Triangles [][3]int
}

// New returns a mesh of exactly so many nodes, in linear time.
func New(nodes int, seed uint64) (*Mesh, error) {
	if nodes < MinNodes || nodes > MaxNodes {
		return nil, fmt.Errorf("a mesh has from %d to %d nodes, and not %d", MinNodes, MaxNodes, nodes)
	}
	rows := int(math.Sqrt(float64(nodes)))
	t := triangulation{points: scatter(nodes, rows, seed), corners: make([]int32, 0, 6*nodes)}
	for row := 1; row < rows; row++ {
		lower, upper := topo.Block(nodes, rows, row-1)
		_, end := topo.Block(nodes, rows, row)
		t.fillStrip(int32(lower), int32(upper), int32(end))
	}
	t.makeDelaunay()
	return t.renumber(sideOf(rows)), nil
}

// spacing is the distance between rows of points, in the units of a point. It is small, so
// that fourth powers of the distances between nearby points fit in 64 bits.
const spacing = 256

// sideOf returns the side of a square of so many rows.
func sideOf(rows int) int64 { return int64(rows-1) * spacing }

// scatter returns points row by row, from left to right. Each strays from its even place by
// under half a step, so that rows do not mix and each stays in order.
func scatter(nodes, rows int, seed uint64) []point {
	random, side := rand.NewPCG(seed, 0), sideOf(rows)
	place := func(i, count int) int64 {
		at := side * int64(i) / int64(count-1)
		if i == 0 || i == count-1 { // on the boundary
			return at
		}
		reach := side / int64(count-1) / 3
		return at - reach + int64(random.Uint64()%uint64(2*reach+1))
	}
	points := make([]point, 0, nodes)
	for row := range rows {
		lo, hi := topo.Block(nodes, rows, row)
		for i := range hi - lo {
			points = append(points, point{place(i, hi-lo), place(row, rows)})
		}
	}
	return points
}

// renumber returns the mesh, with its nodes in breadth-first order.
func (t *triangulation) renumber(side int64) *Mesh {
	nodes, leaving := len(t.points), t.edgesByNode()
	m := &Mesh{Points: make([][2]float64, nodes), Boundary: make([]bool, nodes), Triangles: make([][3]int, 0, len(t.corners)/3)}
	queue, numbers, queued := make([]int32, 0, nodes), make([]int32, nodes), make([]bool, nodes)
	number := func(node int32) int {
		if !queued[node] {
			numbers[node], queued[node] = int32(len(queue)), true
			queue = append(queue, node)
		}
		return int(numbers[node])
	}
	number(0)
	for a := range nodes {
		p := t.points[queue[a]]
		m.Points[a] = [2]float64{float64(p.x) / float64(side), float64(p.y) / float64(side)}
		m.Boundary[a] = min(p.x, p.y) == 0 || max(p.x, p.y) == side
		for _, edge := range leaving(queue[a]) {
			b, c := number(t.corners[next(edge)]), number(t.corners[previous(edge)])
			if a < min(b, c) {
				m.Triangles = append(m.Triangles, [3]int{a, b, c})
			}
		}
	}
	return m
}
