package comm

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/tuning"
)

// This file is Borrow: one rendezvous, after which f reads its peers' slices where they lie.

// A Loan is every rank's src, for the length of one call of Borrow's f.
type Loan struct {
	comm   *Comm
	number uint64
}

// loans is what a Comm keeps for its Loans.
type loans struct {
	// made counts the Loans, and open equals it while the rank is in Borrow's f.
	made, open uint64
	// own is the rank's src. If the rank is paired with just one other, peers is the other's src.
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
	if n == 0 || n > tuning.LongestBorrowCopy || c.typ.Pointers {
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

// Borrow is a whole call, on count elements that start at src.
func (c *Comm) Borrow(caller uint64, t *elem.Type, src *byte, count int, f func(Loan)) {
	if c.TakesWords() && c.self.isReady(caller) {
		r, m := c.self, c.engine
		now := &r.Call
		r.phase, now.Kind, now.comm, now.Type, now.N, now.Op, now.Root = inCall, kind.Borrow, c, t, count, nil, NoRoot
		m.Signature, c.began = meet.Signature{Code: Code(kind.Borrow, t, 0, NoRoot)}, m.Seq
		m.Writes(elem.Ref{})
	} else {
		c.Enter(kind.Borrow, t, count, nil, NoRoot)
	}
	r := c.self
	defer r.Leave()
	if c.spans {
		c.NeedSharedMemory()
	}
	if f == nil {
		Reject("f is nil")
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
	f(Loan{c, loans.made})
	loans.open = 0
	if race.Enabled {
		loans.copies.expire()
	}
	runtime.KeepAlive(src)
	r.signal.Check() // f may have recovered from a call that failed the run
	m.Hide()
	r.end()
}

// From returns a rank's src. The caller gives it its type.
func (l Loan) From(rank int) []struct{} {
	c := l.comm
	if c != nil && c.loans.open == l.number {
		if rank == c.rank {
			return c.loans.own.elements()
		}
		if rank == c.rank^1 && c.loans.paired && !race.Enabled {
			return c.loans.peers.elements()
		}
	}
	return c.shownBy(l.number, rank)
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

// Piece checks a range of a rank's src, whose elements have this size, and readies it to be read.
func (l Loan) Piece(rank, lo, hi, size int) {
	c := l.comm
	if !c.lends(l.number, rank) {
		panic(c.refusePiece(rank, lo, hi, c.loanFault(l.number, rank)))
	}
	all := l.From(rank)
	if lo < 0 || hi < lo || hi > len(all) {
		panic(c.refusePiece(rank, lo, hi, fmt.Sprintf("that is no range of the rank's %d elements", len(all))))
	}
	if bytes := elem.BytesAt(elem.First(all), len(all)*size); rank != c.rank {
		c.engine.WillRead(bytes[lo*size:hi*size], len(bytes))
	}
}

// lends reports whether the Loan of this number is open, and has such a rank.
func (c *Comm) lends(number uint64, rank int) bool {
	return c != nil && c.loans.open == number && c.HasRank(rank)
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
		c.self.team.life.FailUnless(&c.retired, &team.Failure{Cause: c.self.team.config.RankError(c.self.callingRank().number, err, debug.Stack())})
	}
	return err
}
