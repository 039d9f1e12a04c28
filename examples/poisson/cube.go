package main

import (
	"iter"
	"math"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// The problem is −∇²u = f in the unit cube, with u = 0 on its faces, on n × n × n points
// inside it. f is chosen so that u is a product of three cubics. The seven-point stencil
// is exact for those, so u is also the answer to the discrete problem.
//
// Throughout the program, float64 around a product keeps Go from fusing it with a sum.

// cubic returns the factor of u along dimension d, and its second derivative.
func cubic(d int, t float64) (value, curvature float64) {
	k := float64(d + 1)
	return t * (1 - t) * (1 + float64(k*t)), float64(2*(k-1)) - float64(6*k*t)
}

// A box is the cells [lo, hi) of a tile, in each dimension.
type box struct{ lo, hi [3]int }

// A tile is one rank's share of the cube. Its vectors have one ghost on each side.
type tile struct {
	grid              *ranks.Comm
	global, lo, shape []int
	row, plane        int // the strides of a vector

	// The core needs no ghosts. With the boxes of the shell, it makes up the whole.
	whole, core box
	shell       []box
}

func newTile(grid *ranks.Comm, n int) *tile {
	t := &tile{grid: grid, global: []int{n, n, n}}
	t.lo, t.shape = grid.Tile(t.global...)
	t.row = t.shape[2] + 2
	t.plane = (t.shape[1] + 2) * t.row
	t.whole = box{hi: [3]int(t.shape)}
	t.core = t.whole
	for d, cells := range t.shape {
		before, after := t.core, t.core
		t.core.lo[d], t.core.hi[d] = 1, max(1, cells-1)
		before.hi[d], after.lo[d] = t.core.lo[d], t.core.hi[d]
		t.shell = append(t.shell, before, after)
	}
	return t
}

func (t *tile) newVector() []float64 { return make([]float64, (t.shape[0]+2)*t.plane) }

func (t *tile) offset(i, j, k int) int { return (i+1)*t.plane + (j+1)*t.row + k + 1 }

// rows yields the bounds of each of a box's rows in a vector.
func (t *tile) rows(b box) iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		for i := b.lo[0]; i < b.hi[0]; i++ {
			for j := b.lo[1]; j < b.hi[1]; j++ {
				if !yield(t.offset(i, j, b.lo[2]), t.offset(i, j, b.hi[2])) {
					return
				}
			}
		}
	}
}

// clearBetweenRows zeroes the ghosts that lie between v's first cell and its last, and
// returns the bounds of that stretch.
func (t *tile) clearBetweenRows(v []float64) (first, end int) {
	first = t.offset(0, 0, 0)
	end = first
	for lo, hi := range t.rows(t.whole) {
		clear(v[end:lo])
		end = hi
	}
	return first, end
}

// points yields each cell's offset in a vector, and its coordinates in the whole cube.
func (t *tile) points(yield func(at int, point [3]int) bool) {
	for i := range t.shape[0] {
		for j := range t.shape[1] {
			for k := range t.shape[2] {
				if !yield(t.offset(i, j, k), [3]int{t.lo[0] + i, t.lo[1] + j, t.lo[2] + k}) {
					return
				}
			}
		}
	}
}

// exact returns u at a point, and the right-hand side there, which is h²f.
func (t *tile) exact(point [3]int) (u, b float64) {
	h := 1 / float64(t.global[0]+1)
	x, xx := cubic(0, float64(float64(point[0]+1)*h))
	y, yy := cubic(1, float64(float64(point[1]+1)*h))
	z, zz := cubic(2, float64(float64(point[2]+1)*h))
	return float64(x * y * z), -h * h * (float64(xx*y*z) + float64(x*yy*z) + float64(x*y*zz))
}

// apply sets a box of dst to the stencil of src, which is −h²∇².
func (t *tile) apply(dst, src []float64, b box) {
	for lo, hi := range t.rows(b) {
		out := dst[lo:hi]
		beside := func(step int) []float64 { return src[lo+step:][:len(out)] }
		here, west, east := beside(0), beside(-1), beside(1)
		north, south, up, down := beside(-t.row), beside(t.row), beside(-t.plane), beside(t.plane)
		for k := range out {
			out[k] = float64(6*here[k]) - (west[k] + east[k] + north[k] + south[k] + up[k] + down[k])
		}
	}
}

// relativeError returns the largest error of x anywhere, over the largest value of u.
func (t *tile) relativeError(x []float64) float64 {
	var worst, peak float64
	for at, point := range t.points {
		u, _ := t.exact(point)
		worst, peak = max(worst, math.Abs(x[at]-u)), max(peak, u)
	}
	return ranks.AllreduceValue(t.grid, worst, combine.Max) / ranks.AllreduceValue(t.grid, peak, combine.Max)
}

// hash returns a hash of every cell of x. It is a sum of hashes of cells with their
// places, so it does not depend on the grid.
func (t *tile) hash(x []float64) (sum uint64) {
	const odd = 0x9e3779b97f4a7c15
	for at, point := range t.points {
		h := math.Float64bits(x[at])
		for _, coord := range point {
			h = (h + uint64(coord)) * odd
			h ^= h >> 32
		}
		sum += h
	}
	return ranks.AllreduceValue(t.grid, sum, combine.Sum)
}
