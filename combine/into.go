package combine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
)

// Into sets dst = a ∘ b, element by element. dst may be a or b itself, and must
// otherwise lie apart from both. It fails with [ErrLength], [ErrOverlap] or [ErrOp].
func Into[T any](dst, a, b []T, op Op[T]) error {
	if op == nil {
		return badOp("Into", nil)
	}
	typed, n := kernel.Of[T](op()), len(dst)*elem.Size[T]()
	switch k := typed.Unwrap(); {
	case k == nil || k.Err != nil:
		return badOp("Into", k)
	case len(a) != len(dst) || len(b) != len(dst) || !k.Whole(len(dst)):
		return badLengths("Into", k, len(dst), len(a), len(b))
	case n > 0 && (elem.Shifted(dst, a, n) || elem.Shifted(dst, b, n)):
		return fail("Into", ErrOverlap, "dst at %p, a at %p and b at %p, each %d bytes", elem.First(dst), elem.First(a), elem.First(b), n)
	case typed.Direct(n) && !race.Enabled: // Apply would do the same, for a tenth more of a call on 1 KiB
		k.Vector.Into(elem.First(dst), elem.First(a), elem.First(b), n)
	default:
		k.Apply(elem.Bytes(dst), elem.Bytes(a), elem.Bytes(b))
	}
	return nil
}

// ReduceLocal sets inout = in ∘ inout, with the operands in MPI's order. They
// must lie apart. It fails as [Into] does. It is MPI_Reduce_local.
func ReduceLocal[T any](in, inout []T, op Op[T]) error {
	if op == nil {
		return badOp("ReduceLocal", nil)
	}
	k, x, y := kernel.Of[T](op()).Unwrap(), elem.Bytes(in), elem.Bytes(inout)
	switch {
	case k == nil || k.Err != nil:
		return badOp("ReduceLocal", k)
	case len(in) != len(inout) || !k.Whole(len(in)):
		return badLengths("ReduceLocal", k, len(in), len(inout))
	case elem.Overlap(x, y):
		return overlapping("ReduceLocal", x, y)
	}
	k.Apply(y, x, y)
	return nil
}
