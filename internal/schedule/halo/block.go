package halo

import "slices"

// A Block is a row-major array of inner cells with ghosts on both sides, as a call describes it. It may
// have more dimensions than the grid. Those come last, and are not cut.
type Block struct {
	Shape []int // of the inner cells
	// Widths counts the ghosts on one side: in each dimension, or with one number for all. None at all is 0.
	Widths []int
}

// NewBlock returns a Block that keeps neither slice.
func NewBlock(shape, widths []int) *Block { return &Block{slices.Clone(shape), slices.Clone(widths)} }

// Width returns the ghosts on one side of a dimension.
func (b *Block) Width(dim int) int {
	switch len(b.Widths) {
	case 0:
		return 0
	case 1:
		return b.Widths[0]
	}
	return b.Widths[dim]
}

// EachWidth returns the Width of every dimension.
func (b *Block) EachWidth() []int {
	widths := make([]int, len(b.Shape))
	for dim := range widths {
		widths[dim] = b.Width(dim)
	}
	return widths
}

// Widest returns the greatest of some widths, or 0 if there are none. It is inlined.
func Widest(widths []int) (widest int) {
	if len(widths) == 1 {
		return widths[0]
	}
	for _, width := range widths {
		widest = max(widest, width)
	}
	return widest
}
