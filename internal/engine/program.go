package engine

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// Working out a short call takes twice the instructions of running it, and most
// calls repeat. So a member records what the algorithm does, with every
// span resolved as far as it can be, and replays that.

// A Program is one form of one call, for one rank.
type Program struct {
	Len                int // of the call's signature
	typ                *elem.Type
	dstBytes, srcBytes int
	// A program with none of these forms cannot be replayed, and the call is run directly.
	staged, lent, eager bool
	replayable          bool
	// A lent form has these. written is a stretch of the rank's Dst that is its own task's.
	peersFillDst bool
	written      schedule.Range
	keptBytes    int

	// The instructions form one chain or two. In an eager form the first fills a payload of
	// payloadBytes, and the second collects. In a lent form each is the task of one phase.
	instructions  []instruction
	first, second *instruction
	twoPhases     bool
	payloadBytes  int
	fetches       []fetch
	// pending counts the started calls that use it, and keep it from being reused.
	pending int

	// A lent form that is started also keeps what the rank needs to do a peer's task.
	startable schedule.Startable
	job       schedule.Job
}

// A fetch is a part of a peer's payload that is worth prefetching.
type fetch struct {
	rank uint
	at   uintptr
	n    int
}

type action uint8

// The commonest actions come first.
const (
	sendAndSwap action = iota // reserve, copyPlainly to that room, and swap
	swap
	copyPlainly
	combineDirectly // by one call of the instruction's loop
	combineInGo     // which is quicker than assembly on so few bytes
	combine
	copyTuned
	reserve // the room that is sent at a step, whose place is dst
	reserveTiles
	findPayload
	swapWide
	hop
	takeOwnership
)

// An instruction is one action on n bytes.
type instruction struct {
	action           action
	way              tuning.Way
	passes           bool // of room that is reserved: see [meet.Member.Pass]
	n                int  // for findPayload the rank, and for hop its index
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

// bases are the addresses from which a program's places are offsets.
type bases struct {
	src, dst, tiles uintptr
	payload         uintptr   // the one that was last found
	out, in         []uintptr // by stage
	// These are by rank, on a flat plan.
	payloads, srcs, dsts, kepts [schedule.MostChildren]uintptr
	heard                       [][schedule.MostChildren]uintptr // by hop and source
}

// KeyOf names a call by its signature's code, the lengths of its buffers and the way that they overlap.
// So a call that finds a program has buffers like some that have passed its checks. It is inlined.
func KeyOf(code uint64, dst, src elem.View) reuse.Key {
	key, gap := reuse.Key{A: code, B: uint64(dst.Len), C: uint64(src.Len)}, elem.AddrOf(src.First)-elem.AddrOf(dst.First)
	if gap < uintptr(dst.Len) || -gap < uintptr(src.Len) {
		key.D = uint64(2*gap + 1)
	}
	return key
}

// keyOf returns the key of the member's current call.
func (m *Member) keyOf(d *Data) reuse.Key {
	return KeyOf(m.Signature.Code, elem.ViewOf(d.Dst), elem.ViewOf(d.Src))
}

// Program returns what the member has recorded under a key, or
// nil. It is for Repeat if Run has recorded it, and for Restart if Start has.
func (m *Member) Program(key reuse.Key) *Program {
	if p := m.programs.Get(key); p != nil && p.replayable {
		return p
	}
	return nil
}

// blankProgram returns the program to record for the current call, and puts it in the cache.
func (m *Member) blankProgram(d *Data, key reuse.Key) *Program {
	p := m.spareProgram
	if p == nil || p.pending > 0 {
		p = new(Program)
	}
	*p = Program{Len: int(m.Signature.Len), typ: d.Type, dstBytes: len(d.Dst), srcBytes: len(d.Src), instructions: p.instructions[:0], fetches: p.fetches[:0]}
	m.spareProgram = m.programs.Put(key, p)
	m.recorder = recorder{Program: p, kernel: d.Kernel, member: &m.Member, row: m.row, seat: &m.Seat, bases: &m.bases}
	return p
}

// closeProgram ends the recording. The first chain has so many instructions.
func (m *Member) closeProgram(p *Program, length int) {
	m.recorder.tunePayloads()
	p.first, p.second = chain(p.instructions[:length]), chain(p.instructions[length:])
	m.recorder.kernel = nil                                          // a user's operator may hold any of the user's memory
	p.replayable = (p.staged || p.lent || p.eager) && p.typ.Size > 0 // a key cannot show the lengths of elements with no bytes
}

// record returns the program of a blocking call, which the member's job describes, or nil if it needs none.
func (m *Member) record(a schedule.Algorithm, d *Data) *Program {
	j := &m.job
	if j.Form == tuning.Lent {
		a.Lay(j)
		return m.recordLent(a, j, d)
	}
	p := m.blankProgram(d, m.keyOf(d))
	p.staged = true
	a.Stage(&m.recorder, j, &m.Seat)
	m.closeProgram(p, len(p.instructions))
	return p
}

// Beyond so many bytes, working a lent form out is nothing beside running it.
const longestLentProgram = 128 << 10

// recordLent records the rank's tasks of a job that has been laid out. It returns nil unless they are short, and at most two.
func (m *Member) recordLent(a schedule.Algorithm, j *schedule.Job, d *Data) *Program {
	if !j.Flat() || j.Pointers || j.Bytes > longestLentProgram || j.Phases > 2 || !j.NeedsAll() || j.Streams() {
		return nil
	}
	p := m.blankProgram(d, m.keyOf(d))
	p.lent, p.peersFillDst, p.keptBytes, p.twoPhases = true, j.PeersFillDst, j.Kept, j.Phases == 2
	a.Work(&m.recorder, j, m.rank, 0)
	length := len(p.instructions)
	if p.twoPhases {
		m.recorder.tiles = 0 // in a started call, others come between
		a.Work(&m.recorder, j, m.rank, 1)
	}
	m.closeProgram(p, length)
	return p
}

// recordStarted returns the program of a started call on a flat plan, or nil if it needs none.
func (m *Member) recordStarted(a schedule.Startable, d *Data) (p *Program) {
	j := &m.job
	d.describe(j, a, false, true)
	if j.Form == tuning.Lent {
		if a.Lay(j); j.Kept == 0 { // its replay would have none
			p = m.recordLent(a, j, d)
		}
		if p != nil {
			p.startable, p.job = a, *j
		}
		return p
	}
	return m.recordEager(a, d, m.keyOf(d))
}

// recordEager records the packing and the collecting of the member's job, on a flat plan.
func (m *Member) recordEager(a schedule.Packer, d *Data, key reuse.Key) *Program {
	j, p := &m.job, m.blankProgram(d, key)
	p.eager, p.payloadBytes = true, a.PayloadBytes(j, m.rank)
	a.Pack(&m.recorder, j, m.rank)
	packing := len(p.instructions)
	m.recorder.tiles = 0 // other calls come between
	a.Collect(&m.recorder, j, m.rank)
	m.closeProgram(p, packing)
	return p
}
