package ranks

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/topo"
)

// ExchangeHalo fills the ghost cells of a row-major block, corners too, straight
// from the inner cells of the neighbours in c's grid. In each dimension d the
// block has shape[d] inner cells, with width ghosts on both sides. Ghosts beyond
// an outer edge of the grid are left alone.
//
// Shapes may differ from rank to rank, but neighbours' faces must match, and
// none may be thinner than width. The call is collective over all of c.
func ExchangeHalo[T any](c *Comm, block []T, shape []int, width int) {
	t := elem.TypeOf[T]()
	h := &c.valid("ExchangeHalo").halo
	if !slices.Equal(h.shape, shape) || h.width != width {
		h.shape, h.width, h.agreed = append(h.shape[:0], shape...), width, false
	}
	defer c.enter(callExchangeHalo, t, width, nil, everyone).leave()
	c.needHalo(len(block))

	// Faces are compared only when some rank's shape is new.
	m, floor := &c.meet, c.self.team.floor
	var flags meet.Flags
	if !h.agreed || h.floor != floor {
		flags = meet.Doubt
	}
	c.lend(elem.Bytes(block), elem.Bytes(block))
	m.Begin(flags)
	if m.Finish(0); m.Flags&meet.Doubt != 0 {
		c.planHalo()
		m.Sync()
		h.agreed, h.floor = true, floor
	}
	for i := 0; i < len(h.boxes) && t.Size > 0; i++ {
		c.self.guard.Check()
		b := &h.boxes[i]
		copyBox(t, block[b.dst:], elem.Typed[T](m.Src(b.peer))[b.src:], b.axes)
	}
	c.reclaim()
}

// A haloPlan is what a rank copies, for as long as no rank's shape changes.
// Neighbours read its shape, between the rendezvous of a call.
type haloPlan struct {
	shape  []int
	width  int
	agreed bool
	floor  uint64 // the team's, since a failed run may have left only some ranks agreed
	boxes  []box
}

// A box is one face, edge or corner. Its offsets and strides count elements.
type box struct {
	peer, dst, src int
	axes           []axis
}

type axis struct{ count, dstStride, srcStride int }

func (c *Comm) needHalo(n int) {
	h := &c.halo
	needLen("shape", len(h.shape), len(c.neighbours())/2)
	if h.width < 0 {
		reject("width %d is negative", h.width)
	}
	rest := n
	for dim, inner := range h.shape {
		if inner < h.width {
			reject("width %d is more than the %d inner cells in dimension %d", h.width, inner, dim)
		}
		switch extent := inner + 2*h.width; { // dividing, since a product could overflow
		case extent == 0 && n == 0:
			return
		case extent < inner || extent == 0 || rest%extent != 0:
			rest = -1
		default:
			rest /= extent
		}
	}
	if rest != 1 {
		reject("block has %s, which is not that shape with its ghosts", plural(n, "element"))
	}
}

func (c *Comm) planHalo() {
	h := &c.halo
	for side, peer := range c.neighbours() {
		for dim := 0; peer != topo.NoRank && dim < len(h.shape); dim++ {
			if theirs := c.comms[peer].halo.shape[dim]; dim != side/2 && theirs != h.shape[dim] {
				panic(disagreement(fmt.Sprintf("face between ranks %d and %d", min(c.self.id, c.ranks[peer].id), max(c.self.id, c.ranks[peer].id))))
			}
		}
	}
	h.boxes = h.boxes[:0]
	offsets := make([]int, len(h.shape))
	var visit func(dim, peer int)
	visit = func(dim, peer int) {
		if dim == len(offsets) {
			if h.width > 0 && slices.ContainsFunc(offsets, func(offset int) bool { return offset != 0 }) {
				h.boxes = append(h.boxes, h.box(peer, c.comms[peer].halo.shape, offsets))
			}
			return
		}
		for offsets[dim] = -1; offsets[dim] <= 1; offsets[dim]++ {
			if _, next, _ := c.grid.Shift(peer, dim, offsets[dim]); next != topo.NoRank {
				visit(dim+1, next)
			}
		}
	}
	visit(0, c.rank)
}

// box returns the ghosts that lie in the direction offsets, each -1, 0 or 1.
func (h *haloPlan) box(peer int, theirs, offsets []int) box {
	b, w := box{peer: peer, axes: make([]axis, len(offsets))}, h.width
	dstStride, srcStride := 1, 1
	for dim, offset := range slices.Backward(offsets) {
		count, dst, src := h.shape[dim], w, w
		if offset < 0 {
			count, dst, src = w, 0, theirs[dim]
		} else if offset > 0 {
			count, dst = w, w+h.shape[dim]
		}
		b.axes[dim], b.dst, b.src = axis{count, dstStride, srcStride}, b.dst+dst*dstStride, b.src+src*srcStride
		dstStride, srcStride = dstStride*(h.shape[dim]+2*w), srcStride*(theirs[dim]+2*w)
	}
	// A column one cell wide is one strided loop, and not a call for each row.
	for len(b.axes) > 1 && b.axes[len(b.axes)-1].count == 1 {
		b.axes = b.axes[:len(b.axes)-1]
	}
	return b
}

func copyBox[T any](t *elem.Type, dst, src []T, axes []axis) {
	switch a := axes[0]; {
	case len(axes) > 1:
		for i := range a.count {
			copyBox(t, dst[i*a.dstStride:], src[i*a.srcStride:], axes[1:])
		}
	case a.dstStride == 1:
		move.Copy(t, elem.Bytes(dst[:a.count]), elem.Bytes(src[:a.count]), move.Pull)
	default:
		for i := range a.count {
			dst[i*a.dstStride] = src[i*a.srcStride]
		}
	}
}
