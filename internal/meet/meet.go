// Package meet is the rendezvous: the butterfly over single-writer slots by which
// every blocking collective synchronises, checks its signature and carries small data.
//
// # The protocol
//
// Each member has two slots for every stage, and uses them by turns. In rendezvous
// number seq it goes through its stages. In each it fills a slot, stamps it with
// seq, waits for its peer's stamp, and compares the signatures.
//
// A member that finds a difference publishes no further stage. So a published
// slot vouches for its owner's whole half of the node, and a member that passes
// the last stage knows that every member has arrived, with the same signature.
//
// A slot is next written two rendezvous later. By then its owner has passed the
// one between, which every reader entered after it had finished reading. So no
// closing barrier is needed. A failed run leaves slots in any state, so the next
// run has a new table. proof/rendezvous.pml is the model.
//
// On a wide plan, a rendezvous that carries little takes several stages at once: see wide.go.
//
// # Memory order
//
// A slot's contents precede its stamp by release, and follow it by acquire (see
// package wait for arm64). Those edges chain through the stages from every
// member to every member. The same chain, one rendezvous later, puts each read
// of a slot before the write that reuses it.
package meet

import (
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
)

// A Table is what the members of one communicator share.
type Table struct {
	plan    *schedule.Plan
	waiters []*wait.Waiter
	// Each member makes its own desk when it first comes, so that the memory is
	// near it, and publishes it here.
	desks []atomic.Pointer[desk]
	// audiences has an audience for each member of a wide plan. They are not on the desks,
	// since a member may be awaited before it has one.
	audiences []audience
	passed    *passed // or nil, unless there are two members
}

// A desk is what one member writes and others read.
type desk struct {
	slots []*Slot // two for each stage
	_     elem.Pad
	// progress counts the phases that the member has done, in all its calls.
	progress wait.Flag
	_        elem.Pad
	watchers wait.List // of progress
	_        elem.Pad
}

// slot returns the slot for a turn at a node of the member's, which is named by its depth.
func (d *desk) slot(depth int, turn uint64) *Slot { return d.slots[len(d.slots)-2-2*depth+int(turn)] }

// NewTable returns the table of members that wait on these waiters.
func NewTable(plan *schedule.Plan, waiters []*wait.Waiter) *Table {
	t := &Table{plan: plan, waiters: waiters, desks: make([]atomic.Pointer[desk], len(waiters))}
	if plan.Wide() {
		t.audiences = elem.Padded[audience](len(waiters))
	} else if len(waiters) == 2 {
		t.passed = new(passed)
	}
	return t
}

// A Step is one member's part in one stage, on one turn.
type Step struct {
	mine, theirs *Slot // theirs is unseen until the peer has a desk, and nil for a lone member
	otherTurn    *Step
	otherStamp   *wait.Flag // the stamp of otherTurn's slot; to take the address later would read the line
	nextStage    *Step      // or nil

	readers     []*wait.Waiter
	soleReader  *wait.Waiter // if there is just one
	left        bool         // the member is in the left half
	peer, depth int

	staging []byte   // for long payloads
	payload elem.Ref // of the next swap
	passes  bool     // the payload lies in a passed buffer
	// likely is where the peer last had a long payload, and how much of one the next swap expects.
	likely elem.Ref
	// shown is how much of the peer's last payload ShowWords expects again.
	shown uintptr
	delay int // of a one-word call: see [tuning.Spin]
}

// unseen is a slot that is never stamped.
var unseen = NewSlots(1)[0]

// StartedBits is how much of a stamp counts the calls that its owner has started
// without waiting. Ranks that have started different numbers have not made their
// calls in one order.
const StartedBits = 18

// A Member is one rank's side of a Table. Only that rank uses it.
type Member struct {
	// Seq numbers the current rendezvous, or the last.
	Seq uint64
	// Started is how many calls the member has started without waiting. Only SetStarted writes it.
	Started uint64
	// Declared is for the next rendezvous. Its Signature is that of the current
	// call, which may take several.
	Declared
	// Flags are those raised so far in the current rendezvous.
	Flags Flags
	Seat  schedule.Seat

	stamp    uint64    // Seq, and then the last bits of Started
	steps    [2][]Step // by turn and stage
	bottom   [2]*Step  // the first step of each turn
	nextSlot uintptr   // where the first slot of the next rendezvous is
	kept     elem.Ref
	lends    bool
	wide     bool
	nearPair bool  // there are two members, in one L3
	holds    uint8 // its last bit says which of the passed buffers
	passed   *passed
	tally    tally
	phases   uint64
	desk     *desk
	waiter   *wait.Waiter
	row      *tuning.Row
	table    *Table
	hops     [2][]hop // by turn, on a wide plan
}

// Join makes m rank's side of the table.
func (m *Member) Join(t *Table, rank int) {
	*m = Member{Seat: t.plan.Seat(rank), waiter: t.waiters[rank], row: &t.plan.Tuning.Row, table: t, passed: t.passed, holds: uint8(rank)}
	m.rank, m.nearPair = uint16(rank), t.plan.Size == 2 && t.plan.Top.Distance == schedule.SameL3
	stages := len(m.Seat.Stages)
	m.desk = &desk{slots: NewSlots(2 * stages)}
	steps := elem.Padded[Step](2 * stages)
	m.steps, m.bottom = [2][]Step{steps[:stages], steps[stages:]}, [2]*Step{&steps[0], &steps[stages]}
	for stage, node := range m.Seat.Stages {
		step := Step{left: rank < node.Mid, depth: node.Depth, delay: m.row.Delay}
		if node.Left != nil {
			step.peer, step.theirs = node.Peer(rank), unseen
			for _, reader := range node.Readers(rank) { // step: readers.list
				step.readers = append(step.readers, t.waiters[reader])
			}
		}
		if len(step.readers) == 1 {
			step.soleReader = step.readers[0]
		}
		for turn, steps := range m.steps {
			step.mine, step.otherTurn = m.desk.slot(step.depth, uint64(turn)), &m.steps[1-turn][stage]
			step.otherStamp = &m.desk.slot(step.depth, uint64(1-turn)).Stamp
			if stage+1 < stages {
				step.nextStage = &steps[stage+1]
			}
			steps[stage] = step
		}
	}
	if t.plan.Wide() {
		m.layHops()
	}
	t.desks[rank].Store(m.desk) // step: rendezvous.desk
}

// Writes declares the buffer that the call will write. Peers check it against their own.
func (m *Member) Writes(dst elem.Ref) { m.Dst = dst }

// Lend lets peers into these buffers. The caller keeps them alive. No payload is
// sent then, though kept may be room that has been reserved.
func (m *Member) Lend(dst, src, kept []byte) {
	m.Dst, m.Src, m.kept, m.lends = elem.RefOf(dst), elem.RefOf(src), elem.RefOf(kept), true
}

// Forget undoes Writes, Lend and Count.
func (m *Member) Forget() { m.Dst, m.Src.Len, m.lends, m.tally.on = elem.Ref{}, 0, false, false }

// Begin starts a rendezvous, and returns its first step. The caller then swaps at
// every step, in order.
func (m *Member) Begin(flags Flags) *Step {
	m.Seq++ // step: rendezvous.number
	m.stamp += 1 << StartedBits
	m.Flags = flags
	s := m.bottom[m.Seq&1] // step: rendezvous.turn
	m.nextSlot = elem.AddrOf(s.otherStamp)
	return s
}

// SetStarted records how many calls the member has started without waiting.
func (m *Member) SetStarted(calls uint64) {
	m.Started = calls
	m.stamp = m.Seq<<StartedBits | calls&(1<<StartedBits-1)
}

// Step returns a step of the current rendezvous.
func (m *Member) Step(stage int) *Step { return &m.steps[m.Seq&1][stage] }

// Steps returns a stage's step in rendezvous with even numbers, and then in those with odd.
func (m *Member) Steps(stage int) [2]*Step { return [2]*Step{&m.steps[0][stage], &m.steps[1][stage]} }

// Reserve makes room for the n bytes that the member sends at s, and returns it.
func (s *Step) Reserve(n int) []byte {
	room := s.mine.Room(n, &s.staging)
	s.payload = elem.RefOf(room)
	return room
}

// Restage is Reserve, if that would only reuse the step's staging. Otherwise it returns nil. It is inlined.
func (s *Step) Restage(n int) []byte {
	if n <= Inline || n > len(s.staging) {
		return nil
	}
	s.payload = elem.RefOf(s.staging[:n])
	return s.staging[:n]
}

// Expect says that the member will read the first n bytes of what the peer sends at s.
// It is a hint: see [move.SpinPrefetching].
func (s *Step) Expect(n int) { s.likely.Len = uintptr(n) }

// Out returns the room that was reserved, until the next rendezvous.
func (s *Step) Out() []byte {
	if s.payload.Len > 0 {
		return s.payload.Bytes()
	}
	return s.mine.Payload() // it has been sent
}

// In returns what the peer sent, after Swap.
func (s *Step) In() []byte { return s.theirs.Payload() }

// longestPrefetch is the most of a payload that is prefetched, but see PrefetchShown. More holds up its first bytes.
const longestPrefetch = 1024

// Swap publishes a step, and returns the peer's slot once the two agree. A member
// that is alone gets its own.
func (m *Member) Swap(s *Step) *Slot {
	mine, theirs := s.mine, s.theirs
	// A peer that spins on this line takes it back at every chance, so it is
	// written in one burst.
	sig := Signature{m.Signature.Code | uint64(m.Flags), m.Signature.Len}
	if m.lends {
		mine.FillLent(sig, m.Dst, m.Src, m.kept)
	} else {
		mine.Fill(sig, m.Dst, s.payload) // step: rendezvous.fill
	}
	if m.tally.on {
		*m.tally.in(mine) = m.tally.total
	}
	staged := int(s.payload.Len)
	s.payload.Len = 0
	if theirs == nil {
		return mine
	}

	mine.Stamp.Set(m.stamp) // step: rendezvous.stamp
	if s.likely.Len > 0 && m.row.LatePrefetch {
		move.PrefetchForRead(s.likely.Addr, int(s.likely.Len))
	}
	// A step that is only its slot's line is timed as a one-word call is.
	oneLine := s.likely.Len == 0 && (staged <= Inline || m.lends)
	if oneLine && s.delay > 0 {
		wait.Delay(s.delay)
	} else {
		theirs.Stamp.Load() // before the fence, so that the two lines cross together
	}
	wait.Fence() // step: park.swap-fence
	arrived := theirs.Stamp.Load() == m.stamp
	if s.soleReader == nil || !s.soleReader.Awake() {
		s.wakeReaders() // step: park.swap-wake
	}
	if !arrived && !move.SpinPrefetching(m.waiter, &theirs.Stamp, m.stamp, s.likely) {
		theirs = m.await(s) // step: rendezvous.wait
	}

	receives := Flags(theirs.code)&hasLongPayload != 0
	if receives {
		s.likely.Addr = theirs.lending().data.Addr
	}
	if receives || staged > Inline && !m.lends { // step: passed.long; which is whether either slot has hasLongPayload
		m.tradeBuffers() // step: passed.trade
	}
	s.likely.Len = 0
	if !m.row.LatePrefetch {
		s.prefetch(theirs)
	} else if oneLine && !receives {
		m.prefetchAhead(s)
	}
	if staged > Inline && (!m.row.LatePrefetch || staged > m.row.SpinPrefetch) { // or else the spinning reader would take the lines again
		m.prefetchStaging(s, staged, receives)
	}
	if !m.PlainlyAgrees(theirs) {
		m.Agree(theirs, s.peer) // step: rendezvous.agree
	}
	m.Flags |= Flags(theirs.code) & allFlags &^ ownFlags
	if m.tally.on {
		m.tally.add(theirs, s.left)
	}
	return theirs
}

// prefetchPayload prefetches up to n bytes of a long payload, if the slot has one.
func (s *Slot) prefetchPayload(n int) {
	if Flags(s.code)&hasLongPayload != 0 {
		payload := s.lending().data
		move.PrefetchForRead(payload.Addr, min(int(payload.Len), n))
	}
}

// prefetch starts to fetch the peer's payload and the member's next slot, once the peer has arrived.
func (s *Step) prefetch(theirs *Slot) {
	theirs.prefetchPayload(longestPrefetch) // so that it crosses during the checks
	// The peer has finished with the other turn, so its lines can be taken back
	// now, and not when the next call is waiting for them.
	move.PrefetchLineForWrite(s.otherStamp)
}

// wakeReaders wakes those who read the step's slot. The member has published that, and fenced.
func (s *Step) wakeReaders() { // steps: wake-up
	for _, reader := range s.readers {
		reader.Wake() // step: readers.wake
	}
}

// await returns the peer's slot, once that is of this rendezvous.
func (m *Member) await(s *Step) *Slot {
	m.waiter.Until(func() bool {
		if s.theirs == unseen {
			d := m.table.desks[s.peer].Load()
			if d == nil {
				return false
			}
			s.theirs, s.otherTurn.theirs = d.slot(s.depth, m.Seq&1), d.slot(s.depth, ^m.Seq&1)
		}
		return s.theirs.Stamp.Load()>>StartedBits == m.stamp>>StartedBits
	})
	if s.theirs.Stamp.Load() != m.stamp {
		panic(Mismatch{m.Signature, m.Signature})
	}
	return s.theirs
}

// CheckOrder panics if a peer has begun the next rendezvous without first starting
// all the calls that the member has. It is for a member that polls one of those, and
// so would never have a rendezvous with that peer, nor fall asleep and be found stuck.
func (m *Member) CheckOrder() {
	if m.wide { // a peer in either form publishes these slots
		for _, h := range m.hops[0] {
			for _, source := range h.Sources {
				m.checkOrderOf(int(source.Rank), int(source.Depth))
			}
		}
		return
	}
	for _, s := range m.steps[0] {
		if s.theirs != nil {
			m.checkOrderOf(s.peer, s.depth)
		}
	}
}

func (m *Member) checkOrderOf(peer, depth int) {
	d := m.table.desks[peer].Load()
	if d == nil {
		return
	}
	stamp := d.slot(depth, ^m.Seq&1).Stamp.Load()
	behind := (m.Started - stamp) & (1<<StartedBits - 1)
	if stamp>>StartedBits == (m.Seq+1)&(1<<(64-StartedBits)-1) && 0 < behind && behind < 1<<(StartedBits-1) {
		panic(Mismatch{})
	}
}

// Finish is the whole of a rendezvous that has begun, and has a payload at its first
// step at most. Peers find that by First.
func (m *Member) Finish() {
	if m.wide {
		m.finishWide()
		return
	}
	for s := m.bottom[m.Seq&1]; s != nil; s = s.nextStage {
		m.Swap(s)
	}
}

// Sync is a whole rendezvous with no payload.
func (m *Member) Sync() { // steps: rendezvous
	s := m.Begin(0)
	if m.wide {
		m.finishWide()
		return
	}
	for { // written out, since two members would notice the call
		m.Swap(s)
		s = s.nextStage
		if s == nil {
			return
		}
	}
}

// First returns any member's first slot. It is valid from the end of a rendezvous
// until the caller begins the next.
func (m *Member) First(rank int) *Slot { return m.table.desks[rank].Load().slots[m.Seq&1] }

// Met yields the members whose slots this one has read, each with what it declared by Writes. It follows
// Finish or Word, and holds until the caller begins the next rendezvous.
func (m *Member) Met(yield func(rank int, dst elem.Ref) bool) {
	if !m.wide {
		for s := m.bottom[m.Seq&1]; s != nil && s.theirs != nil && yield(s.peer, s.theirs.dst); {
			s = s.nextStage
		}
		return
	}
	for _, h := range m.hops[m.Seq&1] {
		for i, source := range h.Sources {
			if !yield(int(source.Rank), h.theirs[i].dst) {
				return
			}
		}
	}
}
