package combine_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/combine"
)

func ExampleNewSparse() {
	ptr, col, val := []int{0, 2, 3}, []int{0, 2, 1}, []float64{1, 2, 3}
	m, _ := combine.NewSparse(ptr, col, val, 3)
	y := make([]float64, 2)
	_ = m.MulVec(y, []float64{1, 10, 100})
	fmt.Println(y)
	// Output: [201 30]
}

// rowLengths are the kinds of matrix: each gives the length of a row.
var rowLengths = map[string]func(r *rand.Rand, row int) int{
	"empty":        func(*rand.Rand, int) int { return 0 },
	"nearly empty": func(_ *rand.Rand, row int) int { return min(1, row%1024) },
	"mesh":         func(r *rand.Rand, _ int) int { return 4 + r.IntN(3) + r.IntN(4) },
	"power law":    func(r *rand.Rand, _ int) int { return int(1/(r.Float64()+0.001)) - 1 },
	"one long":     func(_ *rand.Rand, row int) int { return 1 + 9000*(1-min(1, row)) },
}

func drawCSR(r *rand.Rand, rows, cols int, length func(*rand.Rand, int) int) (ptr, col []int32) {
	ptr = make([]int32, rows+1)
	for row := range rows {
		for range length(r, row) {
			col = append(col, r.Int32N(int32(cols)))
		}
		ptr[row+1] = int32(len(col))
	}
	return ptr, col
}

// checkSparse multiplies a matrix's rows from the given one on.
func (p *productTest[T]) checkSparse(name string, rows, from int, length func(*rand.Rand, int) int) {
	cols := 1 + p.r.IntN(300)
	ptr, col := drawCSR(p.r, rows, cols, length)
	val, x, want := p.draw(len(col)), p.draw(cols), make([]T, rows)
	for row := range want {
		for k := ptr[row]; k < ptr[row+1]; k++ {
			want[row] += product(val[k], x[col[k]])
		}
	}
	m, err := combine.NewSparse(ptr[from:], col, val, cols)
	if err != nil {
		p.Fatal(err)
	}
	clear(ptr)
	clear(col)
	clear(val)
	dst := p.place(0, slices.Repeat([]T{7}, rows-from))
	p.expect(fmt.Sprintf("%s, %d rows from %d", name, rows, from), m.MulVec(dst, p.place(1, x)), dst, want[from:])
}

func (p *productTest[T]) sparse() {
	for p.turn = range 4 {
		for _, name := range slices.Sorted(maps.Keys(rowLengths)) {
			for _, rows := range []int{0, 1, 7, 8, 9, 31, 1024, 2100 + p.turn} {
				p.checkSparse(name, rows, min(rows, p.turn/2*3), rowLengths[name])
			}
		}
		p.checkSparse("deeper than a group", 17, 0, func(r *rand.Rand, _ int) int { return 4090 + r.IntN(20) })
	}
}

func TestMulVecEqualsThePlainLoop(t *testing.T) {
	eachFloat(t, (*productTest[kelvin]).sparse, (*productTest[float64]).sparse)
}

// float32 with int32 makes the CSR smallest beside ours. All that is allocated counts, and not only what is kept.
func TestNewSparseTakesAtMostOneAndAHalfTimesTheCSR(t *testing.T) {
	for name, length := range rowLengths {
		ptr, col := drawCSR(rand.New(rand.NewPCG(1, 0)), 20000, 100, length)
		val := make([]float32, len(col))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := combine.NewSparse(ptr, col, val, 100)
		runtime.ReadMemStats(&after)
		if got, csr := after.TotalAlloc-before.TotalAlloc, uint64(4*len(ptr)+8*len(col)); err != nil || 2*got > 3*csr {
			t.Errorf("%s: %d bytes for a CSR of %d, and %v", name, got, csr, err)
		}
	}
}

func TestGoroutinesMayShareASparse(t *testing.T) {
	const n = 100
	ptr, col := drawCSR(rand.New(rand.NewPCG(1, 0)), n, n, rowLengths["mesh"])
	m, _ := combine.NewSparse(ptr, col, slices.Repeat([]float64{1}, len(col)), n)
	var done sync.WaitGroup
	for factor := range int32(4) {
		done.Go(func() {
			dst := make([]float64, n)
			err := m.MulVec(dst, slices.Repeat([]float64{float64(factor)}, n))
			for row, got := range dst {
				if want := float64(factor * (ptr[row+1] - ptr[row])); got != want || err != nil {
					t.Errorf("row %d is %v, want %v; %v", row, got, want, err)
				}
			}
		})
	}
	done.Wait()
}
