package ranks

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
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
	if fault := (*Comm)(c.valid("Tile")).faultInGlobal(global); fault != "" {
		defer c.enter(kind.Tile, nil, 0, nil, comm.NoRoot).Leave()
		comm.Reject("%s", fault)
	}
	lo, shape = make([]int, len(global)), make([]int, len(global))
	coords := c.Coords()
	for d, parts := range c.core().Grid().Dims() {
		first, end := topo.Block(global[d], parts, coords[d])
		lo[d], shape[d] = first, end-first
	}
	return lo, shape
}

// faultInGlobal says why c's grid cannot cut an array of this shape, or returns "".
func (c *Comm) faultInGlobal(global []int) string {
	if len(global) != c.core().Dims() {
		return fmt.Sprintf("global has %s, and the communicator's grid, %v, has %d; %s",
			words.Plural(len(global), "dimension"), c.core().Grid(), c.core().Dims(), c.gridHint(len(global)))
	}
	if d := slices.IndexFunc(global, func(n int) bool { return n < 0 }); d >= 0 {
		return fmt.Sprintf("global has the negative size %d in dimension %d", global[d], d)
	}
	return ""
}

// gridHint says how to get a grid of so many dimensions, which c's has not.
func (c *Comm) gridHint(dims int) string {
	if dims < c.core().Dims() {
		return "give a length for each, or use the Comm that Along returns"
	}
	sizes := slices.Repeat([]string{"1"}, dims-c.core().Dims())
	if c.core().Dims() > 0 {
		sizes = slices.Insert(sizes, 0, c.core().Grid().String())
	}
	return "use the Comm that Cart returns for a grid such as " + strings.Join(sizes, "×")
}

// volume returns the cells in a shape with its ghosts, which may be too many for an int.
func volume(shape []int, width int) *big.Int {
	cells, ghosts := big.NewInt(1), new(big.Int).Lsh(big.NewInt(int64(width)), 1)
	for _, inner := range shape {
		cells.Mul(cells, new(big.Int).Add(big.NewInt(int64(inner)), ghosts))
	}
	return cells
}
