package ranks

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/topo"
)

// A haloPlan is what a rank copies, for as long as no rank's shape changes.
// Neighbours read it between the rendezvous of a call.
type haloPlan struct {
	shape   []int
	width   int
	typ     *elem.Type
	agreed  bool
	restart uint64 // the team's, since a failed run may have left only some ranks agreed
	boxes   []box
	// directions has, in order, each box's -1, 0 or 1 in each dimension.
	directions [][]int
	packed     int // elements in the packed boxes
}

// A box is one face, edge or corner. Its offsets and strides count elements.
//
// A neighbour reads a box straight from the block, unless its rows are shorter
// than a cache line. Those lines also hold the ghosts being written, and would
// bounce between the cores for a few bytes each, so the owner packs such a box.
type box struct {
	peer, cells int

	face     int // where the inner cells on this side start
	packedAt int // where they go in the packed buffer, or -1
	pack     []axis

	ghosts int // where the ghosts on this side start
	source int // and their values, in the peer's block or packed buffer
	fetch  []axis
}

type axis struct{ count, dstStride, srcStride int }

// planHalo checks the rank's faces against its neighbours', and lays out its boxes.
func (c *Comm) planHalo() {
	h := &c.halo
	for side, peer := range c.neighbours() {
		for dim := 0; peer != topo.NoRank && dim < len(h.shape); dim++ {
			if dim != side/2 && c.comms[peer].halo.shape[dim] != h.shape[dim] {
				ids := []int{c.self.ID, c.ranks[peer].ID}
				panic(disagreement(fmt.Sprintf("face between ranks %d and %d", slices.Min(ids), slices.Max(ids))))
			}
		}
	}
	h.boxes, h.directions, h.packed = h.boxes[:0], h.directions[:0], 0
	direction := make([]int, len(h.shape))
	var visit func(dim, peer int)
	visit = func(dim, peer int) {
		if dim == len(direction) {
			if slices.ContainsFunc(direction, func(way int) bool { return way != 0 }) {
				h.addBox(peer, slices.Clone(direction))
			}
			return
		}
		for direction[dim] = -1; direction[dim] <= 1; direction[dim]++ {
			if _, next, _ := c.grid.Shift(peer, dim, direction[dim]); next != topo.NoRank {
				visit(dim+1, next)
			}
		}
	}
	if h.width > 0 && h.typ.Size > 0 {
		visit(0, c.rank)
	}
}

func (h *haloPlan) addBox(peer int, direction []int) {
	b, w, full := box{peer: peer, packedAt: -1, cells: 1}, h.width, h.extents()
	counts := h.counts(direction)
	for dim, way := range direction {
		b.face = b.face*full[dim] + [...]int{w, w, h.shape[dim]}[way+1]
		b.ghosts = b.ghosts*full[dim] + [...]int{0, w, w + h.shape[dim]}[way+1]
		b.cells *= counts[dim]
	}
	if counts[len(counts)-1]*h.typ.Size < elem.Line {
		b.packedAt, b.pack, h.packed = h.packed, axes(counts, counts, full), h.packed+b.cells
	}
	h.boxes, h.directions = append(h.boxes, b), append(h.directions, direction)
}

// linkHalo finds each box's source in the plan that its peer has made.
func (c *Comm) linkHalo() {
	h := &c.halo
	for i, direction := range h.directions {
		b := &h.boxes[i]
		theirs, counts := &c.comms[b.peer].halo, h.counts(direction)
		at, _ := slices.BinarySearchFunc(theirs.directions, direction, func(theirs, mine []int) int {
			return slices.CompareFunc(theirs, mine, func(a, b int) int { return a + b }) // against the opposite of mine
		})
		if opposite := &theirs.boxes[at]; b.packedAt < 0 {
			b.source, b.fetch = opposite.face, axes(counts, h.extents(), theirs.extents())
		} else {
			b.source, b.fetch = opposite.packedAt, axes(counts, h.extents(), counts)
		}
	}
}

// extents returns the shape with its ghosts.
func (h *haloPlan) extents() []int {
	full := slices.Clone(h.shape)
	for dim := range full {
		full[dim] += 2 * h.width
	}
	return full
}

// counts returns the shape of the box in a direction.
func (h *haloPlan) counts(direction []int) []int {
	counts := slices.Clone(h.shape)
	for dim, way := range direction {
		if way != 0 {
			counts[dim] = h.width
		}
	}
	return counts
}

// axes returns the loops that copy a box between row-major arrays of these extents.
func axes(counts, dst, src []int) []axis {
	loops, dstStride, srcStride := make([]axis, len(counts)), 1, 1
	for dim, count := range slices.Backward(counts) {
		loops[dim] = axis{count, dstStride, srcStride}
		dstStride, srcStride = dstStride*dst[dim], srcStride*src[dim]
	}
	// A column one cell wide is one strided loop, and not a call for each row.
	for len(loops) > 1 && loops[len(loops)-1].count == 1 {
		loops = loops[:len(loops)-1]
	}
	return loops
}
