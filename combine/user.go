package combine

import (
	"fmt"
	"sync"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
)

// Func makes an operator of f, which must be associative. Ranks call f at the
// same time, and on any rank's data. Make the operator once: doing so
// allocates, and using it does not. It is MPI_Op_create.
//
// f may change a and b themselves, which are copies, and may return either. What they
// refer to, such as a map, a slice's elements or a *big.Int, is not copied:
//
//   - A reduction or a [Fold] uses each operand once. There f may add into one and return
//     it, which changes the inputs. Those must then not share memory with each other.
//   - A scan uses an operand again, so f must leave both as they are, and return a new
//     value or an operand unchanged. If it writes one, the scan fails with ranks.ErrArgument.
//     It cannot see a write to a struct that has a lock, to an atomic, behind a function
//     or a channel, or beyond the nearest 64 MiB or 250,000 objects.
func Func[T any](f func(a, b T) T) Op[T] {
	if f == nil {
		return invalid[T]("Func of nil")
	}
	return userOp(1, loopsOf(f))
}

// SliceFunc makes an operator on records of width elements, such as small
// matrices, or wraps vector code of your own. f sets acc = acc ∘ x. It is given
// one or more whole records in slices that never overlap. It must not write x
// or keep either slice. Otherwise it is like [Func], so in a scan it must replace
// an element of acc, and not write what that refers to.
func SliceFunc[T any](width int, f func(acc, x []T)) Op[T] {
	switch {
	case f == nil:
		return invalid[T]("SliceFunc of nil")
	case width < 1:
		return invalid[T](fmt.Sprintf("SliceFunc of width %d", width))
	}
	r := &sliceOp[T]{width: width, f: f}
	if width > 1 {
		return userOp(width, goLoops[T]{into: r.into})
	}
	return userOp(width, goLoops[T]{into: r.into, foldLeft: r.foldLeft})
}

func userOp[T any](width int, p goLoops[T]) Op[T] {
	k := &kernel.Kernel{Plain: p.into, FoldLeft: elem.Cast[func()](p.foldLeft), Name: "a user's operator", Width: width}
	if width > 1 {
		k.Name, k.Record = fmt.Sprintf("%s of width %d", k.Name, width), elem.TypeOf[T]().RecordID(width)
	}
	return opOf[T](k)
}

func invalid[T any](what string) Op[T] {
	return opOf[T](&kernel.Kernel{Err: fmt.Errorf("%w: %s", ErrOp, what)})
}

func opOf[T any](k *kernel.Kernel) Op[T] {
	return func() Kernel[T] { return Kernel[T](kernel.Wrap[T](k)) }
}

// A sliceOp adapts a SliceFunc's acc = acc ∘ x to dst = a ∘ b.
type sliceOp[T any] struct {
	width   int
	f       func(acc, x []T)
	scratch sync.Pool // of *[]T, one tile long
}

// tile returns the elements in about 4 KiB of whole records, so that a copy is still in L1 when f reads it.
func (r *sliceOp[T]) tile() int { return max(1, 4096/max(1, elem.Size[T]())/r.width) * r.width }

func (r *sliceOp[T]) getScratch() *[]T {
	if tile, ok := r.scratch.Get().(*[]T); ok {
		return tile
	}
	return new(make([]T, r.tile()))
}

func (r *sliceOp[T]) into(dstBytes, aBytes, bBytes []byte) {
	dst, a, b := elem.Typed[T](dstBytes), elem.Typed[T](aBytes), elem.Typed[T](bBytes)
	var scratch *[]T
	switch {
	case elem.Same(dstBytes, bBytes): // copying a to dst would overwrite b
		scratch = r.getScratch()
		defer r.scratch.Put(scratch)
	case elem.Same(dstBytes, aBytes):
		r.f(dst, b)
		return
	}
	for lo, tile := 0, r.tile(); lo < len(dst); lo += tile {
		hi := min(lo+tile, len(dst))
		x := b[lo:hi:hi]
		if scratch != nil {
			x = append((*scratch)[:0], x...)
		}
		copy(dst[lo:hi], a[lo:hi])
		r.f(dst[lo:hi:hi], x)
	}
}

func (r *sliceOp[T]) foldLeft(acc T, x []T) T {
	scratch := r.getScratch()
	defer r.scratch.Put(scratch)
	one := append((*scratch)[:0:1], acc)
	for i := range x {
		r.f(one, x[i:i+1:i+1])
	}
	return one[0]
}
