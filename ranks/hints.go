package ranks

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/diagnose/words"
)

// This file words what an error adds about the call that was probably meant.

// varyingHint names the twin of a call for blocks of unequal lengths, if it has one.
func varyingHint(k kind) string {
	var twin kind
	switch k {
	case callGather:
		twin = callGatherv
	case callScatter:
		twin = callScatterv
	case callAllgather, callIallgather:
		twin = callAllgatherv
	case callAlltoall, callIalltoall:
		twin = callAlltoallv
	default:
		return ""
	}
	return fmt.Sprintf("; for blocks of unequal lengths, use %v", twin)
}

// inPlaceHint explains the offset that [needApart] allows.
func inPlaceHint(offset int) string {
	switch {
	case offset == nowhere:
		return "the call has no in-place form"
	case offset > 0:
		return fmt.Sprintf("in place, src starts %s into dst", words.Plural(offset, "byte"))
	case offset < 0:
		return fmt.Sprintf("in place, dst starts %s into src", words.Plural(-offset, "byte"))
	}
	return "in place, they start together"
}

// gridHint says how to get a grid of so many dimensions, which c's has not.
func (c *Comm) gridHint(dims int) string {
	if dims < c.dims {
		return "give a length for each, or use the Comm that Along returns"
	}
	sizes := slices.Repeat([]string{"1"}, dims-c.dims)
	if c.dims > 0 {
		sizes = slices.Insert(sizes, 0, c.grid.String())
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
