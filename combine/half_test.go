package combine_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/combine"
)

func ExampleSumFloat16() {
	type float16 uint16
	const one, two = 0x3c00, 0x4000
	x := []float16{one, two}
	fmt.Printf("%#x is 3, and %#x is not\n", combine.Fold(0, x, combine.SumFloat16), combine.Fold(0, x, combine.Sum))
	// Output: 0x4200 is 3, and 0x7c00 is not
}

func TestTheOracleKnowsTheFormats(t *testing.T) {
	got := []float64{
		float16s.value(0x0001), float16s.value(0x3c01), float16s.value(0xfbff),
		bfloat16s.value(0x0001), bfloat16s.value(0x3f81), bfloat16s.value(0xff7f),
	}
	if want := []float64{0x1p-24, 1 + 0x1p-10, -65504, 0x1p-133, 1 + 0x1p-7, -0x1.fep127}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHalvesEqualTheOracleOnEveryValue(t *testing.T) {
	t.Run("Float16", float16s.checkEveryValue)
	t.Run("BFloat16", bfloat16s.checkEveryValue)
}

// pairs sets every value against each edge, itself, its negation, and a seeded sample.
// With -short, a value meets only three of the edges, and a smaller sample.
func (f *format[T]) pairs() (a, b []T) {
	r, edges := rand.New(rand.NewPCG(1, uint64(f.datatype))), f.edges()
	met, samples := len(edges), 12
	if testing.Short() {
		met, samples = 3, 2
	}
	meet := func(x, y T) { a, b = append(a, x), append(b, y) }
	for bits := range 1 << 16 {
		x := T(bits)
		if slices.Contains(edges, x) {
			for _, edge := range edges {
				meet(x, edge)
			}
		}
		for i := range met {
			meet(x, edges[(bits*met+i)%len(edges)])
		}
		for range samples {
			meet(x, f.near(r, x))
			meet(x, T(r.Uint32()))
		}
		meet(x, x)
		meet(x, x^minus)
	}
	return a, b
}

func (f *format[T]) checkEveryValue(t *testing.T) {
	a, b := f.pairs()
	got, want := make([]T, len(a)), make([]T, len(a))
	for _, s := range f.specs() {
		for i := range want {
			want[i] = s.want(a[i], b[i])
		}
		combine.EachISA(t, func(t *testing.T) {
			for _, operands := range [][2][]T{{a, b}, {b, a}} {
				clear(got)
				if err := combine.Into(got, operands[0], operands[1], s.op); err != nil {
					t.Fatal(err)
				}
				for i := range want {
					if got[i] != want[i] && !f.same(got[i], want[i]) {
						t.Fatalf("%v of %#04x and %#04x is %#04x, want %#04x", s, operands[0][i], operands[1][i], got[i], want[i])
					}
				}
			}
		})
	}
}

// A Fold has loops of its own, and one NaN in a drawn slice would hide their mistakes.
func TestFoldOfHalvesFindsOneEdgeAmongAnother(t *testing.T) {
	combine.EachISA(t, func(t *testing.T) {
		for _, bothSigns := range []bool{false, true} {
			float16s.checkFoldOfEdges(t, bothSigns)
			bfloat16s.checkFoldOfEdges(t, bothSigns)
		}
	})
}

// With bothSigns every lane also meets the common value's negation, so that the odd one
// may be neither its lowest nor its highest as an integer.
func (f *format[T]) checkFoldOfEdges(t *testing.T, bothSigns bool) {
	const n, stride = 256, 37 // two blocks, every place of which gets its turn
	at := 0
	for _, s := range f.specs() {
		for _, common := range f.edges() {
			for _, odd := range f.edges() {
				x := slices.Repeat([]T{common}, n)
				if bothSigns {
					copy(x, slices.Repeat([]T{common ^ minus}, n/2))
				}
				at = (at + stride) % n
				x[at] = odd
				if got, want := combine.Fold(common, x, s.op), s.foldAsDocumented(common, x); !f.same(got, want) {
					t.Fatalf("%v of %#04x at %d among %#04x (both signs: %v) is %#04x, want %#04x", s, odd, at, common, bothSigns, got, want)
				}
			}
		}
	}
}

func TestHalvesAddTwoDatatypesAndNoOpcode(t *testing.T) {
	got := fmt.Sprintf("%d %d %v %[2]v %[3]d", combine.LocFloat64, combine.Float16, combine.BFloat16)
	if want := "23 24 BFloat16 Float16 25"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for op := range combine.Opcode(40) {
		for _, datatype := range []combine.Datatype{combine.Float16, combine.BFloat16} {
			var want error
			if op != combine.OpSum && op != combine.OpMin && op != combine.OpMax {
				want = combine.ErrOp
			}
			if err := combine.ReduceLocalBytes(nil, nil, 0, datatype, op); !errors.Is(err, want) {
				t.Errorf("%v on %v gave %v, want %v", op, datatype, err, want)
			}
		}
		if op > combine.OpMaxLoc && op.String() != fmt.Sprintf("Opcode(%d)", op) {
			t.Errorf("opcode %d is named %v", op, op)
		}
	}
}
