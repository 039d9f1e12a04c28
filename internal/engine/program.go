package engine

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
)

// Working out a short call takes twice the instructions of running it, and most
// calls repeat. So a member writes down what the algorithm asks for, with every
// span resolved as far as it can be, and replays that.

// A Program is one form of one call, for one rank.
type Program struct {
	signature          meet.Signature
	typ                *elem.Type
	dstBytes, srcBytes int
	// With none of these it cannot be replayed, and the call is run directly.
	staged, lent, posted bool
	replayable           bool
	// A lent form has these. written is a stretch of the rank's Dst that is its own task's.
	peersFillDst bool
	written      schedule.Range
	keptBytes    int

	// The instructions form one chain or two. In a posted form the first fills a post of
	// postBytes, and the second collects. In a lent form each is the task of one phase.
	instructions  []instruction
	first, second *instruction
	twoPhases     bool
	postBytes     int
	fetches       []fetch
	// pending counts the started calls that use it, and keep it from being replaced.
	pending int

	// A lent form that is started also keeps what the rank needs to do a peer's task.
	startable schedule.Startable
	job       schedule.Job
}

// A fetch is a part of a peer's post that is worth asking for ahead.
type fetch struct {
	rank uint
	at   uintptr
	n    int
}

// programs is how many a member keeps.
const (
	programBits = 5
	programs    = 1 << programBits
)

type action uint8

// The commonest actions come first.
const (
	sendAndSwap action = iota // reserve, copyPlainly to that room, and swap
	swap
	copyPlainly
	combineDirectly // by one call of the instruction's loop
	combine
	copyTuned
	reserve // the room that is sent at a step, whose place is dst
	reserveTiles
	findPost
	swapWide
	hop
	adopt
)

// An instruction is one action on n bytes.
type instruction struct {
	action           action
	way              move.Way
	byLines          bool // of a plain copy
	passes           bool // of room that is reserved: see [meet.Member.Pass]
	n                int  // for findPost the rank, and for hop its index
	dst, left, right place
	steps            [2]*meet.Step // by turn
	expected         int           // the bytes that a swap is likely to bring
	received         *uintptr      // the base that is set to where they are
	loop             func(dst, left, right *byte, n int)
	next             *instruction
}

// chain links instructions in their order, and returns the first, or nil.
func chain(instructions []instruction) (first *instruction) {
	for i := range slices.Backward(instructions) {
		instructions[i].next, first = first, &instructions[i]
	}
	return first
}

// A place is an offset from one of the addresses that a replay keeps.
type place struct {
	base *uintptr
	at   uintptr
}

func (p place) bytes(n int) []byte { return elem.Ref{Addr: *p.base + p.at, Len: uintptr(n)}.Bytes() }
func (p place) first() *byte       { return elem.First(p.bytes(0)) }

// bases are those addresses.
type bases struct {
	src, dst, tiles uintptr
	post            uintptr   // the one that was last found
	out, in         []uintptr // by stage
	// These are by rank, on a flat plan.
	posts, srcs, dsts, kepts [schedule.MostChildren]uintptr
	heard                    [][schedule.MostChildren]uintptr // by hop and source
}

// programEntry returns the place of a call's program.
func (m *Member) programEntry(s meet.Signature) **Program {
	const spread = 0x9e3779b97f4a7c15
	return &m.programs[(s.Code+s.Len)*spread>>(64-programBits)]
}

// Program returns what the member has written down for calls with this signature, or
// nil. It is for Repeat if Run has written it, and for Restart if Start has.
func (m *Member) Program(s meet.Signature) *Program {
	if p := *m.programEntry(s); p != nil && p.signature == s && p.replayable {
		return p
	}
	return nil
}

// blankProgram returns the program to write for the current call, or nil if its
// entry has that call's already, or is in use.
func (m *Member) blankProgram(d *Data) *Program {
	entry := m.programEntry(m.Signature)
	if *entry == nil {
		*entry = new(Program)
	}
	p := *entry
	if p.signature == m.Signature && p.typ == d.Type || p.pending > 0 {
		return nil
	}
	*p = Program{signature: m.Signature, typ: d.Type, dstBytes: len(d.Dst), srcBytes: len(d.Src), instructions: p.instructions[:0], fetches: p.fetches[:0]}
	m.scribe = scribe{Program: p, kernel: d.Kernel, member: &m.Member, seat: &m.Seat, bases: &m.bases}
	return p
}

// closeProgram ends the writing. The first chain has so many instructions.
func (m *Member) closeProgram(p *Program, length int) {
	m.scribe.expectPayloads()
	m.scribe.passPayload()
	p.first, p.second = chain(p.instructions[:length]), chain(p.instructions[length:])
	m.scribe.kernel = nil // a user's operator may hold any of the user's memory
	p.replayable = p.staged || p.lent || p.posted
}

// writeProgram makes the program of the current call, which the member's job describes.
func (m *Member) writeProgram(a schedule.Algorithm, d *Data) {
	j, p := &m.job, m.blankProgram(d)
	switch {
	case p == nil:
	case a.Stages(j):
		p.staged = true
		a.Stage(&m.scribe, j, &m.Seat)
		m.closeProgram(p, len(p.instructions))
	default:
		a.Lay(j)
		m.writeTasks(p, a, j)
	}
}

// writeTasks writes down the rank's tasks, if the lent form has at most two and is short.
func (m *Member) writeTasks(p *Program, a schedule.Algorithm, j *schedule.Job) {
	p.lent = j.Flat() && !j.Pointers && j.Bytes <= longestLentProgram && j.Phases <= 2 && j.Meets() && !streams(j)
	if p.lent {
		p.peersFillDst, p.keptBytes, p.twoPhases = j.PeersFillDst, j.Kept, j.Phases == 2
		a.Work(&m.scribe, j, m.rank, 0)
	}
	length := len(p.instructions)
	if p.lent && p.twoPhases {
		m.scribe.tiles = 0 // in a started call, others come between
		a.Work(&m.scribe, j, m.rank, 1)
	}
	m.closeProgram(p, length)
}

// writeLentProgram does the same for a started call that has been laid out.
func (m *Member) writeLentProgram(a schedule.Startable, j *schedule.Job, d *Data) {
	if j.Kept > 0 { // its replay would have none
		return
	}
	if p := m.blankProgram(d); p != nil {
		p.startable, p.job = a, *j
		m.writeTasks(p, a, j)
	}
}

// Beyond so many bytes, working a lent form out is nothing beside running it.
const longestLentProgram = 128 << 10

// writePostedProgram does the same for one that is posted.
func (m *Member) writePostedProgram(a schedule.Startable, j *schedule.Job, d *Data, postBytes int) {
	if p := m.blankProgram(d); p != nil {
		p.posted, p.postBytes = true, postBytes
		a.Post(&m.scribe, j, m.rank)
		posting := len(p.instructions)
		m.scribe.tiles = 0 // other calls come between
		a.Collect(&m.scribe, j, m.rank)
		m.closeProgram(p, posting)
	}
}
