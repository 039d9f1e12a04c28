package combine

import (
	"math/bits"
	"reflect"

	"github.com/lockstep/lockstep/combine/asm"
	"github.com/lockstep/lockstep/internal/direct"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/tuning/isa"
)

var kernels = newTable(isa.Chosen, isa.Err)

// A table holds the built-in kernels of one instruction set.
type table struct {
	byKind [opcodes][32]*kernel.Kernel // for pairs, the kind of the value
	byType [opcodes][datatypes]*kernel.Kernel
	sizes  [datatypes]int

	set                            string
	level, forCollectives, forLong asm.Level
	err                            error
}

func newTable(set string, err error) table {
	t := table{set: set, level: levelOf(set), forCollectives: levelOf(isa.ForCollectives(set)), forLong: levelOf(isa.ForLong(set)), err: err}
	integers[int8](&t, Int8, LocInt8)
	integers[int16](&t, Int16, LocInt16)
	integers[int32](&t, Int32, LocInt32)
	integers[int64](&t, Int64, LocInt64)
	integers[uint8](&t, Uint8, LocUint8)
	integers[uint16](&t, Uint16, LocUint16)
	integers[uint32](&t, Uint32, LocUint32)
	integers[uint64](&t, Uint64, LocUint64)
	reals[float32](&t, Float32, LocFloat32)
	reals[float64](&t, Float64, LocFloat64)
	add(&t, OpSum, Complex64, reflect.Complex64, sum[complex64]())
	add(&t, OpSum, Complex128, reflect.Complex128, sum[complex128]())
	add(&t, OpProd, Complex64, reflect.Complex64, loopsOf(timesSingle))
	add(&t, OpProd, Complex128, reflect.Complex128, loopsOf(times))
	add(&t, OpAnd, Bool, reflect.Bool, loopsOf(and))
	add(&t, OpOr, Bool, reflect.Bool, loopsOf(or))
	add(&t, OpXor, Bool, reflect.Bool, loopsOf(xor))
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

// levelOf returns those of the set's loops that this CPU can run.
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

func reals[T Real](t *table, scalar, pair Datatype) {
	kind := reflect.TypeFor[T]().Kind()
	add(t, OpSum, scalar, kind, sum[T]())
	add(t, OpProd, scalar, kind, prod[T]())
	add(t, OpMin, scalar, kind, least[T]())
	add(t, OpMax, scalar, kind, greatest[T]())
	add(t, OpMinLoc, pair, kind, loopsOf(minLoc[T]))
	add(t, OpMaxLoc, pair, kind, loopsOf(maxLoc[T]))
}

func integers[T Integer](t *table, scalar, pair Datatype) {
	reals[T](t, scalar, pair)
	kind := reflect.TypeFor[T]().Kind()
	add(t, OpBitAnd, scalar, kind, bitAnd[T]())
	add(t, OpBitOr, scalar, kind, bitOr[T]())
	add(t, OpBitXor, scalar, kind, bitXor[T]())
}

func add[T any](t *table, op Opcode, datatype Datatype, kind reflect.Kind, p plain[T]) {
	addByType(t, op, datatype, int32(op), op.String(), p)
	t.byKind[op][kind] = t.byType[op][datatype]
}

// addHalf leaves the kind of its elements to the integers.
func addHalf(t *table, op Opcode, datatype Datatype, code int32, p plain[uint16]) {
	addByType(t, op, datatype, code, kernel.HalfNames[code], p)
}

func addByType[T any](t *table, op Opcode, datatype Datatype, code int32, name string, p plain[T]) {
	k := &kernel.Kernel{
		Plain: p.into, Left: elem.Cast[func()](p.left), Last: lastOf(op, datatype),
		Name: name, Code: code, Width: 1, Err: t.err,
	}
	if t.err != nil {
		k.Left = nil
	}
	if elem.FitsWord[T]() {
		k.Word = p.word
	}
	k.ForLong = new(*k)
	k.ForLong.SetVector(t.forLong, loopsName(op, datatype))
	k.SetVector(t.level, loopsName(op, datatype))
	k.ForCollectives = new(*k)
	k.ForCollectives.SetVector(t.forCollectives, loopsName(op, datatype))
	if k.Vector.Fold != nil { // which it is not if the CPU lacks one of its instructions
		k.At = direct.All[direct.Name{ISA: t.set, Loops: loopsName(op, datatype)}]
	}
	t.byType[op][datatype], t.sizes[datatype] = k, elem.Size[T]()
}
