package remote

import (
	"iter"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/process/cross"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/schedule"
)

// A program is one segment of a crossed form, recorded so that it can stop and go on.
type program struct {
	form    *cross.Form
	job     cross.Job
	segment int

	steps    []step
	regions  []region
	receives int
	more     bool // segments follow
	// The steps before firstReceive wait for nothing, and those from sendsEnd on send nothing.
	firstReceive, sendsEnd int
	// ownsRegions says that they are so short that the program keeps memory for them.
	ownsRegions bool
	// copies has the regions that hold a copy of some data for sending, since the last work that might have changed it.
	copies map[stretch]schedule.Span
}

// A region is scratch that a program has reserved. Kept(i) is the start of the ith.
type region struct {
	bytes int
	sent  bool   // whole, as the body of a frame
	own   []byte // its memory, if the program owns that
}

type stretch struct {
	at    schedule.Span
	bytes int
}

type action uint8

const (
	send action = iota
	receive
	endRendezvous
	share
)

type step struct {
	action action
	bytes  int
	// A send or a receive has peer and data.
	peer int
	data schedule.Span
	// tallied marks the last receive from a process in the rendezvous, whose tally includes that of any earlier one.
	tallied bool
	// Work that is shared out has the rest.
	items, tasks int
	do           func(cross.Worker, schedule.Range)
}

// Only so many segments of a call are kept, since the plan of a long call is little beside its data.
const keptSegments = 64

var noSteps = program{ownsRegions: true}

// programFor returns the program of a segment. It keeps the program for the next such call, unless it lists transfers.
func (g *Group) programFor(form *cross.Form, job *cross.Job, segment int) *program {
	if form == cross.Agreed && len(job.Sends)+len(job.Receives) == 0 {
		return &noSteps
	}
	key := reuse.KeyOf(uint64(elem.AddrOf(form)), 0, []int{segment, job.Bytes, job.Record, job.Root})
	key = reuse.KeyOf(key.A, key.B, job.Counts)
	for _, f := range job.Faces {
		key.A += uint64(elem.AddrOf(f))
	}
	if p := g.programs.Get(key); p != nil && p.form == form && p.segment == segment && job.Repeats(&p.job) {
		return p
	}
	p := &program{form: form, job: *job, segment: segment}
	p.job.Counts, p.job.Faces = slices.Clone(job.Counts), slices.Clone(job.Faces)
	p.more = form.Plan(p, &p.job, segment)
	p.close()
	if !form.ListsTransfers && segment < keptSegments {
		g.programs.Put(key, p)
	}
	return p
}

// close ends the recording.
func (p *program) close() {
	p.copies = nil
	if p.receives == 0 {
		p.firstReceive = len(p.steps)
	}
	total := 0
	for _, r := range p.regions {
		total += r.bytes
	}
	p.ownsRegions = total <= wire.Brief
	for i := 0; i < len(p.regions) && p.ownsRegions; i++ {
		p.regions[i].own = make([]byte, p.regions[i].bytes)
	}
}

func (p *program) Reserve(n int) schedule.Span {
	p.regions = append(p.regions, region{bytes: n})
	return schedule.Kept(len(p.regions) - 1)
}

// pieces cuts a message into the ranges of its frames. Only the last is not full, so a receiver
// that expects another length finds that out from the first frame that differs.
func pieces(n int) iter.Seq[schedule.Range] {
	return func(yield func(schedule.Range) bool) {
		for lo := 0; lo <= n; lo += wire.Longest {
			if !yield(schedule.Range{Lo: lo, Hi: min(n, lo+wire.Longest)}) {
				return
			}
		}
	}
}

// Send has the carrier copy a brief piece. A longer one is sent where it lies, and so must be a whole region.
func (p *program) Send(to int, data schedule.Span, n int) {
	for piece := range pieces(n) {
		s := step{action: send, peer: to, data: data.Plus(piece.Lo), bytes: piece.Len()}
		if s.bytes > wire.Brief {
			s.data = p.asRegion(stretch{s.data, s.bytes})
			p.regions[s.data.Of()].sent = true
		}
		p.steps = append(p.steps, s)
	}
	p.sendsEnd = len(p.steps)
}

// asRegion returns a whole region that has some data, which it copies there if need be.
func (p *program) asRegion(data stretch) schedule.Span {
	if data.at.Buffer() == schedule.InKept && data.at.At == 0 && p.regions[data.at.Of()].bytes == data.bytes {
		return data.at
	}
	copies := p.copies
	if _, copied := copies[data]; !copied {
		if copies == nil {
			copies = map[stretch]schedule.Span{}
		}
		copies[data] = p.Reserve(data.bytes)
		cross.Copy(p, copies[data], data.at, data.bytes)
		p.copies = copies
	}
	return copies[data]
}

// Receive collects a message of several pieces in a region.
func (p *program) Receive(from, n int) schedule.Span {
	if n < wire.Longest {
		return p.receivePiece(from, n)
	}
	whole := p.Reserve(n)
	for piece := range pieces(n) {
		cross.Copy(p, whole.Plus(piece.Lo), p.receivePiece(from, piece.Len()), piece.Len())
	}
	return whole
}

func (p *program) receivePiece(from, n int) schedule.Span {
	if p.receives == 0 {
		p.firstReceive = len(p.steps)
	}
	p.steps = append(p.steps, step{action: receive, peer: from, bytes: n})
	p.receives++
	return schedule.In(p.receives - 1)
}

func (p *program) EndRendezvous() {
	heard := map[int]bool{}
	for i := len(p.steps) - 1; i >= 0; i-- {
		if s := &p.steps[i]; s.action == receive && !heard[s.peer] {
			s.tallied, heard[s.peer] = true, true
		}
	}
	p.steps = append(p.steps, step{action: endRendezvous})
}

func (p *program) Share(items, bytes int, do func(cross.Worker, schedule.Range)) {
	if items > 0 {
		p.copies = nil
		p.steps = append(p.steps, step{action: share, bytes: bytes, items: items, tasks: max(1, min(items, bytes/cross.TaskBytes)), do: do})
	}
}
