package ranks

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

// Tile is [Comm.Block] in every dimension of c's grid. It returns where the caller's
// share of an array of this global shape starts, and the shape of that share. Where the
// grid has more ranks than the array has cells, some tiles are empty. global may have more
// dimensions than the grid. They come last, and are not cut.
//
// It is not collective. In MPI it is a block distribution of MPI_Type_create_darray,
// though that cuts less evenly.
func (c *Comm) Tile(global ...int) (lo, shape []int) {
	if fault := (*Comm)(c.valid("Tile")).faultInShape("global", global); fault != "" {
		defer c.enter(kind.Tile, nil, 0, nil, comm.NoRoot).Leave()
		comm.Reject("%s", fault)
	}
	lo, shape = make([]int, len(global)), slices.Clone(global)
	coords := c.Coords()
	for d, parts := range c.core().Grid().Dims() {
		first, end := topo.Block(global[d], parts, coords[d])
		lo[d], shape[d] = first, end-first
	}
	return lo, shape
}

// faultInShape says why the argument of this name is no shape for c's grid, or returns "".
func (c *Comm) faultInShape(name string, shape []int) string {
	if len(shape) < c.core().Dims() {
		return c.compareDims(name, shape) + "; give a length for each, or use the Comm that Along returns"
	}
	if d := slices.IndexFunc(shape, func(n int) bool { return n < 0 }); d >= 0 {
		return fmt.Sprintf("%s has the negative size %d in dimension %d", name, shape[d], d)
	}
	return ""
}

func (c *Comm) compareDims(name string, shape []int) string {
	return fmt.Sprintf("%s has %s, and the communicator's grid, %v, has %d", name, words.Plural(len(shape), "dimension"), c.core().Grid(), c.core().Dims())
}

// needWidths checks a block's shape, which is the argument of this name, and its widths.
func (c *Comm) needWidths(name string, b *halo.Block) { // steps: check
	if fault := c.faultInShape(name, b.Shape); fault != "" {
		comm.Reject("%s", fault)
	}
	if len(b.Widths) > 1 && len(b.Widths) != len(b.Shape) {
		comm.Reject("there are %d widths, and %s has %s; give one for all dimensions, or one for each", len(b.Widths), name, words.Plural(len(b.Shape), "dimension"))
	}
	if i := slices.IndexFunc(b.Widths, func(width int) bool { return width < 0 }); i >= 0 {
		comm.Reject("width %d is negative", b.Widths[i])
	}
	if len(b.Shape) > c.core().Dims() && len(b.Widths) == 1 && b.Widths[0] != 0 {
		comm.Reject("%s; give a width for each dimension, or use the Comm that Cart returns for a grid such as %s",
			c.compareDims(name, b.Shape), c.paddedGrid(len(b.Shape)))
	}
}

// paddedGrid writes c's grid with as many more dimensions of one rank as make so many.
func (c *Comm) paddedGrid(dims int) string {
	sizes := slices.Repeat([]string{"1"}, dims-c.core().Dims())
	if c.core().Dims() > 0 {
		sizes = slices.Insert(sizes, 0, c.core().Grid().String())
	}
	return strings.Join(sizes, "×")
}

// volume returns the cells in a block with its ghosts, which may be too many for an int.
func volume(b *halo.Block) *big.Int {
	cells := big.NewInt(1)
	for dim, inner := range b.Shape {
		ghosts := new(big.Int).Lsh(big.NewInt(int64(b.Width(dim))), 1)
		cells.Mul(cells, ghosts.Add(ghosts, big.NewInt(int64(inner))))
	}
	return cells
}

// cellsOf returns the volume of a block, and whether that fits an int.
func cellsOf(b *halo.Block) (cells int, ok bool) {
	exact := volume(b)
	return int(exact.Int64()), exact.IsInt64() && exact.Int64() <= math.MaxInt
}
