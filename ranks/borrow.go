package ranks

import (
	"fmt"
	"runtime/debug"

	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/words"
)

// Borrow calls f on every rank, and lets it read any rank's src where it lies. So it
// does the job of every gather, scatter and transpose, with no copy and no allocation.
// Lengths may differ, and a rank pays nothing for the ranks that it does not read.
//
// Nobody may write a src or a view meanwhile. f may ask for [Comm.Rank], [Comm.Size],
// [Comm.Block] and the like, but may not communicate, nor wait for another rank.
//
// No rank returns while another's f can still read its src. That need not mean that
// their f has ended, since a short src with no pointers is copied.
//
// In MPI it is a shared window, read between two fences.
func Borrow[T any](c *Comm, src []T, f func(Loan[T])) {
	t := elem.TypeOf[T]()
	r := c.enter(callBorrow, t, len(src), nil, noRoot)
	defer r.leave()
	if f == nil {
		reject("f is nil")
	}
	c.engine.Show(t, elem.Bytes(src), len(src))
	r.loans++
	r.openLoan = r.loans
	f(Loan[T]{c, r.loans, src[:len(src):len(src)]})
	r.openLoan = 0
	r.signal.Check() // f may have recovered from a call that failed the run
	c.engine.Hide()
	r.finish()
}

// A Loan is every rank's src, for the length of one call of [Borrow]'s f.
type Loan[T any] struct {
	comm   *Comm
	number uint64
	own    []T
}

// From returns a view of a rank's src, with no spare capacity. The view lasts as long
// as f does, and one that is kept longer is not caught. A Loan that is, is [ErrArgument].
// Goroutines that f waits for may call From too.
func (l Loan[T]) From(rank int) []T {
	c := l.comm
	if c == nil || c.self.openLoan != l.number || !c.hasRank(rank) {
		c.refuseLoan(l.number, rank)
	}
	if rank == c.rank {
		return l.own
	}
	data, count := c.engine.Shown(rank)
	return elem.TypedN[T](data, count)[:count:count]
}

// refuseLoan fails the run, if there is one, and panics.
func (c *Comm) refuseLoan(number uint64, rank int) {
	fault := "the Loan is used outside the f that Borrow gave it to"
	if c != nil && c.self.openLoan == number {
		fault = fmt.Sprintf("rank %d is outside [0, %d)", rank, c.Size())
	}
	err := words.Errorf(ErrArgument, "From(%d) at %s: %s", rank, diagnose.Caller(), fault)
	if c != nil && !c.retired.Load() {
		c.self.team.life.Fail(&team.Failure{Cause: &RankError{c.self.callingRank().ID, err, debug.Stack()}})
	}
	panic(err)
}
