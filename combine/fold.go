package combine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
)

// Fold combines init and all of x into one value, with the same bits on every
// instruction set and at every alignment.
//
// A user's operator is folded from left to right. The order of a built-in one
// shows only in floating-point sums and products, and is this:
//
//  1. x is cut into 256-byte blocks, with a remainder, and the blocks are taken
//     in chunks of up to 1,024.
//  2. A chunk's blocks are combined element by element, from left to right.
//  3. The first half of that block is combined with its second half, and so on
//     until 16 bytes are left.
//  4. init, the 16 bytes of each chunk, and the remainder are combined from left
//     to right.
//
// [SumFloat16] and [SumBFloat16] are added in wider numbers, so the error does not
// grow with the length. Step 2 adds a chunk's element i to lane i mod 64, in float32,
// and step 3 leaves four lanes. Step 4 is in float64, and its result is rounded once.
//
// Having no error to return, Fold panics with [ErrOp] if op is nil or works on
// records of more than one element, and with [ErrISA] as other calls fail with it.
func Fold[T any](init T, x []T, op Op[T]) T {
	if op == nil {
		panic(badOp("Fold", nil))
	}
	x = x[:len(x):len(x)] // so that the capacity need not be saved across the call of op
	switch k, n := kernel.Of[T](op()).Unwrap(), len(x)*elem.Size[T](); {
	case k == nil || k.FoldLeft == nil:
		panic(badOp("Fold", k))
	case n < k.FoldFrom || k.MergeLanes == nil:
		return elem.Cast[func(T, []T) T](k.FoldLeft)(init, x)
	case n <= kernel.Chunk && n&k.FoldMask == 0 && k.Vector.Fold != nil && !race.Enabled:
		// foldChunks would do the same, for a third more of a call on 1 KiB.
		lo, hi := k.Vector.Fold(elem.First(x), n)
		return elem.Cast[func(T, uint64, uint64) T](k.MergeLanes)(init, lo, hi)
	default:
		return foldChunks(k.For(n), init, elem.Bytes(x))
	}
}

// foldChunks follows Fold's four steps on any number of chunks, and a remainder.
func foldChunks[T any](k *kernel.Kernel, acc T, x []byte) T {
	switch k.Code { // these two keep a total that is wider than a T
	case kernel.SumFloat16:
		return elem.Cast[T](float16Sum.foldChunks(k, elem.Cast[uint16](acc), x))
	case kernel.SumBFloat16:
		return elem.Cast[T](bfloat16Sum.foldChunks(k, elem.Cast[uint16](acc), x))
	}
	for len(x) >= k.FoldFrom {
		chunk := k.FirstChunk(x)
		lo, hi := k.FoldLanes(chunk)
		acc = elem.Cast[func(T, uint64, uint64) T](k.MergeLanes)(acc, lo, hi)
		x = x[len(chunk):]
	}
	if len(x) == 0 {
		return acc
	}
	return elem.Cast[func(T, []T) T](k.FoldLeft)(acc, elem.Typed[T](x))
}
