package ranks

import (
	"runtime"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/team/goid"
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
	var slot *uintptr
	if len(src) <= 2 && c != nil { // as in expectWord
		slot = c.nextSlot
	}
	caller, t := goid.CurrentAsking(slot), elem.Known[T]()
	if t == nil {
		t = elem.TypeOf[T]()
	}
	c.borrow(caller, t, elem.First(src), len(src), elem.Cast[func(Loan[byte])](f)) // all Loans have one layout
}

// borrow is Borrow of count elements. It is written out as the functions of word.go are.
func (c *Comm) borrow(caller uint64, t *elem.Type, src *byte, count int, f func(Loan[byte])) {
	if !c.takesWords() {
		c.enterBorrow(t, count)
	} else if r := c.self; !goid.Quick || !r.PlayedBy(caller) || r.phase != computing || r.signal.Raised() || r.observer.on || r.Tick() {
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
		} else if r.gate.held {
			r.gate.release()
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
		if len(data) <= 8 {
			first = elem.GetWord(data)
		} else {
			first, second = elem.GetWord(data[:8]), elem.GetWord(data[8:])
		}
		peers = m.ShowWords(first, second, count)
		m.GuardShown()
	} else {
		peers = m.Show(t, data, count)
	}
	if peers != nil {
		loans.peers, loans.paired = viewOf(peers), true
	}
	if race.Enabled {
		loans.copies = &viewCopies{typ: t, byRank: map[int][]byte{}}
	}
	loans.made++
	loans.open = loans.made
	f(Loan[byte]{comm: c, number: loans.made})
	loans.open = 0
	if race.Enabled {
		loans.copies.expire()
	}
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
