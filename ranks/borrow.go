package ranks

import (
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/elem"
)

// Borrow calls f on every rank, and lets it read any rank's src where it lies. So it
// does the job of every gather, scatter and transpose, with no copy and no allocation.
// Lengths may differ, and a rank pays nothing for the ranks that it does not read.
// f reads through [Loan.From] or [Loan.Piece].
//
// Nobody may write a src or a view meanwhile. f may ask for [Comm.Rank], [Comm.Size],
// [Comm.Block] and the like, but may not communicate, nor wait for another rank.
//
// No rank returns while another's f can still read its src. That need not mean that
// their f has ended, since a short src with no pointers is copied.
//
// In MPI it is a shared window, read between two fences.
func Borrow[T any](c *Comm, src []T, f func(Loan[T])) {
	short := c.core()
	if len(src) > 2 {
		short = nil // whose slot is not worth prefetching
	}
	caller, t := short.ExpectWord(), elem.Known[T]()
	if t == nil {
		t = elem.TypeOf[T]()
	}
	c.core().Borrow(caller, t, elem.First(src), len(src), elem.Cast[func(comm.Loan)](f)) // a Loan has the layout of its inside
}

// A Loan is every rank's src, for the length of one call of [Borrow]'s f.
type Loan[T any] struct {
	_    [0]*T // so that it cannot be converted to a Loan of another type
	core comm.Loan
}

// From returns a view of a rank's src, with no spare capacity. The view lasts as long
// as f does, and only the race detector catches one that is kept longer. A Loan that is kept longer is [ErrArgument].
// Goroutines that f waits for may call From too.
func (l Loan[T]) From(rank int) []T { return elem.Cast[[]T](l.core.From(rank)) }

// Piece returns From(rank)[lo:hi], with no spare capacity. A range outside that src is [ErrArgument].
//
// It also says that the caller will now read all of it, that no other peer will, and that its
// owner rewrites it between calls, as in a scatter or a transpose. On AMD's Zen 5 the owner's
// next writes are then quicker. If any of that is untrue the view is still right, but From is
// quicker: on memory that is read-only or was never written, by a hundred times.
//
// Pieces of about 16 KiB gain most, each read before the next call of Piece. Nothing is gained beyond
// a piece's first 256 KiB, without AVX-512, or on a src that is short enough to be copied or too long for the L3.
func (l Loan[T]) Piece(rank, lo, hi int) []T {
	l.core.Piece(rank, lo, hi, elem.Size[T]())
	return l.From(rank)[lo:hi:hi]
}
