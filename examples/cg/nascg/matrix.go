// Package nascg is the CG kernel of NASA's NAS Parallel Benchmarks: inverse
// iteration on a random sparse matrix, by conjugate gradients.
package nascg

import (
	"math"
	"math/bits"
	"slices"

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

// Rows is some consecutive rows of the matrix, in compressed form.
type Rows struct {
	ends    []int
	columns []int32
	values  []float64
}

type entry struct {
	at    int
	value float64
}

// Rows builds rows [lo, hi) of Σ wᵢvᵢvᵢᵀ + (0.1 − shift)·I.
func (c Class) Rows(lo, hi int) Rows {
	rows := make([][]entry, hi-lo)
	random := nas.Random(314159265)
	random.Next()
	for i, weight := 0, 1.0; i < c.N; i, weight = i+1, weight*math.Pow(0.1, 1/float64(c.N)) {
		v := c.vector(&random, i)
		for _, a := range v {
			for j := 0; lo <= a.at && a.at < hi && j < len(v); j++ {
				rows[a.at-lo] = append(rows[a.at-lo], entry{v[j].at, weight * a.value * v[j].value})
			}
		}
	}
	var m Rows
	for i, row := range rows {
		row = append(row, entry{lo + i, 0.1 - c.Shift})
		slices.SortStableFunc(row, func(a, b entry) int { return a.at - b.at })
		for j, e := range row {
			if j == 0 || e.at != row[j-1].at {
				m.columns, m.values = append(m.columns, int32(e.at)), append(m.values, 0)
			}
			m.values[len(m.values)-1] += e.value
		}
		m.ends = append(m.ends, len(m.values))
	}
	return m
}

func (c Class) vector(random *nas.Random, i int) (v []entry) {
	for power := 1 << bits.Len(uint(c.N-1)); len(v) < c.Nonzeros; {
		value, at := random.Next(), int(float64(power)*random.Next())
		if at < c.N && !slices.ContainsFunc(v, func(e entry) bool { return e.at == at }) {
			v = append(v, entry{at, value})
		}
	}
	return append(slices.DeleteFunc(v, func(e entry) bool { return e.at == i }), entry{i, 0.5})
}

// Times sets dst to these rows of the matrix times x.
func (m Rows) Times(dst, x []float64) {
	start := 0
	for i, end := range m.ends {
		sum, values := 0.0, m.values[start:end]
		for j, column := range m.columns[start:end][:len(values)] {
			sum += values[j] * x[column]
		}
		dst[i], start = sum, end
	}
}

// Dot returns x·y.
func Dot(x, y []float64) (sum float64) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}
