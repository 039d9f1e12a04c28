package combine_test

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/testkit/guard"
)

func ExampleMatVec() {
	a, x, y := []float64{1, 2, 3, 4}, []float64{10, 1}, make([]float64, 2)
	_ = combine.MatVec(y, a, 2, x)
	_ = combine.Axpby(y, 2, y, -1, x)
	fmt.Println(y, combine.Dot(x, y))
	// Output: [14 67] 207
}

// A productTest has what the tests of one floating-point type share.
type productTest[T combine.Float] struct {
	*testing.T
	r     *rand.Rand
	pages [3][]byte
	turn  int
}

type kelvin float32

// eachFloat runs a test on every instruction set, for float64 and for a named float32.
func eachFloat(t *testing.T, narrow func(*productTest[kelvin]), wide func(*productTest[float64])) {
	const size = 3 * kernel.Chunk
	pages := [3][]byte{guard.Pages(t, size), guard.Pages(t, size), guard.Pages(t, size)}
	combine.EachISA(t, func(t *testing.T) {
		narrow(&productTest[kelvin]{T: t, r: rand.New(rand.NewPCG(1, 0)), pages: pages})
		wide(&productTest[float64]{T: t, r: rand.New(rand.NewPCG(2, 0)), pages: pages})
	})
}

// draw returns n values. By turns they are ordinary, have a few special ones, are nearly
// all signed zeros, or have subnormal products. Many special values would make every sum NaN.
func (p *productTest[T]) draw(n int) []T {
	tiny, huge := math.SmallestNonzeroFloat64, math.MaxFloat64
	if elem.Size[T]() == 4 {
		tiny, huge = math.SmallestNonzeroFloat32, math.MaxFloat32
	}
	x := make([]T, n)
	for i := range x {
		switch v := p.r.NormFloat64(); {
		case p.turn%4 == 1 && p.r.IntN(min(n, 200)) == 0:
			x[i] = T([]float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, tiny, -huge}[p.r.IntN(6)])
		case p.turn%4 == 2 && p.r.IntN(50) > 0:
			x[i] = T(math.Copysign(0, v))
		case p.turn%4 == 3:
			x[i] = T(100 * v * math.Sqrt(tiny))
		default:
			x[i] = T(v)
		}
	}
	return x
}

// place copies x to the end of a guarded page, to its start, or to any alignment.
func (p *productTest[T]) place(page int, x []T) []T {
	return place(p.pages[page], []int{^0, 0, p.r.IntN(16) * elem.Size[T]()}[p.r.IntN(3)], x)
}

func (p *productTest[T]) expect(what string, err error, got, want []T) {
	p.Helper()
	if err != nil {
		p.Fatalf("%s: %v", what, err)
	}
	for i := range want {
		if !sameFloat(float64(got[i]), float64(want[i])) {
			p.Fatalf("%s, of %T: element %d is %v, want %v", what, got, i, got[i], want[i])
		}
	}
}

// lengths yields every short length on each kind of data, and some on both sides of a chunk.
func (p *productTest[T]) lengths(yield func(int) bool) {
	chunk := kernel.Chunk / elem.Size[T]()
	for p.turn = 0; p.turn < 4*200; p.turn++ {
		yield(p.turn / 4)
	}
	for _, n := range []int{chunk, chunk + 1, 2*chunk + 77} {
		yield(n)
	}
}

func product[T combine.Float](a, b T) T { return T(a * b) } //nolint:unconvert // it keeps Go from fusing

// dotAsDocumented follows Dot's doc comment.
func dotAsDocumented[T combine.Float](x, y []T) T {
	lanes := make([]T, 256/elem.Size[T]())
	for i := range x {
		lanes[i%len(lanes)] += product(x[i], y[i])
	}
	for ; len(lanes) > 1; lanes = lanes[:len(lanes)/2] {
		for i, v := range lanes[len(lanes)/2:] {
			lanes[i] += v
		}
	}
	return lanes[0]
}

func (p *productTest[T]) dot() {
	for n := range p.lengths {
		x, y := p.draw(n), p.draw(n)
		p.expect(fmt.Sprint("Dot of ", n), nil, []T{combine.Dot(p.place(0, x), p.place(1, y))}, []T{dotAsDocumented(x, y)})
	}
}

func TestDotKeepsItsDocumentedOrder(t *testing.T) {
	eachFloat(t, (*productTest[kelvin]).dot, (*productTest[float64]).dot)
}

func (p *productTest[T]) axpby() {
	for n := range p.lengths {
		x, y, factors, want := p.place(0, p.draw(n)), p.place(1, p.draw(n)), p.draw(2), make([]T, n)
		for i := range want {
			want[i] = product(factors[0], x[i]) + product(factors[1], y[i])
		}
		dst := [][]T{x, y, p.place(2, make([]T, n))}[p.r.IntN(3)]
		p.expect(fmt.Sprint("Axpby of ", n), combine.Axpby(dst, factors[0], x, factors[1], y), dst, want)
	}
}

func TestAxpbyEqualsThePlainLoop(t *testing.T) {
	eachFloat(t, (*productTest[kelvin]).axpby, (*productTest[float64]).axpby)
}

func (p *productTest[T]) matVec() {
	check := func(rows, cols, gap int) {
		stride := cols + gap
		a, x, want := p.draw(max(0, rows*stride-gap)), p.draw(cols), make([]T, rows)
		for i := range want {
			want[i] = dotAsDocumented(a[i*stride:][:cols], x)
		}
		dst := p.place(2, slices.Repeat([]T{7}, rows))
		p.expect(fmt.Sprintf("MatVec of %d by %d at stride %d", rows, cols, stride), combine.MatVec(dst, p.place(0, a), stride, p.place(1, x)), dst, want)
	}
	for cols := range p.lengths {
		if cols < 1000 {
			check(p.r.IntN(11), cols, p.r.IntN(3))
		} else {
			check(1+kernel.Chunk/elem.Size[T]()*4/3/cols, cols, 1)
		}
	}
	check(2049, 5, 1) // more rows than one call of the assembly takes
	check(300, 260, 0)
}

func TestMatVecIsDotOnEachRow(t *testing.T) {
	eachFloat(t, (*productTest[kelvin]).matVec, (*productTest[float64]).matVec)
}

func TestALoneRowMayHaveAnyStride(t *testing.T) {
	a, dot, sums := slices.Repeat([]float64{2}, 9), []float64{0}, make([]float64, 9)
	err := errors.Join(combine.MatVec(dot, a, math.MaxInt, a), combine.FoldRows(sums, a, 1, math.MaxInt, combine.Sum))
	if err != nil || dot[0] != 36 || !slices.Equal(sums, a) {
		t.Errorf("got %v, %v and %v", dot, sums, err)
	}
}

func TestBadMatricesNameThePlaceAndWriteNothing(t *testing.T) {
	x := []float64{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	before := slices.Clone(x)
	csr := func(ptr, col []int, values, cols int) error {
		_, err := combine.NewSparse(ptr, col, x[:values], cols)
		return err
	}
	m, _ := combine.NewSparse([]int32{0, 1, 2}, []int32{0, 2}, x[:2], 3)
	for i, c := range []struct {
		err, want error
		text      string
	}{
		{panicOf(func() { combine.Dot(x, x[1:]) }), combine.ErrLength, "Dot: invalid length: x has 12 elements, and y has 11"},
		{combine.Axpby(x[:2], 1, x[2:5], 1, x[5:7]), combine.ErrLength, "x has 3"},
		{combine.Axpby(x[:2], 1, x[2:4], 1, x[5:6]), combine.ErrLength, "y has 1"},
		{combine.Axpby(x[:4], 1, x[3:7], 1, x[8:]), combine.ErrOverlap, "Axpby"},
		{combine.Axpby(x[5:9], 1, x[:4], 1, x[2:6]), combine.ErrOverlap, "Axpby"},
		{combine.MatVec(x[:2], x[5:], 2, x[2:5]), combine.ErrLength, "stride 2 is less than a row of 3"},
		{combine.MatVec(nil, x[5:], -1, nil), combine.ErrLength, "stride -1"},
		{combine.MatVec(x[:2], x[5:], 5, x[2:5]), combine.ErrLength, "a has 7 elements, too few for 2 rows of 3 at stride 5"},
		{combine.MatVec(x[:1], x[10:], 3, x[2:5]), combine.ErrLength, "a has 2 elements"},
		{combine.MatVec(x[:5], x[6:], math.MaxInt/2+1, x[5:6]), combine.ErrLength, "too few"},
		{combine.MatVec(x[6:8], x[3:], 2, x[:2]), combine.ErrOverlap, "and a is 32 bytes"},
		{combine.MatVec(x[:2], x[4:], 2, x[:2]), combine.ErrOverlap, "and x is"},
		{combine.FoldRows(x[:2], x[2:], -1, 2, combine.Sum), combine.ErrLength, "rows is -1"},
		{combine.FoldRows(x[:2], x[2:], 6, 2, combine.Sum), combine.ErrLength, "too few for 6 rows"},
		{combine.FoldRows(x[:2], x[2:], 2, 1, combine.Sum), combine.ErrLength, "stride 1"},
		{combine.FoldRows(x[:2], x, 2, 2, combine.Sum), combine.ErrOverlap, "FoldRows"},
		{combine.FoldRows(x[:2], x[2:], 2, 2, nil), combine.ErrOp, "nil"},
		{combine.FoldRows(x[:2], x[2:], 2, 2, combine.Func[float64](nil)), combine.ErrOp, "Func of nil"},
		{combine.FoldRows(x[:3], x[3:], 2, 3, combine.SliceFunc(2, func(_, _ []float64) {})), combine.ErrLength, "records of 2"},
		{csr(nil, nil, 0, 1), combine.ErrLength, "ptr is empty"},
		{csr([]int{0}, nil, 0, -1), combine.ErrLength, "-1 columns"},
		{csr([]int{0, 1}, []int{0, 0}, 1, 1), combine.ErrLength, "col has 2 elements, and val has 1"},
		{csr([]int{0, 2, 1, 2}, []int{0, 0}, 2, 1), combine.ErrLength, "ptr[2] is 1, which is less than ptr[1], 2"},
		{csr([]int{-1, 2}, []int{0, 0}, 2, 1), combine.ErrLength, "ptr[0] is -1"},
		{csr([]int{0, 3}, []int{0, 0}, 2, 1), combine.ErrLength, "ptr[1] is 3"},
		{csr([]int{1, 2, 2, 4}, []int{9, 0, 4, 0}, 4, 4), combine.ErrLength, "col[2], in row 2, is 4"},
		{csr([]int{0, 1}, []int{-1}, 1, 4), combine.ErrLength, "col[0], in row 0, is -1"},
		{m.MulVec(x[:3], x[3:6]), combine.ErrLength, "dst has 3 elements"},
		{m.MulVec(x[:2], x[3:7]), combine.ErrLength, "x has 4"},
		{m.MulVec(x[:2], x[1:4]), combine.ErrOverlap, "MulVec"},
		{(*combine.Sparse[float64])(nil).MulVec(nil, nil), combine.ErrLength, "nil"},
	} {
		if !errors.Is(c.err, c.want) || !strings.Contains(c.err.Error(), c.text) {
			t.Errorf("row %d: got %v, want %v naming %q", i, c.err, c.want, c.text)
		}
	}
	if err := csr([]int{0}, nil, 0, math.MaxInt); errors.Is(err, combine.ErrLength) != (bits.UintSize == 64) {
		t.Errorf("the most columns gave %v", err)
	}
	if !slices.Equal(x, before) {
		t.Errorf("the operands became %v", x)
	}
}
