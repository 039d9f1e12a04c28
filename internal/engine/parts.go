package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// This file runs a reduction to which each rank brings any number of parts. The first
// rendezvous shows whether all have just one, and the call is then an Allreduce on a line,
// whose data rides with that rendezvous if it is short. If not, a second counts them, and
// the vector goes a stretch at a time, so that the subtrees of a rank's own parts stay in its L2.

// parts is a member's side of a reduction of parts. It is also the runner of the rank's own steps.
type parts struct {
	*runner
	table     []elem.Ref
	at        int // where the current stretch starts in each part
	algorithm schedule.Parts
}

// Parts returns the table in which the caller lists its n parts, and which it keeps alive.
func (m *Member) Parts(n int) []elem.Ref {
	return elem.Typed[elem.Ref](m.self.partTable.Get(plainBytes, n*elem.Size[elem.Ref]()))
}

// RunParts reduces all ranks' parts, each as long as Dst. It reports false, with
// nothing written, if there are none.
func (m *Member) RunParts(d Data, table []elem.Ref) (found bool) {
	m.parts.table = table
	defer func() { m.parts.table = nil }() // it lies in the rank's scratch, which may be trimmed
	if m.runSingleParts(d, table) {
		return true
	}

	m.Count(uint64(len(table)))
	m.Sync()
	if m.Total() == 0 {
		return false
	}
	m.parts.runner = &m.runner
	m.parts.algorithm.Cut(&m.parts, &m.job, m.rank)
	m.Forget()
	record := max(1, d.Type.Size*d.Kernel.Width)
	stretch := max(1, m.job.Tuning.Partial/record) * record
	for at := 0; at < len(d.Dst); at += stretch {
		m.runStretch(d, at, min(stretch, len(d.Dst)-at))
	}
	return true
}

// runSingleParts is the first rendezvous. If every rank has just one part, it is the whole call, and reports true.
func (m *Member) runSingleParts(d Data, table []elem.Ref) bool {
	m.Writes(elem.RefOf(d.Dst))
	if len(table) != 1 {
		m.Begin(meet.Unchecked)
		m.Finish()
		return false
	}
	x, j := &m.runner, &m.job
	d.Src = table[0].Bytes()
	d.describe(j, schedule.Reduce, false, true) // the part rides along if an eager reduction's would
	first, rides := m.Begin(0), j.Form == tuning.Eager && j.Flat() && j.Bytes > 0
	if rides {
		move.Copy(d.Type, first.Reserve(j.Bytes), d.Src, m.row.PushWay(j.Bytes))
	}
	m.Finish()
	switch {
	case m.Flags&meet.Unchecked != 0:
		return false
	case rides:
		x.Data = d
		schedule.CollectParts(x, j, m.rank)
		m.Release()
	default:
		m.Run(schedule.ReduceOnLine, d)
	}
	return true
}

func (m *Member) runStretch(d Data, at, n int) {
	x, p := &m.runner, &m.parts
	d.Dst, d.Bytes = d.Dst[at:][:n], n
	x.Data, p.at = d, at
	if len(p.table) == 1 {
		x.Src = p.part(0)[:n]
	} else {
		x.Src = m.self.subtrees.Get(d.Type, p.algorithm.Subtrees()*n)
		x.describe(&m.job, &p.algorithm, false, false)
		p.algorithm.FoldOwn(p, &m.job, m.rank)
	}
	m.run(&p.algorithm, x.Data, false)
}

// ShareStart counts in parts, and not in bytes.
func (p *parts) ShareStart(rank int) int { return p.Member.ShareStart(rank) }

func (p *parts) part(i int) []byte { return p.table[i].Bytes()[p.at:] }

func (p *parts) view(s schedule.Span, n int) []byte {
	switch s.Buffer() {
	case schedule.InSrc:
		return p.part(s.Of())[s.At:][:n]
	case schedule.InKept:
		return p.Src[s.At:][:n]
	}
	return p.runner.view(s, n)
}

func (p *parts) Copy(dst, src schedule.Span, n int) {
	move.Copy(p.Type, p.view(dst, n), p.view(src, n), tuning.Plain)
}

func (p *parts) Combine(dst, left, right schedule.Span, n int) {
	p.Guard.Check()
	p.Kernel.Apply(p.view(dst, n), p.view(left, n), p.view(right, n))
}
