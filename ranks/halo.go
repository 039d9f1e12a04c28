package ranks

import (
	"slices"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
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
	r := c.enter(callExchangeHalo, t, width, nil, noRoot)
	defer r.leave()
	faces := c.faces(t, len(block), shape, width)
	if c.spans() {
		c.cross(remote.Entry{Algorithm: schedule.Halo, Type: t, Dst: elem.Bytes(block), Faces: faces})
	} else {
		c.engine.RunHalo(t, elem.Bytes(block), faces)
	}
	r.finish()
}

// IexchangeHalo starts an [ExchangeHalo]. It copies shape. Until it is complete the
// inner cells may only be read, and the ghosts not touched. See [Request].
func IexchangeHalo[T any](c *Comm, block []T, shape []int, width int) Request {
	t := elem.TypeOf[T]()
	r := c.enter(callIexchangeHalo, t, width, nil, noRoot)
	defer r.leave()
	faces := c.faces(t, len(block), shape, width)
	s := r.newStarted()
	s.shape = faces.Shape
	if c.spans() {
		c.startCrossing(s, remote.Entry{Algorithm: schedule.Halo, Type: t, Dst: elem.Bytes(block), Faces: faces})
	} else {
		c.engine.Start(schedule.Halo, engine.Data{Type: t, Dst: elem.Bytes(block)}, width*t.Size, schedule.Everyone, faces)
	}
	return r.requestOf(s)
}

// faces checks a block of n elements against its shape, and returns its layout.
func (c *Comm) faces(t *elem.Type, n int, shape []int, width int) *halo.Faces {
	now := &c.self.call
	faces := c.engine.Layouts.Find(shape, width, t.Size)
	if faces == nil || faces.Len != n {
		now.shape, now.cells = slices.Clone(shape), 0
		c.needHalo(n, shape, width)
		faces = c.newFaces(shape, width, t.Size)
		c.engine.Layouts.Add(faces)
	}
	now.shape, now.cells = faces.Shape, faces.Cells
	return faces
}

func (c *Comm) newFaces(shape []int, width, size int) *halo.Faces {
	if c.spans() {
		return c.remote.Spread().NewFaces(c.rank, shape, width, size)
	}
	return c.engine.Plan().NewFaces(c.rank, shape, width, size)
}

func (c *Comm) needHalo(n int, shape []int, width int) { // steps: check
	if len(shape) != c.dims {
		reject("shape has %s, and the communicator's grid, %v, has %d; %s",
			words.Plural(len(shape), "dimension"), c.grid, c.dims, c.gridHint(len(shape)))
	}
	if width < 0 {
		reject("width %d is negative", width)
	}
	rest := n
	for dim, inner := range shape {
		if inner < width {
			reject("width %d is more than the %d inner cells in dimension %d", width, inner, dim)
		}
		switch extent := inner + 2*width; { // dividing, since a product could overflow
		case extent == 0 && n == 0:
			return
		case extent < inner || extent == 0 || rest%extent != 0:
			rest = -1
		default:
			rest /= extent
		}
	}
	if rest != 1 {
		reject("block has %s, and that shape with its ghosts needs %v", words.Plural(n, "element"), volume(shape, width))
	}
}
