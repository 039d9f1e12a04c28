package ranks

import (
	"fmt"
	"runtime/debug"

	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/goid"
	"github.com/lockstep/lockstep/internal/meet"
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
	if len(src) <= 2 {
		c.expectWord()
	}
	t := elem.Known[T]()
	if t == nil || f == nil || !c.takesWords() || !c.enterBorrow(t, len(src)) {
		t = elem.TypeOf[T]()
		c.enterBorrowSlowly(t, len(src))
	}
	r := c.self
	defer func() { // leave, with one call fewer
		if r.phase == inCall {
			r.unwind(recover())
		}
	}()
	if f == nil {
		reject("f is nil")
	}
	m, data := c.engine, elem.Bytes(src)
	if len(c.ranks) == 2 && len(data) <= meet.ShownInline && !t.Pointers {
		var first, second uint64
		if len(data) <= 8 {
			first = elem.GetWord(data)
		} else {
			first, second = elem.GetWord(data[:8]), elem.GetWord(data[8:])
		}
		c.shown = m.ShowWords(first, second, len(src))
		c.guardShown()
	} else {
		c.shown = m.Show(t, data, len(src))
	}
	r.loans++
	r.openLoan = r.loans
	f(Loan[T]{c, r.loans, elem.Cast[*T](elem.First(src)), len(src)})
	r.openLoan = 0
	r.signal.Check() // f may have recovered from a call that failed the run
	c.hide()
	if r.observer.on {
		r.finish()
	}
	r.phase = computing
}

// Generic code is compiled in the user's package, which can inline these only if this one has.
func (c *Comm) guardShown() { c.engine.GuardShown() }
func (c *Comm) hide()       { c.engine.Hide() }

// enterBorrowSlowly is enter, and the check that only a call on the general path can fail.
func (c *Comm) enterBorrowSlowly(t *elem.Type, n int) {
	r := c.enter(callBorrow, t, n, nil, noRoot)
	if c.spans() {
		defer r.leave()
		c.needOneProcess()
	}
}

// enterBorrow is enter for a c that takes words, if that would only record the call. If it
// reports false, it has done nothing. It is written out as the functions of word.go are.
func (c *Comm) enterBorrow(t *elem.Type, n int) bool {
	r := c.self
	if goid.Quick && !r.PlayedBy(goid.Current()) || r.phase != computing || r.signal.Raised() || r.observer.on || r.Tick() {
		return false
	}
	now := &r.call
	r.phase, now.kind, now.comm, now.typ, now.n, now.op, now.root = inCall, callBorrow, c, t, n, nil, noRoot
	m := c.engine
	m.Signature, c.began = meet.Signature{Code: wordCode(callBorrow, t, 0, noRoot)}, m.Seq
	m.Writes(elem.Ref{})
	return true
}

// A Loan is every rank's src, for the length of one call of [Borrow]'s f.
type Loan[T any] struct {
	comm   *Comm
	number uint64
	// The rank's own src is not a slice, since a Loan of four words travels in registers.
	own    *T
	length int
}

// From returns a view of a rank's src, with no spare capacity. The view lasts as long
// as f does, and one that is kept longer is not caught. A Loan that is, is [ErrArgument].
// Goroutines that f waits for may call From too.
func (l Loan[T]) From(rank int) []T {
	c := l.comm
	if c == nil || c.original != c || c.self.openLoan != l.number || !c.hasRank(rank) {
		panic(c.refuseLoan(l.number, rank))
	}
	if rank == c.rank {
		return elem.TypedAt[T](elem.Cast[*byte](l.own), l.length)
	}
	slot := c.shown
	if slot == nil {
		slot = c.engine.First(rank)
	}
	return elem.TypedAt[T](slot.Shown())
}

// refuseLoan fails the run, if there is one, and returns the error to panic with.
func (c *Comm) refuseLoan(number uint64, rank int) error {
	fault := "the Loan is used outside the f that Borrow gave it to"
	if c != nil && c.original == c && c.self.openLoan == number {
		fault = fmt.Sprintf("rank %d is outside [0, %d)", rank, c.Size())
	}
	err := words.Errorf(ErrArgument, "From(%d) at %s: %s", rank, diagnose.Caller(), fault)
	if c != nil && !c.retired.Load() {
		c.self.team.life.Fail(&team.Failure{Cause: &RankError{c.self.callingRank().number, err, debug.Stack()}})
	}
	return err
}
