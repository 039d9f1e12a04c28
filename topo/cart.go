package topo

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// A Cart is a row-major Cartesian grid of ranks: the last coordinate varies
// fastest. The zero value has no dimensions and one rank.
type Cart struct {
	dims     []int
	periodic []bool
}

// NewCart returns the grid with these dimensions. periodic says which of them
// wrap around, and may be nil for none. A dimension below 1, a size that
// overflows and a periodic of another length are [ErrDims].
func NewCart(dims []int, periodic []bool) (Cart, error) {
	if periodic != nil && len(periodic) != len(dims) {
		return Cart{}, fail("NewCart", ErrDims, "%d periodic flags for %d dimensions", len(periodic), len(dims))
	}
	size := 1
	for i, d := range dims {
		if d < 1 {
			return Cart{}, fail("NewCart", ErrDims, "dimension %d has size %d", i, d)
		}
		if size > math.MaxInt/d {
			return Cart{}, fail("NewCart", ErrDims, "the size of %v overflows", dims)
		}
		size *= d
	}
	g := Cart{slices.Clone(dims), make([]bool, len(dims))}
	copy(g.periodic, periodic)
	return g, nil
}

// Size returns the number of ranks in the grid.
func (g Cart) Size() int { return product(g.dims) }

// Dims returns a copy of the size of each dimension.
func (g Cart) Dims() []int { return slices.Clone(g.dims) }

// Periodic returns, for each dimension, whether it wraps around.
func (g Cart) Periodic() []bool { return slices.Clone(g.periodic) }

// String returns the shape, such as "3×4p", where p marks a periodic dimension.
// Two grids are equal exactly when their strings are.
func (g Cart) String() string {
	if len(g.dims) == 0 {
		return "point"
	}
	parts := make([]string, len(g.dims))
	for i, d := range g.dims {
		parts[i] = strconv.Itoa(d)
		if g.periodic[i] {
			parts[i] += "p"
		}
	}
	return strings.Join(parts, "×")
}

// Coords returns a rank's coordinates, or [ErrRank]. It is MPI_Cart_coords.
func (g Cart) Coords(rank int) ([]int, error) {
	if err := checkRank("Coords", rank, g.Size()); err != nil {
		return nil, err
	}
	coords := make([]int, len(g.dims))
	for i, d := range slices.Backward(g.dims) {
		coords[i], rank = rank%d, rank/d
	}
	return coords, nil
}

// Rank returns the rank at these coordinates. A periodic coordinate wraps, any
// other out of range is [ErrArgument], and the wrong number of them is
// [ErrDims]. It is MPI_Cart_rank.
func (g Cart) Rank(coords ...int) (int, error) {
	if len(coords) != len(g.dims) {
		return 0, fail("Rank", ErrDims, "%d coordinates for %d dimensions", len(coords), len(g.dims))
	}
	rank := 0
	for i, d := range g.dims {
		x := coords[i]
		if g.periodic[i] {
			x = wrap(x, d)
		} else if x < 0 || x >= d {
			return 0, fail("Rank", ErrArgument, "coordinate %d in dimension %d is outside [0, %d)", x, i, d)
		}
		rank = rank*d + x
	}
	return rank, nil
}

// Shift returns the ranks that rank receives from and sends to when everything
// moves disp steps along dim. Beyond an edge that does not wrap lies [NoRank].
// It fails with [ErrRank] or [ErrDims]. It is MPI_Cart_shift.
func (g Cart) Shift(rank, dim, disp int) (from, to int, err error) {
	if dim < 0 || dim >= len(g.dims) {
		return NoRank, NoRank, fail("Shift", ErrDims, "dimension %d is outside [0, %d)", dim, len(g.dims))
	}
	if err := checkRank("Shift", rank, g.Size()); err != nil {
		return NoRank, NoRank, err
	}
	d, stride := g.dims[dim], product(g.dims[dim+1:])
	if g.periodic[dim] {
		disp %= d
	} else if disp <= -d || disp >= d {
		return NoRank, NoRank, nil
	}
	x := rank / stride % d
	step := func(by int) int { // |by| < d, and no sum below can overflow
		switch {
		case by >= -x && by < d-x:
			return rank + by*stride
		case !g.periodic[dim]:
			return NoRank
		case by < 0:
			return rank + (by+d)*stride
		}
		return rank + (by-d)*stride
	}
	return step(-disp), step(disp), nil
}

func wrap(x, d int) int {
	if x %= d; x < 0 {
		x += d
	}
	return x
}

func product(dims []int) int {
	p := 1
	for _, d := range dims {
		p *= d
	}
	return p
}
