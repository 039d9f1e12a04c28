package combine

import (
	"fmt"

	"github.com/lockstep/lockstep/combine/asm"
	"github.com/lockstep/lockstep/internal/direct"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
)

// Into sets dst = a ∘ b, element by element. dst may be a or b itself, and must
// otherwise lie apart from both. It fails with [ErrLength], [ErrOverlap] or [ErrOp].
func Into[T any](dst, a, b []T, op Op[T]) error {
	if n := len(dst) * elem.Size[T](); !race.Enabled && op != nil && len(a) == len(dst) && len(b) == len(dst) &&
		elem.Size[T]() > 0 && !elem.Shifted(dst, a, n) && !elem.Shifted(dst, b, n) {
		d, x, y := elem.First(dst), elem.First(a), elem.First(b)
		k := kernel.Of[T](op())
		if k.Direct(n) {
			if loop := k.Unwrap().At.Into; loop != 0 {
				direct.Into(d, x, y, n, loop)
				return nil
			}
			k.Unwrap().Vector.Into(d, x, y, n)
			return nil
		}
		return checkedInto(k.Unwrap(), elem.BytesAt(d, n), elem.BytesAt(x, n), elem.BytesAt(y, n), len(dst), len(dst), len(dst))
	}
	return intoInFull(dst, a, b, op)
}

// intoInFull is not inlined, so that Into's checks follow each other with no jumps between.
//
//go:noinline
func intoInFull[T any](dst, a, b []T, op Op[T]) error {
	return checkedInto(op.kernel(), elem.Bytes(dst), elem.Bytes(a), elem.Bytes(b), len(dst), len(a), len(b))
}

// checkedInto is all of Into but the commonest case, which is quicker without it.
func checkedInto(k *kernel.Kernel, d, x, y []byte, dst, a, b int) error {
	switch {
	case k == nil || k.Err != nil:
		return unusable("Into", k)
	case a != dst || b != dst || !k.Whole(dst):
		return badLengths("Into", k, dst, a, b)
	case len(d) > 0 && (elem.Shifted(d, x, len(d)) || elem.Shifted(d, y, len(d))):
		return fail("Into", ErrOverlap, "dst at %p, a at %p and b at %p, each %d bytes", d, x, y, len(d))
	}
	k.Apply(d, x, y)
	return nil
}

// ReduceLocal sets inout = in ∘ inout, with the operands in MPI's order. They
// must lie apart. It fails as [Into] does. It is MPI_Reduce_local.
func ReduceLocal[T any](in, inout []T, op Op[T]) error {
	return reduceLocal(op.kernel(), elem.Bytes(in), elem.Bytes(inout), len(in), len(inout))
}

func reduceLocal(k *kernel.Kernel, x, y []byte, in, inout int) error {
	switch {
	case k == nil || k.Err != nil:
		return unusable("ReduceLocal", k)
	case in != inout || !k.Whole(in):
		return badLengths("ReduceLocal", k, in, inout)
	case elem.Overlap(x, y):
		return fail("ReduceLocal", ErrOverlap, "in at %p and inout at %p, each %d bytes", x, y, len(x))
	}
	k.Apply(y, x, y)
	return nil
}

// Fold combines init and all of x into one value, with the same bits on every
// instruction set and at every alignment.
//
// A user's operator is folded from left to right. The order of a built-in one
// shows only in floating-point sums and products, and is this:
//
//  1. x is cut into 256-byte blocks, with a remainder, and the blocks are taken
//     in runs of up to 1,024.
//  2. A run's blocks are combined element by element, from left to right.
//  3. The first half of that block is combined with its second half, and so on
//     until 16 bytes are left.
//  4. init, the 16 bytes of each run, and the remainder are combined from left
//     to right.
//
// [SumFloat16] and [SumBFloat16] are added in wider numbers, so the error does not
// grow with the length. Step 2 adds a run's element i to lane i mod 64, in float32,
// and step 3 leaves four lanes. Step 4 is in float64, and its result is rounded once.
//
// Having no error to return, Fold panics with [ErrOp] if op is nil or works on
// records of more than one element, and with [ErrISA] as other calls fail with it.
func Fold[T any](init T, x []T, op Op[T]) T {
	if op == nil {
		panic(unusable("Fold", nil))
	}
	if n := len(x) * elem.Size[T](); (n-asm.FoldBlock)&^(kernel.Chunk-asm.FoldBlock) == 0 && !race.Enabled { // one run, and no more
		run := direct.Run[T]{First: elem.First(x), Bytes: n, Value: init}
		k := kernel.Of[T](op()).Unwrap()
		if k == nil {
			panic(unusable("Fold", nil))
		}
		if loop := k.At.Whole; loop != 0 {
			direct.Fold(elem.Cast[*byte](&run), loop)
			return run.Value
		}
		return foldOneRun(k, &run)
	}
	x = x[:len(x):len(x)] // one word fewer to keep
	k := kernel.Of[T](op()).Unwrap()
	if len(x) <= (asm.FoldBlock-1)/max(1, elem.Size[T]()) && k != nil && k.Left != nil {
		return elem.Cast[func(T, []T) T](k.Left)(init, x)
	}
	return checkedFold(k, init, x)
}

// foldOneRun is Fold of one run, where package direct has no loop.
func foldOneRun[T any](k *kernel.Kernel, run *direct.Run[T]) T {
	if k.Vector.Fold == nil || k.Err != nil {
		return checkedFold(k, run.Value, elem.Typed[T](elem.BytesAt(run.First, run.Bytes)))
	}
	var lanes [2]uint64
	lanes[0], lanes[1] = k.Vector.Fold(run.First, run.Bytes)
	if k.Last != nil {
		return elem.Cast[func(T, uint64, uint64) T](k.Last)(run.Value, lanes[0], lanes[1])
	}
	return elem.Cast[func(T, []T) T](k.Left)(run.Value, elem.Hidden(elem.Typed[T](elem.Bytes(lanes[:]))))
}

// checkedFold is all of Fold but the shortest cases, which are quicker without it.
func checkedFold[T any](k *kernel.Kernel, init T, x []T) T {
	if k == nil || k.Err != nil || k.Left == nil {
		panic(unusable("Fold", k))
	}
	left := elem.Cast[func(T, []T) T](k.Left)
	k = k.For(len(x) * elem.Size[T]())
	switch k.Code {
	case 0, int32(OpMinLoc), int32(OpMaxLoc):
		return left(init, x)
	case kernel.SumFloat16:
		return elem.Cast[T](float16Sum.fold(k, elem.Cast[uint16](init), elem.Bytes(x)))
	case kernel.SumBFloat16:
		return elem.Cast[T](bfloat16Sum.fold(k, elem.Cast[uint16](init), elem.Bytes(x)))
	}
	return foldRuns(k, left, init, elem.Bytes(x))
}

// firstRun returns the whole blocks at the start of x that assembly takes in one call.
func firstRun(x []byte) []byte { return x[:min(len(x)&^(asm.FoldBlock-1), kernel.Chunk)] }

func foldRuns[T any](k *kernel.Kernel, left func(T, []T) T, init T, rest []byte) T {
	for len(rest) >= asm.FoldBlock {
		run := firstRun(rest)
		var lanes [2]uint64
		lanes[0], lanes[1] = k.FoldLanes(run)
		init, rest = left(init, elem.Hidden(elem.Typed[T](elem.Bytes(lanes[:])))), rest[len(run):]
	}
	if len(rest) == 0 {
		return init
	}
	return left(init, elem.Typed[T](rest))
}

func (op Op[T]) kernel() *kernel.Kernel {
	if op == nil {
		return nil
	}
	return kernel.Of[T](op()).Unwrap()
}

func unusable(call string, k *kernel.Kernel) error {
	switch {
	case k == nil:
		return fail(call, ErrOp, "nil")
	case k.Err != nil:
		return fmt.Errorf("combine.%s: %w", call, k.Err)
	}
	return fail(call, ErrOp, "%s has no single result", k.Name)
}

func badLengths(call string, k *kernel.Kernel, lengths ...int) error {
	if !k.Whole(lengths[0]) {
		return fail(call, ErrLength, "%d elements are no whole number of records of %d", lengths[0], k.Width)
	}
	return fail(call, ErrLength, "operands of %v elements", append([]int(nil), lengths...))
}
