package combine

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
)

// A Datatype names an element type at run time. Zero names none.
type Datatype int32

// The element types. LocInt8 is Loc[int8], and so on, laid out as Go lays it
// out: the index is a Go int.
const (
	Int8 Datatype = iota + 1
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float32
	Float64
	Complex64
	Complex128
	Bool
	LocInt8
	LocInt16
	LocInt32
	LocInt64
	LocUint8
	LocUint16
	LocUint32
	LocUint64
	LocFloat32
	LocFloat64
	Float16  // IEEE 754's binary16, with OpSum, OpMin and OpMax: see [SumFloat16]
	BFloat16 // the upper half of a float32, with the same three: see [SumBFloat16]
	datatypes
)

// An Opcode names a built-in operator at run time. Zero names none.
type Opcode int32

// The built-in operators.
const (
	OpSum Opcode = iota + 1
	OpProd
	OpMin
	OpMax
	OpBitAnd
	OpBitOr
	OpBitXor
	OpAnd
	OpOr
	OpXor
	OpMinLoc
	OpMaxLoc
	opcodes
)

// An Opcode is also its kernel's Code, so this fails to compile if the Opcodes reach the half-precision Codes.
const _ = uint(kernel.FirstHalfCode - opcodes)

var datatypeNames = [datatypes]string{
	Int8: "Int8", "Int16", "Int32", "Int64", "Uint8", "Uint16", "Uint32", "Uint64",
	"Float32", "Float64", "Complex64", "Complex128", "Bool",
	"LocInt8", "LocInt16", "LocInt32", "LocInt64", "LocUint8", "LocUint16", "LocUint32", "LocUint64",
	"LocFloat32", "LocFloat64", "Float16", "BFloat16",
}

var opcodeNames = [opcodes]string{
	OpSum: "Sum", "Prod", "Min", "Max", "BitAnd", "BitOr", "BitXor", "And", "Or", "Xor", "MinLoc", "MaxLoc",
}

func (t Datatype) known() bool { return t > 0 && t < datatypes }
func (op Opcode) known() bool  { return op > 0 && op < opcodes }

// String returns the type's name, such as "Float64".
func (t Datatype) String() string {
	if !t.known() {
		return fmt.Sprintf("Datatype(%d)", int32(t))
	}
	return datatypeNames[t]
}

// Size returns the bytes in one element, padding included, or 0 if t is unknown.
func (t Datatype) Size() int {
	if !t.known() {
		return 0
	}
	return kernels.sizes[t]
}

// String returns the operator's name, such as "Sum".
func (op Opcode) String() string {
	if !op.known() {
		return fmt.Sprintf("Opcode(%d)", int32(op))
	}
	return opcodeNames[op]
}

// ReduceLocalBytes sets inout = in ∘ inout over the first count elements, for
// callers that learn the type and operator at run time. The bytes are in the
// machine's order, at any alignment, and the two ranges must not overlap. For
// Bool, any byte but zero is true. It is MPI_Reduce_local.
func ReduceLocalBytes(in, inout []byte, count int, t Datatype, op Opcode) error {
	const call = "ReduceLocalBytes"
	switch {
	case !t.known():
		return fail(call, ErrType, "%v", t)
	case !op.known() || kernels.byType[op][t] == nil:
		return fail(call, ErrOp, "%v on %v", op, t)
	case count < 0 || count > min(len(in), len(inout))/t.Size():
		return fail(call, ErrLength, "count %d of %v, with %d bytes in and %d inout", count, t, len(in), len(inout))
	}
	k := kernels.byType[op][t]
	in, inout = in[:count*t.Size()], inout[:count*t.Size()]
	switch {
	case k.Err != nil:
		return badOp(call, k)
	case elem.Overlap(in, inout):
		return overlapping(call, in, inout)
	case (elem.RefOf(in).Addr|elem.RefOf(inout).Addr)%uintptr(min(t.Size(), 8)) == 0:
		k.Apply(inout, in, inout)
		return nil
	}
	applyUnaligned(k, in, inout, t.Size())
	return nil
}

// applyUnaligned sets inout = in ∘ inout, on elements of this size at any address.
// Assembly takes any alignment, but Go's loops may not, so they get aligned copies.
func applyUnaligned(k *kernel.Kernel, in, inout []byte, size int) {
	done := 0
	if k.Vector.Into != nil {
		done = len(in) &^ (elem.Line - 1)
		k.Apply(inout[:done], in[:done], inout[:done])
	}
	var words [2][elem.Line / 8]uint64
	x, y := elem.Hidden(elem.Bytes(words[0][:])), elem.Hidden(elem.Bytes(words[1][:]))
	for step := elem.Line / size * size; done < len(in); done += step {
		n := copy(x[:step], in[done:])
		copy(y[:n], inout[done:])
		k.Plain(y[:n], x[:n], y[:n])
		copy(inout[done:], y[:n])
	}
}
