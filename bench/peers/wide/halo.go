package main

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/topo"
)

// This file has the geometry of halos: for the model, and for C, which packs faces by hand.

// haloShape returns the inner cells of a block whose faces have about n cells in each
// layer, across the dimension with the most ranks. The block is nearly a square or a cube.
func (s *spec) haloShape(n int) (shape []int, cellsInALayer int) {
	dims := s.grid.Dims()
	if len(dims) == 2 {
		n = max(n, s.width)
		return []int{n, n}, n
	}
	edge := max(s.width, int(math.Sqrt(float64(n))))
	shape, longer := []int{edge, edge, edge}, max(s.width, n/edge)
	shape[(slices.Index(dims, slices.Max(dims))+1)%3] = longer
	return shape, edge * longer
}

// A box is a range of cells in each dimension of a block, ghosts included.
type box struct{ lo, n [3]int }

// A layout is a block as three dimensions. That of a plane starts with one of a single cell, and no ghosts.
type layout struct {
	inner, ghosts, whole [3]int
	grid                 topo.Cart
}

func (s *spec) layout() (l layout) {
	first := 3 - len(s.shape)
	dims, periodic := []int{1, 1, 1}, make([]bool, 3)
	copy(dims[first:], s.grid.Dims())
	copy(periodic[first:], s.grid.Periodic())
	l.grid, _ = topo.NewCart(dims, periodic)
	l.inner[0], l.whole[0] = 1, 1
	for d, n := range s.shape {
		l.inner[first+d], l.ghosts[first+d], l.whole[first+d] = n, s.width, n+2*s.width
	}
	return l
}

func (l *layout) cells() int            { return l.whole[0] * l.whole[1] * l.whole[2] }
func (l *layout) index(cell [3]int) int { return (cell[0]*l.whole[1]+cell[1])*l.whole[2] + cell[2] }

// neighbor returns the rank that lies in a direction, which has -1, 0 or 1 for each dimension, or NoRank.
func (l *layout) neighbor(rank int, direction [3]int) int {
	for d := 0; d < 3 && rank != topo.NoRank; d++ {
		_, rank, _ = l.grid.Shift(rank, d, direction[d])
	}
	return rank
}

// haloFlow takes each row of the block in three pieces: ghosts, inner cells and ghosts. A
// piece comes from the rank on whose inner cells it lies, and stays as it was if there is none.
var haloFlow = flow{
	func(s *scene, _ int) []int { l := s.layout(); return []int{l.cells()} },
	func(s *scene, rank int) (pieces []piece) {
		l := s.layout()
		for row := range l.whole[0] * l.whole[1] {
			for _, columns := range [][2]int{{0, s.width}, {s.width, l.inner[2]}, {s.width + l.inner[2], s.width}} {
				cell := [3]int{row / l.whole[1], row % l.whole[1], columns[0]}
				theirs, direction := cell, [3]int{}
				for d := range cell {
					direction[d] = (cell[d]-l.ghosts[d]+l.inner[d])/l.inner[d] - 1
					theirs[d] -= direction[d] * l.inner[d]
				}
				from := l.neighbor(rank, direction)
				if from == topo.NoRank {
					from, theirs = rank, cell
				}
				pieces = append(pieces, piece{from, 1, l.index(theirs), columns[1]})
			}
		}
		return pieces
	},
}

// A transfer sends a box of a rank's block to a neighbour, and fills the ghosts on that side from it.
type transfer struct {
	phase, peer      int
	sendTag, recvTag int
	send, recv       box
}

// transfers returns a rank's exchange as an MPI programmer would write it. A blocking one takes a dimension at
// a time, so edges and corners ride with the later faces. A started one cannot, and sends them on their own.
// Either wraps the dimensions that have a single rank last, by a plain copy.
func (s *spec) transfers(rank int, atOnce bool) (all []transfer) {
	l := s.layout()
	var phases [][]int
	for d, n := range l.grid.Dims() {
		if n > 1 && atOnce && phases != nil {
			phases[0] = append(phases[0], d)
		} else if n > 1 {
			phases = append(phases, []int{d})
		}
	}
	for d, n := range l.grid.Dims() {
		if n == 1 {
			phases = append(phases, []int{d})
		}
	}
	filled := box{l.ghosts, l.inner}
	for phase, dims := range phases {
		next := filled
		for tag := range 27 {
			direction := [3]int{tag/9 - 1, tag/3%3 - 1, tag%3 - 1}
			t := transfer{phase, l.neighbor(rank, direction), tag, 26 - tag, filled, filled}
			wanted := t.peer != topo.NoRank && direction != [3]int{}
			for d, side := range direction {
				if side != 0 {
					wanted = wanted && slices.Contains(dims, d)
					t.send.lo[d], t.send.n[d] = max(l.ghosts[d], side*l.inner[d]), l.ghosts[d]
					t.recv.lo[d], t.recv.n[d] = t.send.lo[d]+side*l.ghosts[d], l.ghosts[d]
				}
			}
			if wanted {
				all, next = append(all, t), next.around(t.recv)
			}
		}
		filled = next
	}
	return all
}

// around returns the smallest box that holds both.
func (b box) around(other box) box {
	for d, lo := range b.lo {
		b.lo[d] = min(lo, other.lo[d])
		b.n[d] = max(lo+b.n[d], other.lo[d]+other.n[d]) - b.lo[d]
	}
	return b
}

// linesOf returns the index of one word in each cache line that the boxes touch, in order.
func (s *spec) linesOf(boxes []box) (words []int32) {
	l := s.layout()
	for _, b := range boxes {
		for row := range b.n[0] * b.n[1] {
			first := l.index([3]int{b.lo[0] + row/b.n[1], b.lo[1] + row%b.n[1], b.lo[2]}) * s.element.size
			for at := first; at < first+b.n[2]*s.element.size; at = at&^(lineBytes-1) + lineBytes {
				words = append(words, int32(at/8))
			}
		}
	}
	slices.Sort(words)
	return slices.CompactFunc(words, func(a, b int32) bool { return a*8/lineBytes == b*8/lineBytes })
}
