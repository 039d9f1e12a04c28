package remote

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/process/cross"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/schedule"
)

// A program is one segment of a crossed form, recorded so that it can stop and go on.
type program struct {
	form    *cross.Form
	job     cross.Job
	segment int

	steps    []step
	scratch  int // bytes
	receives int
	more     bool // segments follow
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
	// Work that is shared out has the rest.
	items, tasks int
	do           func(cross.Worker, schedule.Range)
}

// taskBytes is enough work to repay claiming it, and waking a member for it.
const taskBytes = 256 << 10

// Only so many segments of a call are kept, since the plan of a long call is little beside its data.
const keptSegments = 16

// programFor returns the program of a segment. It keeps the program for the next such call, unless it lists transfers.
func (g *Group) programFor(form *cross.Form, job *cross.Job, segment int) *program {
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
	if form != cross.Transfers && segment < keptSegments {
		g.programs.Put(key, p)
	}
	return p
}

func (p *program) Reserve(n int) schedule.Span {
	at := schedule.Kept(0).Plus(p.scratch)
	p.scratch += (n + elem.Line - 1) &^ (elem.Line - 1)
	return at
}

func (p *program) Send(to int, data schedule.Span, n int) {
	p.steps = append(p.steps, step{action: send, peer: to, data: data, bytes: n})
}

func (p *program) Receive(from, n int) schedule.Span {
	p.steps = append(p.steps, step{action: receive, peer: from, bytes: n})
	p.receives++
	return schedule.In(p.receives - 1)
}

func (p *program) EndRendezvous() { p.steps = append(p.steps, step{action: endRendezvous}) }

func (p *program) Share(items, bytes int, do func(cross.Worker, schedule.Range)) {
	if items > 0 {
		p.steps = append(p.steps, step{action: share, bytes: bytes, items: items, tasks: max(1, min(items, bytes/taskBytes)), do: do})
	}
}
