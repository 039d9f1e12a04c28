package remote

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
)

// A program is one stretch of a crossed form, written down so that it can stop and go on.
type program struct {
	algorithm schedule.Crossing
	passage   schedule.Passage
	stretch   int

	steps    []step
	scratch  int // bytes
	receives int
	more     bool // stretches
}

type action uint8

const (
	send action = iota
	receive
	met
	share
)

type step struct {
	action action
	bytes  int
	// A message has these.
	peer int
	data schedule.Span
	// Work that is shared out has these.
	items, tasks int
	do           func(schedule.Hand, schedule.Range)
}

const (
	// A group keeps the programs of so many calls or stretches, unless they list transfers.
	mostPrograms = 16
	// taskBytes is enough work to repay claiming it, and waking a member for it.
	taskBytes = 256 << 10
)

// programFor returns that of a stretch.
func (g *Group) programFor(a schedule.Crossing, passage *schedule.Passage, stretch int) *program {
	for _, p := range g.programs {
		if p.algorithm == a && p.stretch == stretch && passage.Repeats(&p.passage) {
			return p
		}
	}
	p := &program{algorithm: a, passage: *passage, stretch: stretch}
	p.passage.Counts, p.passage.Faces = slices.Clone(passage.Counts), slices.Clone(passage.Faces)
	p.more = a.Cross(p, &p.passage, stretch)
	if a != schedule.Transfers {
		g.programs = slices.Insert(g.programs[:min(len(g.programs), mostPrograms-1)], 0, p)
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

func (p *program) Met() { p.steps = append(p.steps, step{action: met}) }

func (p *program) Share(items, bytes int, do func(schedule.Hand, schedule.Range)) {
	if items > 0 {
		p.steps = append(p.steps, step{action: share, bytes: bytes, items: items, tasks: max(1, min(items, bytes/taskBytes)), do: do})
	}
}
