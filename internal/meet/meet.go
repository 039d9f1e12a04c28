// Package meet is the rendezvous: the butterfly over single-writer slots by
// which every collective synchronises, checks its signature and carries small data.
//
// # The protocol
//
// Each member has one slot for every stage and turn. In rendezvous number seq
// it goes through the stages on turn seq%2. In each it fills its slot, sets the
// slot's flag to seq, waits for its peer's flag, and compares the signatures.
//
// A member that finds a difference publishes no further stage. So a published
// slot vouches for its owner's whole block, and a member that passes the last
// stage knows that every member has arrived, with the same signature.
//
// A slot is next written two rendezvous later. By then its owner has passed the
// one between, which every reader entered after it had finished reading. So no
// closing barrier is needed. proof/rendezvous.pml is the model.
//
// # Memory order
//
// A slot's contents precede its flag by release, and follow it by acquire (see
// package wait for arm64). Those edges chain through the stages from every
// member to every member. The same chain, one rendezvous later, puts each read
// of a slot before the write that reuses it.
package meet

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/topo"
)

// A Mismatch is the panic of a member whose peer has another signature.
type Mismatch struct{ Mine, Theirs Signature }

// An Overlap is the panic of a member that sees one of the two write to memory
// that the other has passed.
type Overlap struct{ Peer int }

// A Table is what the members of one communicator share. It does not change.
type Table struct {
	butterfly topo.Butterfly
	slots     [][][2]*line // by member, stage and turn
	waiters   []*wait.Waiter
}

// NewTable returns the table of members that wait on these waiters.
func NewTable(b topo.Butterfly, waiters []*wait.Waiter) *Table {
	t := &Table{b, make([][][2]*line, len(waiters)), waiters}
	for rank := range t.slots {
		t.slots[rank] = newSlots(max(1, b.Stages()))
	}
	return t
}

// A Step is one member's part in one stage.
type Step struct {
	topo.Step
	// Left says that the member is in the left operand.
	Left bool

	mine, theirs          [2]*line
	staging               [2][]byte // for payloads longer than Inline
	reader, readers, skip int       // see topo.Butterfly.Readers
}

// A Member is one rank's side of a Table. Only that rank uses it.
type Member struct {
	// Steps has at least one element, even for a lone member.
	Steps []Step
	// Seq numbers the current rendezvous, or the last.
	Seq uint64
	// Flags are those raised so far in it.
	Flags Flags

	sig     Signature
	dst     elem.Ref
	lent    lending
	lending bool
	waiter  *wait.Waiter
	table   *Table
}

// Member returns rank's side of the table.
func (t *Table) Member(rank int) Member {
	steps := make([]Step, len(t.slots[rank]))
	for stage := range steps {
		s := &steps[stage]
		s.Step, s.mine = topo.Step{Peer: topo.NoRank, Lo: rank, Mid: rank + 1, Hi: rank + 1}, t.slots[rank][stage]
		if stage < t.butterfly.Stages() {
			s.Step = t.butterfly.Step(rank, stage)
			s.reader, s.readers, s.skip = t.butterfly.Readers(rank, stage)
		}
		if s.Left = rank < s.Mid; s.Peer != topo.NoRank {
			s.theirs = t.slots[s.Peer][stage]
		}
	}
	return Member{Steps: steps, waiter: t.waiters[rank], table: t}
}

// Open starts a call, which may take several rendezvous.
func (m *Member) Open(sig Signature) { m.sig, m.dst, m.lending = sig, elem.Ref{}, false }

// Writes declares the buffer that the call will write. Peers check it against
// their own, and may write it if the member also lends.
func (m *Member) Writes(dst []byte) { m.dst = elem.RefOf(dst) }

// Lend lets peers into src, extra and the buffer given to Writes, in every later
// rendezvous of the call. The caller keeps them alive, and carries no payloads.
func (m *Member) Lend(src, extra []byte) {
	m.lent, m.lending = lending{elem.RefOf(src), elem.RefOf(extra).Addr}, true
}

// Begin starts a rendezvous. The caller then swaps at every step, in order.
func (m *Member) Begin(flags Flags) {
	m.Seq++
	m.Flags = flags
}

// Out returns where to put the n bytes that the member sends at step s.
func (m *Member) Out(s *Step, n int) []byte {
	if n <= Inline {
		return s.mine[m.Seq&1].inline()[:n]
	}
	return m.stage(s, n)
}

// Put copies data to where Out would have it.
func (m *Member) Put(s *Step, t *elem.Type, data []byte) {
	if len(data) <= Inline {
		copy(s.mine[m.Seq&1].inline(), data)
	} else {
		move.Copy(t, m.stage(s, len(data)), data, move.Push)
	}
}

func (m *Member) stage(s *Step, n int) []byte {
	staging := &s.staging[m.Seq&1]
	if len(*staging) < n {
		*staging = elem.Aligned(max(slotSize, 1<<bits.Len(uint(n-1))), elem.Line)
	}
	return (*staging)[:n]
}

// Swap publishes step s with the n bytes from Out, and waits for the peer.
func (m *Member) Swap(s *Step, n int) {
	seq := m.Seq
	mine, theirs := s.mine[seq&1], s.theirs[seq&1]
	// A peer that spins on this line takes it back at every chance, so it is
	// written in one burst.
	code := m.sig.Code | uint64(m.Flags)
	if m.lending {
		*mine.lending(), code = m.lent, code|uint64(hasSrc)
	} else if n > Inline {
		mine.lending().src = elem.RefOf(s.staging[seq&1])
	}
	mine.code, mine.len, mine.dst = code, m.sig.Len, m.dst
	mine.seq.Set(seq)
	if theirs == nil {
		return
	}

	// The fence comes after a first look, so that the two lines cross together.
	arrived := theirs.seq.Load() == seq
	wait.Fence()
	for reader := s.reader; reader < s.readers; reader += s.skip {
		m.table.waiters[reader].Wake()
	}
	if !arrived && !m.waiter.SpinUntilSet(&theirs.seq, seq) {
		m.waiter.Until(func() bool { return theirs.seq.Load() == seq })
	}

	// The peer has finished with the other turn, so its lines can be taken back
	// now, and not when the next call is waiting for them.
	move.Claim(elem.One(s.mine[^seq&1]))
	if n > Inline && n <= len(s.staging[^seq&1]) {
		move.Claim(s.staging[^seq&1][:n])
	}

	code = theirs.code
	if sig := (Signature{code &^ uint64(allFlags), theirs.len}); sig != m.sig {
		panic(Mismatch{m.sig, sig})
	}
	if m.dst.Overlaps(theirs.dst) || Flags(code)&hasSrc != 0 && m.dst.Overlaps(theirs.lending().src) ||
		m.lending && m.lent.src.Overlaps(theirs.dst) {
		panic(Overlap{s.Peer})
	}
	m.Flags |= Flags(code) &^ hasSrc
}

// In returns the n bytes that the peer sent at step s, after Swap.
func (m *Member) In(s *Step, n int) []byte { return s.theirs[m.Seq&1].payload(n) }

// Finish swaps at every step, the first with the n bytes from Out, and so
// completes the rendezvous.
func (m *Member) Finish(n int) {
	for i := range m.Steps {
		m.Swap(&m.Steps[i], n)
		n = 0
	}
}

// Sync is a whole rendezvous with no payload.
func (m *Member) Sync() {
	m.Begin(0)
	m.Finish(0)
}

// The methods below read any member's first slot. They hold from the end of a
// rendezvous until the next begins.

func (m *Member) first(rank int) *line { return m.table.slots[rank][0][m.Seq&1] }

// Posted returns the n bytes that rank sent at its first step.
func (m *Member) Posted(rank, n int) []byte { return m.first(rank).payload(n) }

// Src returns the src that rank lent.
func (m *Member) Src(rank int) []byte { return m.first(rank).lending().src.Bytes() }

// Dst returns the buffer that rank writes.
func (m *Member) Dst(rank int) elem.Ref { return m.first(rank).dst }

// Extra returns the first n bytes of the extra buffer that rank lent.
func (m *Member) Extra(rank, n int) []byte {
	return elem.Ref{Addr: m.first(rank).lending().extra, Len: uintptr(n)}.Bytes()
}
