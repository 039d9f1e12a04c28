package combine_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/combine"
)

type (
	binary16       uint16
	signedBinary16 int16
	brain          uint16
	signedBrain    int16

	q13       int16 // fixed point, in which 0x4000 is 2, as it is in both formats
	counter   uint16
	panicking uint16
	wide      uint32
)

func (x binary16) Float32() float32        { return float32(float16s.value(float16(x))) }
func (x *signedBinary16) Float32() float32 { return binary16(*x).Float32() }
func (x *brain) Float32() float32          { return math.Float32frombits(uint32(*x) << 16) }
func (x signedBrain) Float32() float32     { return new(brain(x)).Float32() }

func (x q13) Float32() float32     { return float32(x) / (1 << 13) }
func (x counter) Float32() float32 { return float32(x) }
func (panicking) Float32() float32 { panic("no number") }
func (x wide) Float32() float32    { return binary16(x).Float32() }

type sixteenBits interface{ ~uint16 | ~int16 }

func TestOperatorsRefuseAHalfThatTheyWouldMisread(t *testing.T) {
	for range 2 { // the second time, the formats are remembered
		checkHalfType[binary16](t, "Float16")
		checkHalfType[signedBinary16](t, "Float16")
		checkHalfType[brain](t, "BFloat16")
		checkHalfType[signedBrain](t, "BFloat16")
	}
}

func checkHalfType[T sixteenBits](t *testing.T, format string) {
	own := []combine.Op[T]{combine.SumFloat16[T], combine.MinFloat16[T], combine.MaxFloat16[T]}
	other := []combine.Op[T]{combine.SumBFloat16[T], combine.MinBFloat16[T], combine.MaxBFloat16[T]}
	one, three := T(0x3c00), T(0x4200)
	if format == "BFloat16" {
		own, other, one, three = other, own, 0x3f80, 0x4040
	}
	const two = 0x4000
	for i, want := range []T{three, one, two} {
		if got := combine.Fold(one, []T{two}, own[i]); got != want {
			t.Errorf("%T: its own operator %d gives %#x, want %#x", one, i, got, want)
		}
	}
	if got := combine.Fold(T(6), []T{3}, combine.BitXor) + combine.Fold(T(6), []T{3}, combine.BitAnd) + combine.Fold(T(6), []T{3}, combine.BitOr); got != 5+2+7 {
		t.Errorf("%T: the bit operators' results add up to %d", one, got)
	}
	for _, op := range append(other, combine.Sum[T], combine.Prod[T], combine.Min[T], combine.Max[T]) {
		checkRefused(t, one, op, format)
	}
	checkRefused(t, combine.Loc[T]{Value: one}, combine.MinLoc[T], format)
	checkRefused(t, combine.Loc[T]{Value: one}, combine.MaxLoc[T], format)
}

// checkRefused tries lengths that take each path.
func checkRefused[T comparable](t *testing.T, v T, op combine.Op[T], format string) {
	t.Helper()
	for _, n := range []int{0, 1, 64, 128, 1001} {
		x, dst := slices.Repeat([]T{v}, n), make([]T, n)
		fold := func() (err error) {
			defer func() { err, _ = recover().(error) }()
			combine.Fold(v, x, op)
			return nil
		}
		for _, err := range []error{combine.Into(dst, x, x, op), combine.ReduceLocal(x, dst, op), fold()} {
			if !errors.Is(err, combine.ErrOp) || !strings.Contains(err.Error(), "use Sum"+format+", Min"+format+" or Max"+format) {
				t.Fatalf("%d of %T: got %v", n, v, err)
			}
		}
		if !slices.Equal(dst, make([]T, n)) {
			t.Fatalf("%d of %T: dst was written", n, v)
		}
	}
}

func TestAnIntegerWithAFloat32MethodIsStillAnInteger(t *testing.T) {
	checkInteger[q13](t)
	checkInteger[counter](t)
	checkInteger[panicking](t)
	checkInteger[wide](t)
}

func checkInteger[T combine.Integer](t *testing.T) {
	x := []T{3, 5}
	fold := func() [4]T {
		return [4]T{combine.Fold(2, x, combine.Sum), combine.Fold(2, x, combine.Prod), combine.Fold(4, x, combine.Min), combine.Fold(4, x, combine.Max)}
	}
	if got := fold(); got != [4]T{10, 30, 3, 5} {
		t.Errorf("%T: got %v", x, got)
	}
	if n := testing.AllocsPerRun(10, func() { fold() }); n > 0 {
		t.Errorf("%T: %v allocations, so it is probed each time", x, n)
	}
}
