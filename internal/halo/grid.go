// Package halo is the geometry of halo exchanges, as values: who a rank's
// neighbours are, and which cells of its block each of them reads and fills.
package halo

import (
	"slices"

	"github.com/lockstep/lockstep/topo"
)

// Sides returns, for each rank, the rank on its low and on its high side in each
// dimension. Beyond an edge lies topo.NoRank.
func Sides(grid topo.Cart) [][]int {
	all, dims := make([][]int, grid.Size()), len(grid.Dims())
	for rank := range all {
		for dim := range dims {
			low, high, _ := grid.Shift(rank, dim, 1)
			all[rank] = append(all[rank], low, high)
		}
	}
	return all
}

// A Neighbour is the rank across one face, edge or corner.
type Neighbour struct {
	Rank int
	// Direction has -1, 0 or 1 for each dimension.
	Direction []int
	// Opposite is the index, among that rank's neighbours, of the way back.
	Opposite int
}

// Neighbours returns each rank's neighbours, in the order of their directions.
func Neighbours(grid topo.Cart) [][]Neighbour {
	all, direction := make([][]Neighbour, grid.Size()), make([]int, len(grid.Dims()))
	var visit func(rank, dim, reached int)
	visit = func(rank, dim, reached int) {
		if dim == len(direction) {
			if slices.ContainsFunc(direction, func(way int) bool { return way != 0 }) {
				all[rank] = append(all[rank], Neighbour{Rank: reached, Direction: slices.Clone(direction)})
			}
			return
		}
		for way := -1; way <= 1; way++ {
			direction[dim] = way
			if _, next, _ := grid.Shift(reached, dim, way); next != topo.NoRank {
				visit(rank, dim+1, next)
			}
		}
	}
	for rank := range all {
		visit(rank, 0, rank)
	}
	againstOpposite := func(theirs Neighbour, mine []int) int {
		return slices.CompareFunc(theirs.Direction, mine, func(a, b int) int { return a + b })
	}
	for _, neighbours := range all {
		for i := range neighbours {
			n := &neighbours[i]
			n.Opposite, _ = slices.BinarySearchFunc(all[n.Rank], n.Direction, againstOpposite)
		}
	}
	return all
}
