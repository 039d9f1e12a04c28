package main

import (
	"maps"
	"slices"
	"unsafe" // for sizes, and to see elements as a word

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// An element is a type of data. Its twin in c/mpi.c has the same name.
type element struct {
	name  string
	size  int
	ops   []string
	words [2]float64 // the bits of elements that are all 1, and all 2, which the steps write in turn
	// work is one rank's part in a timing or a check.
	work func(c *ranks.Comm, s *spec, o order, arena []float64) harness.Result
}

// operators are the model's, on the small whole numbers of a check. Func is a sum that is written by the user.
var operators = map[string]func(a, b int) int{
	"Sum": add[int], "Func": add[int], "Prod": func(a, b int) int { return a * b },
	"Min": smaller, "MinLoc": smaller, "Max": larger, "MaxLoc": larger,
	"BitAnd": func(a, b int) int { return a & b }, "BitOr": func(a, b int) int { return a | b }, "BitXor": func(a, b int) int { return a ^ b },
}

func add[T combine.Number](a, b T) T { return a + b }
func smaller(a, b int) int           { return min(a, b) }
func larger(a, b int) int            { return max(a, b) }

type loc = combine.Loc[float64]

// elements ends with the one that only reductions take.
var elements = []*element{
	realElement("float64", floatOps[float64](func(a, b float64) float64 { return a + b })),
	realElement("float32", floatOps[float32](func(a, b float32) float32 { return a + b })),
	realElement("int64", integerOps[int64](func(a, b int64) int64 { return a + b })),
	realElement("int32", integerOps[int32](func(a, b int32) int32 { return a + b })),
	realElement("uint8", integerOps[uint8](func(a, b uint8) uint8 { return a + b })),
	newElement("complex128", numberOps[complex128](func(a, b complex128) complex128 { return a + b }),
		func(v int) complex128 { return complex(float64(v), 0) }, func(v complex128) int { return int(real(v) + imag(v)) }),
	newElement("loc", map[string]combine.Op[loc]{"MinLoc": combine.MinLoc[float64], "MaxLoc": combine.MaxLoc[float64]},
		func(v int) loc { return loc{Value: float64(v), Index: v} }, func(v loc) int { return 2*int(v.Value) - int(int32(v.Index)) }),
}

// The functions for Func are written out for each type, as a user's are: a generic one would cost a second call.

func numberOps[T combine.Number](plus func(a, b T) T) map[string]combine.Op[T] {
	return map[string]combine.Op[T]{"Sum": combine.Sum[T], "Prod": combine.Prod[T], "Func": combine.Func(plus)}
}

func floatOps[T combine.Real](plus func(a, b T) T) map[string]combine.Op[T] {
	ops := numberOps(plus)
	ops["Min"], ops["Max"] = combine.Min[T], combine.Max[T]
	return ops
}

func integerOps[T combine.Integer](plus func(a, b T) T) map[string]combine.Op[T] {
	ops := floatOps(plus)
	ops["BitAnd"], ops["BitOr"], ops["BitXor"] = combine.BitAnd[T], combine.BitOr[T], combine.BitXor[T]
	return ops
}

func realElement[T combine.Real](name string, ops map[string]combine.Op[T]) *element {
	return newElement(name, ops, func(v int) T { return T(v) }, func(v T) int { return int(v) })
}

func newElement[T any](name string, ops map[string]combine.Op[T], from func(int) T, to func(T) int) *element {
	e := &element{name: name, size: int(unsafe.Sizeof(from(0))), ops: slices.Sorted(maps.Keys(ops))}
	for i := range e.words {
		e.words[i] = *(*float64)(unsafe.Pointer(&slices.Repeat([]T{from(i + 1)}, 8)[0]))
	}
	all := calls[T]()
	e.work = func(c *ranks.Comm, s *spec, o order, arena []float64) harness.Result {
		w := newWorker[T](c, s, o.start, arena)
		w.op, w.do = ops[s.op], all[s.callIndex()].do
		if o.count == 0 {
			return w.check(from, to)
		}
		return w.measure(o.count)
	}
	return e
}
