// Package nascg is the CG kernel of NASA's NAS Parallel Benchmarks: inverse
// iteration on a random sparse matrix, by conjugate gradients.
package nascg

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/examples/internal/must"
	"github.com/lockstep/lockstep/examples/internal/nas"
)

// A Class is one problem size, with NASA's answer.
type Class struct {
	N, Nonzeros int
	Shift, Zeta float64
}

// Classes holds the sizes by name.
var Classes = map[string]Class{
	"S": {1400, 7, 10, 8.5971775078648},
	"A": {14000, 11, 20, 17.130235054029},
}

// The benchmark is Rounds solves of exactly Steps steps each.
const (
	Rounds = 15
	Steps  = 25
)

// Verify reports whether zeta is NASA's, within their tolerance.
func (c Class) Verify(zeta float64) bool { return math.Abs(zeta-c.Zeta) <= 1e-10*c.Zeta }

type entry struct {
	at    int
	value float64
}

// CSR builds rows [lo, hi) of Σ wᵢvᵢvᵢᵀ + (0.1 − shift)·I, as compressed sparse rows.
func (c Class) CSR(lo, hi int) (ptr, col []int32, val []float64) {
	vectors := make([][]entry, c.N)
	terms := make([][]entry, hi-lo) // by row: which vectors add to it, and by what factor
	random, ratio, most := nas.Random(314159265), math.Pow(0.1, 1/float64(c.N)), 0
	random.Next()
	for i, weight := 0, 1.0; i < c.N; i, weight = i+1, weight*ratio {
		vectors[i] = c.vector(&random, i)
		for _, e := range vectors[i] {
			if lo <= e.at && e.at < hi {
				terms[e.at-lo] = append(terms[e.at-lo], entry{i, weight * e.value})
				most += len(vectors[i])
			}
		}
	}
	ptr, col, val = make([]int32, hi-lo+1), make([]int32, 0, most), make([]float64, 0, most)
	dense, used := make([]float64, c.N), make([]uint64, c.N/64+1) // one row, and a bit for each of its columns
	for row := range terms {
		for _, term := range terms[row] {
			for _, e := range vectors[term.at] {
				dense[e.at] += float64(term.value * e.value)
				used[e.at/64] |= 1 << (e.at % 64)
			}
		}
		dense[lo+row] += 0.1 - c.Shift
		for i, word := range used {
			for ; word != 0; word &= word - 1 {
				at := 64*i + bits.TrailingZeros64(word)
				col, val = append(col, int32(at)), append(val, dense[at])
				dense[at] = 0
			}
		}
		clear(used)
		ptr[row+1] = int32(len(col))
	}
	return ptr, col, val
}

func (c Class) vector(random *nas.Random, i int) []entry {
	v := make([]entry, 0, c.Nonzeros+1)
	for power := 1 << bits.Len(uint(c.N-1)); len(v) < c.Nonzeros; {
		value, at := random.Next(), int(float64(power)*random.Next())
		if at < c.N && !slices.ContainsFunc(v, func(e entry) bool { return e.at == at }) {
			v = append(v, entry{at, value})
		}
	}
	return append(slices.DeleteFunc(v, func(e entry) bool { return e.at == i }), entry{i, 0.5})
}

// Rows is some consecutive rows of the matrix.
type Rows struct{ sparse *combine.Sparse[float64] }

// Rows builds rows [lo, hi).
func (c Class) Rows(lo, hi int) Rows {
	ptr, col, val := c.CSR(lo, hi)
	sparse, err := combine.NewSparse(ptr, col, val, c.N)
	must.Fit(err)
	return Rows{sparse}
}

// Times sets dst to these rows of the matrix times x.
func (m Rows) Times(dst, x []float64) { must.Fit(m.sparse.MulVec(dst, x)) }

// Dot returns x·y by a plain loop, for the solvers that [Class.Solve] is compared with.
func Dot(x, y []float64) (sum float64) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}
