package ranks

import (
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/team"
)

// A Loan is every rank's src, for the length of one call of [Borrow]'s f.
type Loan[T any] struct {
	_      [0]*T // so that it cannot be converted to a Loan of another type
	comm   *Comm
	number uint64
}

// loans is what a Comm keeps for its Loans.
type loans struct {
	// made counts them, and open is that count while the rank is in one's f.
	made, open uint64
	// own is the rank's src. If the rank is paired with just one other, peers is that one's.
	own, peers view
	paired     bool
	copies     *viewCopies // in a build with the race detector
}

// A view locates a src, which its rank keeps alive.
type view struct {
	addr  uintptr
	count int
}

func viewOf(slot *meet.Slot) view {
	addr, count := slot.Shown()
	return view{addr, count}
}

// elements has no type of its own, since each generic function that From inlined would cost it a load.
func (v view) elements() []struct{} {
	return elem.TypedAt[struct{}](elem.First(elem.Ref{Addr: v.addr}.Bytes()), v.count)
}

// viewCopies stand for the views of one Borrow that may lie in our own memory, which later calls reuse.
// The race detector reports any use of them after that Borrow. A longer view is always its owner's slice.
type viewCopies struct {
	typ    *elem.Type
	mu     sync.Mutex // guards byRank, for f's goroutines
	byRank map[int][]byte
}

func (c *viewCopies) of(rank int, v view) view {
	n := v.count * c.typ.Size
	if n == 0 || n > engine.LongestShown || c.typ.Pointers {
		return v
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byRank[rank] == nil {
		c.byRank[rank] = c.typ.New(v.count)
		copy(c.byRank[rank], elem.Ref{Addr: v.addr, Len: uintptr(n)}.Bytes())
	}
	return view{elem.RefOf(c.byRank[rank]).Addr, v.count}
}

func (c *viewCopies) expire() {
	race.Elsewhere(func() {
		for _, copied := range c.byRank {
			race.Write(copied)
		}
	})
}

// From returns a view of a rank's src, with no spare capacity. The view lasts as long
// as f does, and only the race detector catches one that is kept longer. A Loan that is, is [ErrArgument].
// Goroutines that f waits for may call From too.
func (l Loan[T]) From(rank int) []T {
	c := l.comm
	if c != nil && c.loans.open == l.number {
		if rank == c.rank {
			return elem.Cast[[]T](c.loans.own.elements())
		}
		if rank == c.rank^1 && c.loans.paired && !race.Enabled {
			return elem.Cast[[]T](c.loans.peers.elements())
		}
	}
	return elem.Cast[[]T](c.shownBy(l.number, rank))
}

// shownBy is From for all other ranks, and for misuse.
func (c *Comm) shownBy(number uint64, rank int) []struct{} {
	if !c.lends(number, rank) {
		panic(c.refuseLoan(fmt.Sprintf("From(%d)", rank), c.loanFault(number, rank)))
	}
	if race.Enabled {
		return c.loans.copies.of(rank, viewOf(c.engine.First(rank))).elements()
	}
	return viewOf(c.engine.First(rank)).elements()
}

// Piece returns From(rank)[lo:hi], with no spare capacity. A range outside that src is [ErrArgument].
//
// It also says that the caller will now read all of it, that no other peer will, and that its
// owner rewrites it between calls, as in a scatter or a transpose. On AMD's Zen 5 the owner's
// next writes are then quicker. If any of that is untrue the view is still right, but From is
// quicker: on memory that is read-only or was never written, by a hundred times.
//
// Pieces of about 16 KiB gain most, each read before the next is asked for. Nothing is gained beyond
// a piece's first 256 KiB, without AVX-512, or on a src that is short enough to be copied or too long for the L3.
func (l Loan[T]) Piece(rank, lo, hi int) []T {
	c := l.comm
	if !c.lends(l.number, rank) {
		panic(c.refusePiece(rank, lo, hi, c.loanFault(l.number, rank)))
	}
	all := l.From(rank)
	if lo < 0 || hi < lo || hi > len(all) {
		panic(c.refusePiece(rank, lo, hi, fmt.Sprintf("that is no range of the rank's %d elements", len(all))))
	}
	piece := all[lo:hi:hi]
	if rank != c.rank {
		c.engine.WillRead(elem.Bytes(piece), len(all)*elem.Size[T]())
	}
	return piece
}

// lends reports whether the Loan of this number is open, and has such a rank.
func (c *Comm) lends(number uint64, rank int) bool {
	return c != nil && c.loans.open == number && c.hasRank(rank)
}

// loanFault says why lends is false.
func (c *Comm) loanFault(number uint64, rank int) string {
	if c != nil && c.loans.open == number {
		return fmt.Sprintf("rank %d is outside [0, %d)", rank, c.Size())
	}
	return "the Loan is used outside the f that Borrow gave it to"
}

func (c *Comm) refusePiece(rank, lo, hi int, fault string) error {
	return c.refuseLoan(fmt.Sprintf("Piece(%d, %d, %d)", rank, lo, hi), fault)
}

// refuseLoan fails the run, if there is one, and returns the error to panic with.
func (c *Comm) refuseLoan(call, fault string) error {
	err := words.Errorf(ErrArgument, "%s at %s: %s", call, diagnose.Caller(), fault)
	if c != nil {
		c.self.team.life.FailUnless(&c.retired, &team.Failure{Cause: &RankError{c.self.callingRank().number, err, debug.Stack()}})
	}
	return err
}
