package engine

import (
	"runtime"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
)

// Working out a short call takes twice the instructions of running it, and most
// calls repeat. So a member writes down what the algorithm asks for, with every
// span resolved as far as it can be, and replays that.

// A program is one form of one call, for one rank.
type program struct {
	signature meet.Signature
	typ       *elem.Type
	// With none of these, the call is run directly.
	staged, lent, posted bool
	tiles                int // bytes
	// A lent form has these. written is a stretch of the rank's Dst that is its own task's.
	peersFillDst bool
	written      schedule.Range

	instructions []instruction

	// A posted form's instructions are those that fill a post of postBytes, and then
	// those that collect.
	postBytes, collectFrom int
	// pending counts the started calls that use it, and keep it from being replaced.
	pending int

	// A lent form that is started also keeps what the rank needs to do a peer's task.
	startable schedule.Startable
	job       schedule.Job
}

// programs is how many a member keeps.
const (
	programBits = 5
	programs    = 1 << programBits
)

type action uint8

const (
	copyShort action = iota
	swap
	combine
	copyLong
	findPost
	swapWide
	hop
	adopt
	nothing
)

// An instruction is one action on n bytes.
type instruction struct {
	action action
	way    move.Way
	// If reserve is not zero, so many bytes are first reserved at the current
	// stage, and right is their place.
	reserve          int
	n                int // for findPost the rank, and for hop its index
	dst, left, right place
}

// A place is an offset from one of the addresses that a replay keeps.
type place struct {
	base *uintptr
	at   uintptr
}

func (p place) bytes(n int) []byte { return elem.Ref{Addr: *p.base + p.at, Len: uintptr(n)}.Bytes() }

// bases are those addresses.
type bases struct {
	src, dst, tiles uintptr
	post            uintptr   // the one that was last found
	out, in         []uintptr // by stage
	// These are by rank, on a flat plan.
	posts, srcs, dsts [schedule.MostChildren]uintptr
	heard             [][schedule.MostChildren]uintptr // by hop and source
}

// programEntry returns the place of the current call's program.
func (m *Member) programEntry() **program {
	const spread = 0x9e3779b97f4a7c15
	return &m.programs[(m.Signature.Code+m.Signature.Len)*spread>>(64-programBits)]
}

// blankProgram returns the program to write for the current call, or nil if its
// entry has that call's already, or is in use.
func (m *Member) blankProgram(t *elem.Type) *program {
	entry := m.programEntry()
	if *entry == nil {
		*entry = new(program)
	}
	p := *entry
	if p.signature == m.Signature && p.typ == t || p.pending > 0 {
		return nil
	}
	*p = program{signature: m.Signature, typ: t, instructions: p.instructions[:0]}
	m.scribe = scribe{program: p, seat: &m.Seat, bases: &m.bases}
	return p
}

// writeProgram makes the program of the current call, which the member's job describes.
func (m *Member) writeProgram(a schedule.Algorithm, t *elem.Type) {
	j := &m.job
	switch p := m.blankProgram(t); {
	case p == nil:
	case a.Stages(j):
		p.staged = true
		a.Stage(&m.scribe, j, &m.Seat)
	default:
		a.Lay(j)
		m.writeTask(p, a, j)
	}
}

// writeTask writes down the rank's task, if the lent form has only one and is short.
func (m *Member) writeTask(p *program, a schedule.Algorithm, j *schedule.Job) {
	p.lent = j.Flat() && !j.Pointers && j.Bytes <= longestLentProgram && j.Phases == 1 && j.EndsWithAll && j.Kept == 0 && !streams(j)
	if p.lent {
		p.peersFillDst = j.PeersFillDst
		a.Work(&m.scribe, j, m.rank, 0)
	}
}

// writeLentProgram does the same for a started call that has been laid out, and reports whether it could.
func (m *Member) writeLentProgram(a schedule.Startable, j *schedule.Job, t *elem.Type) bool {
	p := m.blankProgram(t)
	if p == nil {
		return false
	}
	p.startable, p.job = a, *j
	m.writeTask(p, a, j)
	return p.lent
}

// Beyond so many bytes, working a lent form out is nothing beside running it.
const longestLentProgram = 128 << 10

// writePostedProgram does the same for a started call, and reports whether it could.
func (m *Member) writePostedProgram(a schedule.Startable, j *schedule.Job, t *elem.Type, postBytes int) bool {
	p := m.blankProgram(t)
	if p == nil {
		return false
	}
	p.posted, p.postBytes = true, postBytes
	a.Post(&m.scribe, j, m.rank)
	p.collectFrom = len(p.instructions)
	a.Collect(&m.scribe, j, m.rank)
	return true
}

// Repeat does the current call, if Run has done one of the same signature and the
// member still has its program. It reports whether it did.
func (m *Member) Repeat(k *kernel.Kernel, dst, src []byte) bool {
	p := *m.programEntry()
	if p == nil || p.signature != m.Signature || !p.staged && !p.lent {
		return false
	}
	m.bases.src, m.bases.dst = elem.RefOf(src).Addr, elem.RefOf(dst).Addr
	if p.lent {
		m.runner.Dst, m.runner.Src = dst, src
		m.repeatLent(p, k)
		return true
	}
	m.Writes(elem.RefOf(dst))
	m.execute(p, p.instructions, k, m.Begin(0))
	// Staged data holds no pointers, so until here the addresses were enough.
	runtime.KeepAlive(elem.First(dst))
	runtime.KeepAlive(elem.First(src))
	return true
}

func (m *Member) repeatLent(p *program, k *kernel.Kernel) {
	m.lend(nil)
	for _, rank := range m.peers {
		slot := m.First(int(rank))
		m.bases.srcs[rank], m.bases.dsts[rank] = elem.RefOf(slot.Src()).Addr, elem.RefOf(slot.Dst()).Addr
	}
	m.execute(p, p.instructions, k, nil)
	m.reclaim()
	p.adoptDst(m.runner.Dst)
	m.runner.Dst, m.runner.Src = nil, nil
}

// repeatTask does the rank's own task of a started call that has a program.
func (m *Member) repeatTask(c *startedCall) {
	m.bases.src, m.bases.dst = c.declared.Src.Addr, c.declared.Dst.Addr
	for _, rank := range m.peers {
		slot := m.board.notice(int(rank), c.number).slot
		m.bases.srcs[rank], m.bases.dsts[rank] = elem.RefOf(slot.Src()).Addr, elem.RefOf(slot.Dst()).Addr
	}
	m.execute(c.program, c.program.instructions, c.runner.Kernel, nil)
}

// execute runs some of p's instructions. step is the first of their rendezvous, if they have one.
func (m *Member) execute(p *program, rest []instruction, k *kernel.Kernel, step *meet.Step) {
	if p.tiles > 0 {
		m.bases.tiles = elem.RefOf(m.self.tiles.Get(p.typ, p.tiles)).Addr
	}
	for ; len(rest) > 0; rest = rest[1:] {
		in := &rest[0]
		if in.reserve != 0 {
			*in.right.base = elem.RefOf(step.Reserve(in.reserve)).Addr
		}
		switch in.action {
		case copyShort:
			move.CopyShort(in.dst.bytes(in.n), in.left.bytes(in.n))
		case swap:
			*in.dst.base = m.Swap(step).PayloadAddr()
			step = step.Next()
		case combine:
			m.Guard.Check()
			k.Apply(in.dst.bytes(in.n), in.left.bytes(in.n), in.right.bytes(in.n))
		case copyLong:
			move.Copy(p.typ, in.dst.bytes(in.n), in.left.bytes(in.n), in.way)
		case findPost:
			m.bases.post = m.First(in.n).PayloadAddr()
		default: // another case would lengthen the search for each of the others
			if in.action == adopt {
				move.Adopt(in.left.bytes(in.n))
			} else if in.action != nothing {
				step = m.executeWide(in)
			}
		}
	}
}

// executeWide runs a swapWide or a hop, and returns the step of the next hop, if there is one.
func (m *Member) executeWide(in *instruction) *meet.Step {
	if in.action == swapWide {
		m.Finish()
		return nil
	}
	m.Hop(in.n)
	for source, slot := range m.Heard(in.n) {
		m.bases.heard[in.n][source] = slot.PayloadAddr()
	}
	if in.n+1 == len(m.Seat.Hops) {
		return nil
	}
	return m.Step(m.Seat.Hops[in.n+1].Stage)
}

// A scribe is the schedule.Meeting that writes a program.
type scribe struct {
	*program
	seat  *schedule.Seat
	bases *bases
	// This is nil. The staged forms that ask for more depend on other ranks'
	// arguments, so they go by RunShares, which runs them directly.
	schedule.Runner
}

// longestProgram keeps a team's programs linear in its size. A form that reads every
// rank of a large team is run directly.
const longestProgram = 256

func (x *scribe) add(in instruction) {
	if len(x.instructions) == longestProgram && !x.posted {
		x.staged, x.lent = false, false
		return
	}
	x.instructions = append(x.instructions, in)
}

func (x *scribe) place(s schedule.Span) place {
	base, rank := &x.bases.tiles, x.seat.Rank
	switch b, of := s.Buffer(), s.Of(); {
	case b == schedule.InSrc && of != rank:
		base = &x.bases.srcs[of]
	case b == schedule.InDst && of != rank:
		base = &x.bases.dsts[of]
	case b == schedule.InSrc:
		base = &x.bases.src
	case b == schedule.InDst:
		base = &x.bases.dst
	case b == schedule.InOut:
		base = &x.bases.out[of]
	case b == schedule.InIn:
		base = &x.bases.in[of]
	case b == schedule.InHeard:
		hop, source := s.Source()
		base = &x.bases.heard[hop][source]
	case b == schedule.InPost && x.posted:
		base = &x.bases.posts[of]
	case b == schedule.InPost && of == rank:
		base = &x.bases.out[0]
	case b == schedule.InPost && !x.seat.Wide && x.seat.Stages[0].Len() == 2 && x.seat.Stages[0].Has(of):
		base = &x.bases.in[0]
	case b == schedule.InPost:
		base = &x.bases.post
		x.add(instruction{action: findPost, n: of})
	}
	return place{base, uintptr(s.At)}
}

func (x *scribe) Copy(dst, src schedule.Span, n int) {
	if n == 0 {
		return
	}
	in := instruction{action: copyShort, n: n, dst: x.place(dst), left: x.place(src)}
	if n >= move.Short {
		in.action, in.way = copyLong, way(dst, x.seat.Rank, false)
	}
	// A copy into room that has just been reserved shares that instruction.
	if last := len(x.instructions) - 1; last >= 0 && x.instructions[last].action == nothing {
		in.reserve, in.right = x.instructions[last].reserve, x.instructions[last].right
		x.instructions = x.instructions[:last]
	}
	x.add(in)
	x.noteWritten(dst, n)
	x.adopt(src, n)
}

func (x *scribe) Combine(dst, left, right schedule.Span, n int) {
	if n == 0 {
		return
	}
	in := instruction{action: combine, n: n, dst: x.place(dst), left: x.place(left), right: x.place(right)}
	if in.left.base == &x.bases.post && in.right.base == &x.bases.post { // a replay has only one such address
		x.staged = false
	}
	x.add(in)
	x.noteWritten(dst, n)
	x.adopt(left, n)
	x.adopt(right, n)
}

func (x *scribe) ReserveTiles(n int) { x.tiles = max(x.tiles, n) }

func (x *scribe) Reserve(stage, n int) {
	x.add(instruction{action: nothing, reserve: n, right: x.place(schedule.Out(stage))})
}

func (x *scribe) Swap(stage int) { x.add(instruction{action: swap, dst: x.place(schedule.In(stage))}) }

func (x *scribe) SwapWide() { x.add(instruction{action: swapWide}) }

func (x *scribe) Hop(i int) { x.add(instruction{action: hop, n: i}) }
