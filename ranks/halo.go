package ranks

import (
	"slices"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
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
	r := c.enter(kind.ExchangeHalo, t, width, nil, comm.NoRoot)
	defer r.Leave()
	c.core().Backend().RunHalo(t, elem.Bytes(block), c.halo(len(block), shape, width))
	r.Finish()
}

// IexchangeHalo starts an [ExchangeHalo]. It copies shape. Until it is complete the
// inner cells may only be read, and the ghosts not touched. See [Request].
func IexchangeHalo[T any](c *Comm, block []T, shape []int, width int) Request {
	t := elem.TypeOf[T]()
	r := c.enter(kind.IexchangeHalo, t, width, nil, comm.NoRoot)
	defer r.Leave()
	return Request(r.Start(schedule.Halo, r.Data(nil, elem.Bytes(block), nil), c.halo(len(block), shape, width)))
}

// halo checks a block of n elements against its shape, and returns its layout.
func (c *Comm) halo(n int, shape []int, width int) *engine.Halo {
	now, m := c.call(), c.core().Engine()
	h := m.FindHalo(shape, width, now.Type.Size)
	if h == nil || h.Len != n {
		now.Shape, now.Cells = slices.Clone(shape), 0
		c.needHalo(n, shape, width)
		h = m.AddHalo(c.core().Backend().NewFaces(now.Shape, width, now.Type.Size))
	}
	now.Shape, now.Cells = h.Shape, h.Cells
	return h
}

func (c *Comm) needHalo(n int, shape []int, width int) { // steps: check
	if len(shape) != c.core().Dims() {
		comm.Reject("shape has %s, and the communicator's grid, %v, has %d; %s",
			words.Plural(len(shape), "dimension"), c.core().Grid(), c.core().Dims(), c.gridHint(len(shape)))
	}
	if width < 0 {
		comm.Reject("width %d is negative", width)
	}
	if dim := slices.IndexFunc(shape, func(inner int) bool { return inner < width }); dim >= 0 {
		comm.Reject("width %d is more than the %d inner cells in dimension %d", width, shape[dim], dim)
	}
	if cells, ok := cellsOf(shape, width); !ok || cells != n {
		comm.Reject("block has %s, and that shape with its ghosts needs %v", words.Plural(n, "element"), volume(shape, width))
	}
}
