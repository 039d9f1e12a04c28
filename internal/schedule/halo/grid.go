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
	all := make([][]int, grid.Size())
	for rank := range all {
		all[rank] = SidesOf(grid, rank)
	}
	return all
}

// SidesOf returns the ranks on the low and on the high side of one rank, in each dimension.
func SidesOf(grid topo.Cart, rank int) (sides []int) {
	for dim := range grid.Dims() {
		low, high, _ := grid.Shift(rank, dim, 1)
		sides = append(sides, low, high)
	}
	return sides
}

// A Neighbour is the rank across one face, edge or corner.
type Neighbour struct {
	Rank int
	// Direction has -1, 0 or 1 for each dimension.
	Direction []int
	// Opposite is the index, among that rank's neighbours, of the way back.
	Opposite int
}

// NeighboursOf returns one rank's neighbours, in the order of their directions. It leaves out Opposite.
func NeighboursOf(grid topo.Cart, rank int) (found []Neighbour) {
	direction := make([]int, len(grid.Dims()))
	var visit func(dim, reached int)
	visit = func(dim, reached int) {
		if dim == len(direction) {
			if slices.ContainsFunc(direction, func(way int) bool { return way != 0 }) {
				found = append(found, Neighbour{Rank: reached, Direction: slices.Clone(direction)})
			}
			return
		}
		for way := -1; way <= 1; way++ {
			direction[dim] = way
			if _, next, _ := grid.Shift(reached, dim, way); next != topo.NoRank {
				visit(dim+1, next)
			}
		}
	}
	visit(0, rank)
	return found
}

// Neighbours returns each rank's neighbours, with Opposite set. It leaves out the directions that go round a dimension
// of one rank. The rank fills those ghosts from its own block, once it has the others: see Wraps in [Faces].
func Neighbours(grid topo.Cart) [][]Neighbour {
	all, dims := make([][]Neighbour, grid.Size()), grid.Dims()
	for rank := range all {
		all[rank] = slices.DeleteFunc(NeighboursOf(grid, rank), func(n Neighbour) bool {
			for dim, way := range n.Direction {
				if way != 0 && dims[dim] == 1 {
					return true
				}
			}
			return false
		})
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

// Opposite returns the side that faces this one, as SidesOf numbers them.
func Opposite(side int) int { return side ^ 1 }
