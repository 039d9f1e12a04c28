package combine

import (
	"math/bits"
	"reflect"

	"github.com/lockstep/lockstep/combine/asm"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/tuning/isa"
)

var kernels = newTable(isa.Chosen, isa.Err)

// A table holds the built-in kernels of one instruction set.
type table struct {
	byKind [opcodes][32]*kernel.Kernel // by reflect.Kind, for an Op; for a Loc, the kind of its Value
	byType [opcodes][datatypes]*kernel.Kernel
	sizes  [datatypes]int

	level, forCollectives, forLong asm.Level
	err                            error // every kernel's Err
}

func newTable(set string, err error) table {
	forCollectives, forLong := tuning.KernelSets(set)
	t := table{level: levelOf(set), forCollectives: levelOf(forCollectives), forLong: levelOf(forLong), err: err}
	addIntegers[int8](&t, Int8, LocInt8)
	addIntegers[int16](&t, Int16, LocInt16)
	addIntegers[int32](&t, Int32, LocInt32)
	addIntegers[int64](&t, Int64, LocInt64)
	addIntegers[uint8](&t, Uint8, LocUint8)
	addIntegers[uint16](&t, Uint16, LocUint16)
	addIntegers[uint32](&t, Uint32, LocUint32)
	addIntegers[uint64](&t, Uint64, LocUint64)
	addReals[float32](&t, Float32, LocFloat32)
	addReals[float64](&t, Float64, LocFloat64)
	add(&t, OpSum, Complex64, reflect.Complex64, sum[complex64]())
	add(&t, OpSum, Complex128, reflect.Complex128, sum[complex128]())
	add(&t, OpProd, Complex64, reflect.Complex64, loopsOf(prodComplex64))
	add(&t, OpProd, Complex128, reflect.Complex128, loopsOf(prodComplex128))
	add(&t, OpAnd, Bool, reflect.Bool, logicalAnd())
	add(&t, OpOr, Bool, reflect.Bool, logicalOr())
	add(&t, OpXor, Bool, reflect.Bool, logicalXor())
	addHalf(&t, OpSum, Float16, kernel.SumFloat16, float16Sum.loops(sumFloat16))
	addHalf(&t, OpMin, Float16, kernel.MinFloat16, loopsOf(minFloat16))
	addHalf(&t, OpMax, Float16, kernel.MaxFloat16, loopsOf(maxFloat16))
	addHalf(&t, OpSum, BFloat16, kernel.SumBFloat16, bfloat16Sum.loops(sumBFloat16))
	addHalf(&t, OpMin, BFloat16, kernel.MinBFloat16, loopsOf(minBFloat16))
	addHalf(&t, OpMax, BFloat16, kernel.MaxBFloat16, loopsOf(maxBFloat16))

	signed, unsigned := reflect.Int64, reflect.Uint64
	if bits.UintSize == 32 {
		signed, unsigned = reflect.Int32, reflect.Uint32
	}
	for op := range t.byKind {
		row := &t.byKind[op]
		row[reflect.Int], row[reflect.Uint], row[reflect.Uintptr] = row[signed], row[unsigned], row[unsigned]
	}
	return t
}

// levelOf returns the loops of an instruction set, less those that need an extension which this CPU lacks.
func levelOf(set string) asm.Level {
	level := asm.For(set)
	if set == isa.AVX2 && !isa.F16C {
		delete(level.Loops, loopsName(OpSum, Float16))
	}
	if set == isa.AVX2 && !isa.FMA {
		for _, op := range []Opcode{OpMin, OpMax} {
			delete(level.Loops, loopsName(op, Float32))
			delete(level.Loops, loopsName(op, Float64))
		}
	}
	return level
}

func loopsName(op Opcode, datatype Datatype) string { return op.String() + " " + datatype.String() }

func addReals[T Real](t *table, scalar, pair Datatype) {
	kind := reflect.TypeFor[T]().Kind()
	add(t, OpSum, scalar, kind, sum[T]())
	add(t, OpProd, scalar, kind, prod[T]())
	add(t, OpMin, scalar, kind, minimum[T]())
	add(t, OpMax, scalar, kind, maximum[T]())
	add(t, OpMinLoc, pair, kind, minimumLoc[T]())
	add(t, OpMaxLoc, pair, kind, maximumLoc[T]())
}

func addIntegers[T Integer](t *table, scalar, pair Datatype) {
	addReals[T](t, scalar, pair)
	kind := reflect.TypeFor[T]().Kind()
	add(t, OpBitAnd, scalar, kind, bitAnd[T]())
	add(t, OpBitOr, scalar, kind, bitOr[T]())
	add(t, OpBitXor, scalar, kind, bitXor[T]())
}

func add[T any](t *table, op Opcode, datatype Datatype, kind reflect.Kind, p goLoops[T]) {
	addByType(t, op, datatype, int32(op), op.String(), p)
	t.byKind[op][kind] = t.byType[op][datatype]
}

// addHalf adds no entry to byKind, where the 16-bit kinds belong to the integers.
func addHalf(t *table, op Opcode, datatype Datatype, code int32, p goLoops[uint16]) {
	addByType(t, op, datatype, code, kernel.HalfNames[code], p)
}

func addByType[T any](t *table, op Opcode, datatype Datatype, code int32, name string, p goLoops[T]) {
	k := &kernel.Kernel{
		Plain: p.into, FoldLeft: elem.Cast[func()](p.foldLeft), MergeLanes: mergeLanesOf(op, datatype, p.foldLeft),
		Name: name, Code: code, Width: 1, Err: t.err,
	}
	if t.err != nil {
		k.FoldLeft = nil
	}
	if elem.FitsWord[T]() {
		k.Word = p.word
	}
	loops, size := loopsName(op, datatype), elem.Size[T]()
	if t.forLong.Loops[loops].Simple { // a longer recipe needs the wider vectors at any length
		k.ForLong = new(*k)
		k.ForLong.SetVector(t.forLong, loops, size)
	}
	k.ForCollectives = new(*k)
	k.ForCollectives.SetVector(t.forCollectives, loops, size)
	k.SetVector(t.level, loops, size)
	t.byType[op][datatype], t.sizes[datatype] = k, size
}
