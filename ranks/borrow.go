package ranks

import (
	"fmt"
	"runtime"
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
	if t == nil {
		t = elem.TypeOf[T]()
	}
	c.borrow(t, elem.First(src), len(src), elem.Cast[func(Loan[byte])](f)) // all Loans have one layout
}

// borrow is Borrow of count elements. It is written out as the functions of word.go are.
func (c *Comm) borrow(t *elem.Type, src *byte, count int, f func(Loan[byte])) {
	if !c.takesWords() {
		c.enterBorrow(t, count)
	} else if r := c.self; goid.Quick && !r.PlayedBy(goid.Current()) || r.phase != computing || r.signal.Raised() || r.observer.on || r.Tick() {
		c.enterBorrow(t, count)
	} else {
		now, m := &r.call, c.engine
		r.phase, now.kind, now.comm, now.typ, now.n, now.op, now.root = inCall, callBorrow, c, t, count, nil, noRoot
		m.Signature, c.began = meet.Signature{Code: wordCode(callBorrow, t, 0, noRoot)}, m.Seq
		m.Writes(elem.Ref{})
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
	m, loans, data := c.engine, &c.loans, elem.BytesAt(src, count*t.Size)
	loans.own = view{elem.RefOf(data).Addr, count}
	var peers *meet.Slot
	if len(c.ranks) == 2 && len(data) <= meet.ShownInline && !t.Pointers {
		var first, second uint64
		if len(data) > 8 {
			first, second = elem.GetWord(data[:8]), elem.GetWord(data[8:])
		} else if len(data) > 0 {
			first = elem.GetWord(data)
		}
		peers = m.ShowWords(first, second, count)
		m.GuardShown()
	} else {
		peers = m.Show(t, data, count)
	}
	if peers != nil {
		loans.peers, loans.paired = viewOf(peers), true
	}
	loans.made++
	loans.open = loans.made
	f(Loan[byte]{comm: c, number: loans.made})
	loans.open = 0
	runtime.KeepAlive(src)
	r.signal.Check() // f may have recovered from a call that failed the run
	m.Hide()
	if r.observer.on {
		r.finish()
	}
	r.phase = computing
}

// enterBorrow is enter, and the check that only a call on the general path can fail.
func (c *Comm) enterBorrow(t *elem.Type, n int) {
	r := c.enter(callBorrow, t, n, nil, noRoot)
	if c.spans() {
		defer r.leave()
		c.needOneProcess()
	}
}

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

// From returns a view of a rank's src, with no spare capacity. The view lasts as long
// as f does, and one that is kept longer is not caught. A Loan that is, is [ErrArgument].
// Goroutines that f waits for may call From too.
func (l Loan[T]) From(rank int) []T {
	c := l.comm
	if c != nil && c.loans.open == l.number {
		if rank == c.rank {
			return elem.Cast[[]T](c.loans.own.elements())
		}
		if rank == c.rank^1 && c.loans.paired {
			return elem.Cast[[]T](c.loans.peers.elements())
		}
	}
	return elem.Cast[[]T](c.shownBy(l.number, rank))
}

// shownBy is From for all other ranks, and for misuse.
func (c *Comm) shownBy(number uint64, rank int) []struct{} {
	if c == nil || c.loans.open != number || !c.hasRank(rank) {
		panic(c.refuseLoan(number, rank))
	}
	return viewOf(c.engine.First(rank)).elements()
}

// refuseLoan fails the run, if there is one, and returns the error to panic with.
func (c *Comm) refuseLoan(number uint64, rank int) error {
	fault := "the Loan is used outside the f that Borrow gave it to"
	if c != nil && c.loans.open == number {
		fault = fmt.Sprintf("rank %d is outside [0, %d)", rank, c.Size())
	}
	err := words.Errorf(ErrArgument, "From(%d) at %s: %s", rank, diagnose.Caller(), fault)
	if c != nil && !c.retired.Load() {
		c.self.team.life.Fail(&team.Failure{Cause: &RankError{c.self.callingRank().number, err, debug.Stack()}})
	}
	return err
}
