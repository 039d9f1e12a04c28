package combine_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/tuning/isa"
)

func matrixProduct(acc, x []int) {
	for ; len(acc) > 0; acc, x = acc[4:], x[4:] {
		for row := 0; row < 4; row += 2 { // writes acc as it goes, so aliasing would show
			acc[row], acc[row+1] = acc[row]*x[0]+acc[row+1]*x[2], acc[row]*x[1]+acc[row+1]*x[3]
		}
	}
}

func ExampleInto() {
	dst := make([]float64, 3)
	err := combine.Into(dst, []float64{1, 5, math.NaN()}, []float64{2, 4, 3}, combine.Min)
	fmt.Println(dst, err)
	// Output: [1 4 NaN] <nil>
}

func ExampleFold() {
	concat := combine.Func(func(a, b string) string { return a + b })
	fmt.Println(combine.Fold(0, []uint8{5, 253}, combine.Sum), combine.Fold(">", []string{"a", "b"}, concat))
	// Output: 2 >ab
}

func ExampleReduceLocal() {
	inout := []string{"b"}
	err := combine.ReduceLocal([]string{"a"}, inout, combine.Func(func(a, b string) string { return a + b }))
	fmt.Println(inout, err)
	// Output: [ab] <nil>
}

func ExampleMinLoc() {
	pairs := []combine.Loc[int]{{Value: 3, Index: 7}, {Value: 3, Index: 2}}
	fmt.Println(combine.Fold(pairs[0], pairs, combine.MinLoc), combine.Fold(pairs[0], pairs, combine.MaxLoc))
	// Output: {3 2} {3 2}
}

func ExampleReduceLocalBytes() {
	inout := []byte{3, 4}
	err := combine.ReduceLocalBytes([]byte{1, 2}, inout, 2, combine.Uint8, combine.OpSum)
	fmt.Printf("%v %v\n", err, inout)
	fmt.Println(combine.ReduceLocalBytes(nil, nil, 0, combine.Float64, combine.OpBitXor))
	// Output:
	// <nil> [4 6]
	// combine.ReduceLocalBytes: invalid operator: BitXor on Float64
}

func TestSliceFuncSeesWholeUnaliasedRecords(t *testing.T) {
	op := combine.SliceFunc(4, func(acc, x []int) {
		if elem.Overlap(elem.Bytes(acc), elem.Bytes(x)) || len(acc) != len(x) {
			t.Error("the operands overlap, or differ in length")
		}
		matrixProduct(acc, x)
	})
	for _, records := range []int{1, 1000} {
		for _, c := range []struct {
			dst, a, b int
			want      []int
		}{{2, 0, 1, []int{19, 22, 43, 50}}, {0, 0, 1, []int{19, 22, 43, 50}}, {1, 0, 1, []int{19, 22, 43, 50}}, {0, 0, 0, []int{7, 10, 15, 22}}} {
			x := [][]int{slices.Repeat([]int{1, 2, 3, 4}, records), slices.Repeat([]int{5, 6, 7, 8}, records), make([]int, 4*records)}
			if err := combine.Into(x[c.dst], x[c.a], x[c.b], op); err != nil || !slices.Equal(x[c.dst], slices.Repeat(c.want, records)) {
				t.Errorf("%+v: got %v, %v", c, x[c.dst][:4], err)
			}
		}
	}
	subtract := combine.SliceFunc(1, func(acc, x []int) { acc[0] -= x[0] })
	if got := combine.Fold(1000, slices.Repeat([]int{3}, 100), subtract); got != 700 {
		t.Errorf("a left fold gave %d", got)
	}
}

func panicOf(f func()) (err error) {
	defer func() { err, _ = recover().(error) }()
	f()
	return nil
}

func TestBadInputNamesTheValueAndWritesNothing(t *testing.T) {
	x := []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}
	before, raw, matrices := slices.Clone(x), elem.Bytes(x), combine.SliceFunc(4, matrixProduct)
	for i, c := range []struct {
		err, want error
		text      string
	}{
		{combine.Into(x[:2], x[2:4], x[4:7], combine.Sum), combine.ErrLength, "[2 2 3]"},
		{combine.Into(x[:2], x[2:5], x[5:7], combine.Sum), combine.ErrLength, "[2 3 2]"},
		{combine.Into(x[:4], x[3:7], x[8:], combine.Sum), combine.ErrOverlap, "Into"},
		{combine.Into(x[5:9], x[:4], x[2:6], combine.Sum), combine.ErrOverlap, "Into"},
		{combine.Into(x[:6], x[:6], x[6:], matrices), combine.ErrLength, "6 elements"},
		{combine.Into(x, x, x, nil), combine.ErrOp, "nil"},
		{combine.Into(x, x, x, func() (k combine.Kernel[int]) { return }), combine.ErrOp, "nil"},
		{combine.Into(x, x, x, combine.Func[int](nil)), combine.ErrOp, "Func of nil"},
		{combine.Into(x, x, x, combine.SliceFunc[int](1, nil)), combine.ErrOp, "SliceFunc of nil"},
		{combine.Into(x, x, x, combine.SliceFunc(-2, matrixProduct)), combine.ErrOp, "width -2"},
		{combine.ReduceLocal(x, x, combine.Sum), combine.ErrOverlap, "ReduceLocal"},
		{combine.ReduceLocal(x[1:], x[:11], combine.Sum), combine.ErrOverlap, "ReduceLocal"},
		{combine.ReduceLocal(x[:1], x[2:], combine.Sum), combine.ErrLength, "[1 10]"},
		{combine.ReduceLocal(x[:6], x[6:], matrices), combine.ErrLength, "records of 4"},
		{combine.ReduceLocalBytes(raw[:8], raw[8:], -1, combine.Int8, combine.OpSum), combine.ErrLength, "-1"},
		{combine.ReduceLocalBytes(raw[:8], raw[8:], 9, combine.Int8, combine.OpSum), combine.ErrLength, "count 9"},
		{combine.ReduceLocalBytes(raw[:8], raw[8:], math.MaxInt, combine.Int64, combine.OpSum), combine.ErrLength, "count"},
		{combine.ReduceLocalBytes(raw, raw[7:], 1, combine.Int64, combine.OpSum), combine.ErrOverlap, "8 bytes"},
		{combine.ReduceLocalBytes(raw[:8], raw[8:], 1, 77, combine.OpSum), combine.ErrType, "Datatype(77)"},
		{combine.ReduceLocalBytes(raw[:8], raw[8:], 1, combine.Int8, -4), combine.ErrOp, "Opcode(-4)"},
		{panicOf(func() { combine.Fold(0, x, nil) }), combine.ErrOp, "nil"},
		{panicOf(func() { combine.Fold(0, x, matrices) }), combine.ErrOp, "width 4"},
	} {
		if !errors.Is(c.err, c.want) || !strings.Contains(c.err.Error(), c.text) {
			t.Errorf("row %d: got %v, want %v naming %q", i, c.err, c.want, c.text)
		}
	}
	if !slices.Equal(x, before) {
		t.Errorf("the operands became %v", x)
	}
	if err := errors.Join(combine.ReduceLocal[int](nil, nil, combine.Sum), combine.ReduceLocal(x[:0], x[:0], matrices)); err != nil {
		t.Errorf("empty operands gave %v", err)
	}
}

func TestCallsAllocateNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("the race detector allocates")
	}
	combine.EachISA(t, func(t *testing.T) {
		a, b, matrices := make([]int, 100), make([]int, 100), combine.SliceFunc(4, matrixProduct)
		x, y := make([]float64, 40000), make([]float64, 100)
		sparse, _ := combine.NewSparse(make([]int, 100), nil, x[:0], len(x))
		if n := testing.AllocsPerRun(10, func() {
			y[0] = combine.Dot(x, x) + combine.Dot(y, y)
			_ = errors.Join(combine.Axpby(x, 1, x, 2, x), combine.MatVec(y[:9], x, 50, y[50:]), combine.FoldRows(y[:3], x, 50, 3, combine.Sum), sparse.MulVec(y[1:], x))
			_ = combine.Into(a[:8], a[:8], b[:8], combine.Sum)
			_ = combine.ReduceLocal(a, b, matrices)
			_ = combine.ReduceLocalBytes(elem.Bytes(a)[1:], elem.Bytes(b), 30, combine.Float64, combine.OpMax)
			a[0], a[1] = combine.Fold(0, b, combine.Max), combine.Fold(0, b[:64], combine.Sum)
		}); n != 0 {
			t.Errorf("%v allocations", n)
		}
	})
}

// child runs one test of this binary again, with a role to play.
func child(t *testing.T, env ...string) string {
	t.Helper()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if len(out) == 0 {
		t.Skipf("this binary cannot run itself, as under emulation: %v", err)
	}
	return string(out)
}

func TestTheEnvironmentLowersTheISA(t *testing.T) {
	if os.Getenv("CHILD") != "" {
		x := []int{1}
		fmt.Println(combine.Into(x, x, x, combine.Sum), x)
		fmt.Println(panicOf(func() { fmt.Println("isa:", combine.ISA()) }))
		_, err := combine.NewSparse[float64](x[:1], []int{0, 0}, []float64{1, 1}, 1)
		fmt.Println(err, panicOf(func() { combine.Dot[float64](nil, nil) }), combine.Axpby[float64](nil, 1, nil, 1, nil), combine.MatVec[float64](nil, nil, 0, nil))
		return
	}
	// The child's own list counts, since under emulation it runs on the real CPU.
	_, list, _ := strings.Cut(child(t, "CHILD=1"), "testing [")
	list, _, _ = strings.Cut(list, "]")
	usable := strings.Fields(list)
	for _, set := range append(isa.All, "") {
		want := set
		if !slices.Contains(usable, set) {
			want = usable[len(usable)-1]
		}
		if out := child(t, "CHILD=1", "LOCKSTEP_ISA="+set); !strings.Contains(out, "<nil> [2]\nisa: "+want+"\n") {
			t.Errorf("LOCKSTEP_ISA=%s gave:\n%s", set, out)
		}
	}
	if out := child(t, "CHILD=1", "LOCKSTEP_ISA=mmx"); strings.Count(out, `LOCKSTEP_ISA="mmx"`) != 6 || !strings.Contains(out, " [1]\n") {
		t.Errorf("an unknown set gave:\n%s", out)
	}
}

func TestARaceOnAnOperandIsReported(t *testing.T) {
	if !race.Enabled {
		t.Skip("needs -race")
	}
	roles := []string{"dst", "a", "b", "fold", "dot", "axpby", "matrix", "rows", "sparse x", "sparse dst"}
	if role := os.Getenv("CHILD"); role != "" {
		x, index := map[string][]float64{}, make([]int, 513)
		for _, name := range roles {
			x[name] = make([]float64, 512)
		}
		for i := range index {
			index[i] = i
		}
		sparse, _ := combine.NewSparse(index, index[:512], make([]float64, 512), 512)
		done := make(chan bool)
		go func() { x[role][100] = 1; close(done) }()
		_ = combine.Into(x["dst"], x["a"], x["b"], combine.Sum)
		combine.Fold(0, x["fold"], combine.Sum)
		combine.Dot(x["dot"], x["dot"])
		_ = combine.Axpby(x["axpby"], 1, make([]float64, 512), 1, make([]float64, 512))
		_ = combine.MatVec(make([]float64, 8), x["matrix"], 64, make([]float64, 64))
		_ = combine.FoldRows(make([]float64, 64), x["rows"], 8, 64, combine.Sum)
		_ = sparse.MulVec(x["sparse dst"], x["sparse x"])
		<-done
		return
	}
	for _, role := range roles {
		if out := child(t, "CHILD="+role); !strings.Contains(out, "DATA RACE") {
			t.Errorf("a race on %s went unseen:\n%s", role, out)
		}
	}
}
