package ranks

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/topo"
)

// Tile is [Comm.Block] in every dimension of c's grid. It returns where the caller's
// share of an array of this global shape starts, and the shape of that share. Where the
// grid has more ranks than the array has cells, some tiles are empty.
//
// It is not collective. In MPI it is a block distribution of MPI_Type_create_darray,
// though that cuts less evenly.
func (c *Comm) Tile(global ...int) (lo, shape []int) {
	if fault := c.valid("Tile").faultInGlobal(global); fault != "" {
		defer c.enter(callTile, nil, 0, nil, noRoot).leave()
		reject("%s", fault)
	}
	lo, shape = make([]int, len(global)), make([]int, len(global))
	coords := c.Coords()
	for d, parts := range c.grid.Dims() {
		first, end := topo.Block(global[d], parts, coords[d])
		lo[d], shape[d] = first, end-first
	}
	return lo, shape
}

// faultInGlobal says why c's grid cannot cut an array of this shape, or returns "".
func (c *Comm) faultInGlobal(global []int) string {
	if len(global) != c.dims {
		return fmt.Sprintf("global has %s, and the communicator's grid, %v, has %d; %s",
			words.Plural(len(global), "dimension"), c.grid, c.dims, c.gridHint(len(global)))
	}
	if d := slices.IndexFunc(global, func(n int) bool { return n < 0 }); d >= 0 {
		return fmt.Sprintf("global has the negative size %d in dimension %d", global[d], d)
	}
	return ""
}
