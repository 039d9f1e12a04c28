package ranks

import (
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
)

// ExchangeHalo fills the ghost cells of a row-major block, corners too, from the
// inner cells of the neighbours in c's grid. In each dimension d the block has
// shape[d] inner cells, with ghosts on both sides. width says how many: it is one number
// for all dimensions, or one for each. Ghosts beyond an outer edge of the grid are left alone.
//
// shape may have more dimensions than the grid, such as one for the fields of a cell. They come
// last and are not cut, and their ghosts are left alone. A single width other than 0 is then
// [ErrArgument], since it more likely means that [Comm.Cart] was forgotten.
//
// All ranks have the same widths. Shapes may differ from rank to rank, but neighbours' faces must match,
// and no dimension of the grid may be thinner than its width. The call is collective over all of c.
func ExchangeHalo[T any](c *Comm, block []T, shape []int, width ...int) {
	t := elem.TypeOf[T]()
	r := c.enter(kind.ExchangeHalo, t, widest(width), nil, comm.NoRoot)
	defer r.Leave()
	c.core().Backend().RunHalo(t, elem.Bytes(block), c.halo(len(block), shape, width))
	r.Finish()
}

// IexchangeHalo starts an [ExchangeHalo]. It copies shape and width. Until it is complete the
// inner cells may only be read, and the ghosts not touched. See [Request].
func IexchangeHalo[T any](c *Comm, block []T, shape []int, width ...int) Request {
	t := elem.TypeOf[T]()
	r := c.enter(kind.IexchangeHalo, t, widest(width), nil, comm.NoRoot)
	defer r.Leave()
	return Request(r.Start(schedule.Halo, r.Data(nil, elem.Bytes(block), nil), c.halo(len(block), shape, width)))
}

// widest forwards to package halo. Generic code in a user's package can inline it only from here.
func widest(widths []int) int { return halo.Widest(widths) }

// halo checks a block of n elements against its shape, and returns its layout.
func (c *Comm) halo(n int, shape, widths []int) *engine.Halo {
	now := c.call()
	h := c.core().Engine().FindHalo(shape, widths, now.Type.Size)
	if h == nil || h.Len != n {
		h = c.newHalo(n, halo.NewBlock(shape, widths))
	}
	now.Block, now.Cells = h.Block, h.Cells
	return h
}

func (c *Comm) newHalo(n int, b *halo.Block) *engine.Halo {
	now := c.call()
	now.Block, now.Cells = b, 0
	c.needHalo(n, b)
	return c.core().Engine().AddHalo(c.core().Backend().NewFaces(b, now.Type.Size))
}

func (c *Comm) needHalo(n int, b *halo.Block) { // steps: check
	if len(b.Widths) == 0 {
		comm.Reject("there is no width; give one for all dimensions, or one for each")
	}
	c.needWidths("shape", b)
	for dim, inner := range b.Shape[:c.core().Dims()] {
		if inner < b.Width(dim) {
			comm.Reject("width %d is more than the %d inner cells in dimension %d", b.Width(dim), inner, dim)
		}
	}
	if cells, ok := cellsOf(b); !ok || cells != n {
		comm.Reject("block has %s, and that shape with its ghosts needs %v", words.Plural(n, "element"), volume(b))
	}
}
