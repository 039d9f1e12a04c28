package halo_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

type grid struct {
	dims     []int
	periodic []bool
}

var grids = []grid{
	{[]int{1}, []bool{true}},
	{[]int{5}, []bool{false}},
	{[]int{2, 3}, []bool{true, false}},
	{[]int{3, 1, 2}, []bool{true, true, false}},
}

func (g grid) cart(t *testing.T) topo.Cart {
	cart, err := topo.NewCart(g.dims, g.periodic)
	if err != nil {
		t.Fatal(err)
	}
	return cart
}

// points returns the coordinates in an array of these extents, in row-major order.
func points(extents []int) [][]int {
	all := [][]int{nil}
	for _, extent := range extents {
		var longer [][]int
		for _, point := range all {
			for i := range extent {
				longer = append(longer, append(slices.Clone(point), i))
			}
		}
		all = longer
	}
	return all
}

// step returns the rank that lies in a direction from another.
func (g grid) step(rank int, direction []int) (reached int) {
	for dim, at := range points(g.dims)[rank] {
		at += direction[dim]
		if !g.periodic[dim] && (at < 0 || at == g.dims[dim]) {
			return topo.NoRank
		}
		reached = reached*g.dims[dim] + (at+g.dims[dim])%g.dims[dim]
	}
	return reached
}

// layOut returns the faces of each rank, whose block has the shape that it is given.
func (g grid) layOut(t *testing.T, width int, shape func(rank int) []int) (faces []*halo.Faces) {
	neighbours := halo.Neighbours(g.cart(t))
	for rank, sides := range halo.Sides(g.cart(t)) {
		faces = append(faces, halo.NewFaces(halo.NewBlock(shape(rank), []int{width}), 8, 0, rank, sides, func(rank int) []halo.Neighbour { return neighbours[rank] }))
	}
	return faces
}

func TestSidesAreOneStepAway(t *testing.T) {
	for _, g := range grids {
		for rank, got := range halo.Sides(g.cart(t)) {
			var want []int
			for side := range 2 * len(g.dims) {
				direction := make([]int, len(g.dims))
				direction[side/2] = side%2*2 - 1
				want = append(want, g.step(rank, direction))
			}
			if !slices.Equal(got, want) {
				t.Errorf("%v: the sides of %d are %v, not %v", g, rank, got, want)
			}
		}
	}
}

// A cell is a place in one rank's block.
type cell struct{ rank, index int }

func offset(point, strides []int) (index int) {
	for dim, at := range point {
		index += at * strides[dim]
	}
	return index
}

func TestBoxesPairEachGhostWithTheCellThatItMirrors(t *testing.T) {
	const width = 2
	for _, g := range grids {
		shape := []int{2, 3, 9}[3-len(g.dims):]
		extents := []int{6, 7, 13}[3-len(g.dims):]
		cells := points(extents)
		faces := g.layOut(t, width, func(int) []int { return shape })
		for rank, neighbours := range halo.Neighbours(g.cart(t)) {
			mine, got := faces[rank], map[int]cell{}
			for i, n := range neighbours {
				to, from := mine.Boxes[i], faces[n.Rank].Boxes[n.Opposite]
				for _, point := range points(to.Counts) {
					got[to.Ghosts+offset(point, mine.Strides)] = cell{n.Rank, from.Inner + offset(point, mine.Strides)}
				}
				if thin := n.Direction[len(shape)-1] != 0; to.Packed != thin {
					t.Errorf("%v: packed is %v for a box of %v", g, to.Packed, to.Counts)
				}
			}
			for _, wrap := range mine.Wraps {
				for _, point := range points(wrap.Counts) {
					for side, at := 0, offset(point, mine.Strides); side < 2; side++ {
						got[wrap.Ghosts[side]+at] = cmp.Or(got[wrap.Inner[side]+at], cell{rank, wrap.Inner[side] + at})
					}
				}
			}
			ghosts := 0
			for index, point := range cells {
				direction, mirrored := make([]int, len(shape)), slices.Clone(point)
				for dim, at := range point {
					direction[dim] = (at-width+shape[dim])/shape[dim] - 1
					mirrored[dim] -= direction[dim] * shape[dim]
				}
				want := cell{g.step(rank, direction), slices.IndexFunc(cells, func(p []int) bool { return slices.Equal(p, mirrored) })}
				if want.rank == topo.NoRank || want.index == index {
					continue
				}
				ghosts++
				if got[index] != want {
					t.Fatalf("%v: ghost %v of rank %d comes from %v, not %v", g, point, rank, got[index], want)
				}
			}
			if len(got) != ghosts || mine.Cells != ghosts {
				t.Errorf("%v: rank %d fills %d cells and counts %d, but has %d ghosts", g, rank, len(got), mine.Cells, ghosts)
			}
		}
	}
}

func TestAShortHaloIsPackedWhole(t *testing.T) {
	g := grid{[]int{2, 2}, []bool{true, true}}.cart(t)
	const cells, thin = 2*10 + 2*3 + 4, 2*3 + 4 // around 3 × 10
	for short, want := range map[int]int{8 * cells: cells, 8*cells - 1: thin} {
		f := halo.NewFaces(halo.NewBlock([]int{3, 10}, []int{1}), 8, short, 0, halo.Sides(g)[0], func(rank int) []halo.Neighbour { return halo.Neighbours(g)[rank] })
		if f.Cells != cells || f.Packed != want {
			t.Errorf("with %d bytes as short, %d of %d cells are packed", short, f.Packed, f.Cells)
		}
	}
}

func TestSealsCancelOnlyIfFacesFit(t *testing.T) {
	g := grid{[]int{2, 3}, []bool{true, false}}
	for _, odd := range []int{topo.NoRank, 0, 4} {
		var sum uint64
		for _, f := range g.layOut(t, 1, func(rank int) []int {
			shape := []int{4 + rank/3, 5 + rank%3} // rows and columns of unequal blocks still fit
			if rank == odd {
				shape[1]++
			}
			return shape
		}) {
			sum += f.Seal
		}
		if (sum == 0) != (odd == topo.NoRank) {
			t.Errorf("the seals add up to %d when the odd rank is %d", sum, odd)
		}
	}
}
