package ranks

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/words"
)

// ExchangeHalo fills the ghost cells of a row-major block, corners too, from the
// inner cells of the neighbours in c's grid. In each dimension d the block has
// shape[d] inner cells, with width ghosts on both sides. Ghosts beyond an outer
// edge of the grid are left alone.
//
// Shapes may differ from rank to rank, but neighbours' faces must match, and
// none may be thinner than width. The call is collective over all of c.
func ExchangeHalo[T any](c *Comm, block []T, shape []int, width int) {
	t := elem.TypeOf[T]()
	defer c.enter(callExchangeHalo, t, width, nil, everyone).leave()
	h := &c.halo
	if !slices.Equal(h.shape, shape) || h.width != width || h.typ != t {
		h.shape, h.width, h.typ, h.agreed = append(h.shape[:0], shape...), width, t, false
	}
	c.needHalo(len(block))
	m, restart := &c.meet, c.self.team.restart
	c.lend(elem.Bytes(block), elem.Bytes(block))

	// Faces are compared, and the plan made, only when some rank's shape is new.
	if h.agreed && h.restart == restart {
		offerFaces(c, block)
	} else {
		m.Begin(meet.Doubt)
		m.Finish(0)
	}
	if m.Flags&meet.Doubt != 0 {
		c.planHalo()
		offerFaces(c, block) // which also tells everyone that all faces match
		c.linkHalo()
		h.agreed, h.restart = true, restart
	}
	for i := range h.boxes {
		b := &h.boxes[i]
		from := m.Src(b.peer)
		if c.guard.Check(); b.packedAt >= 0 {
			from = m.Extra(b.peer, (b.source+b.cells)*t.Size)
		}
		copyBox(t, block[b.ghosts:], elem.Typed[T](from)[b.source:], b.fetch)
	}
	c.reclaim()
	c.self.finish()
}

// offerFaces packs the rank's thin faces, and meets the others.
func offerFaces[T any](c *Comm, block []T) {
	h := &c.halo
	packed := c.self.work.get(h.typ, h.packed*h.typ.Size)
	for i := range h.boxes {
		if b := &h.boxes[i]; b.packedAt >= 0 {
			copyBox(h.typ, elem.Typed[T](packed)[b.packedAt:], block[b.face:], b.pack)
		}
	}
	c.meet.Lend(elem.Bytes(block), packed)
	c.meet.Sync()
}

func (c *Comm) needHalo(n int) {
	h := &c.halo
	if dims := len(c.neighbours()) / 2; len(h.shape) != dims {
		reject("shape has %s, and the communicator's grid, %v, has %d; use the Comm that Cart returns",
			words.Plural(len(h.shape), "dimension"), c.grid, dims)
	}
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
		reject("block has %s, which is not that shape with its ghosts", words.Plural(n, "element"))
	}
}

func copyBox[T any](t *elem.Type, dst, src []T, axes []axis) {
	switch a := axes[0]; {
	case len(axes) > 1:
		for i := range a.count {
			copyBox(t, dst[i*a.dstStride:], src[i*a.srcStride:], axes[1:])
		}
	case a.dstStride == 1 && a.srcStride == 1:
		move.Copy(t, elem.Bytes(dst[:a.count]), elem.Bytes(src[:a.count]), move.Pull)
	default:
		for i := range a.count {
			dst[i*a.dstStride] = src[i*a.srcStride]
		}
	}
}
