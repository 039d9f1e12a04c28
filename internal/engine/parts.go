package engine

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// This file runs a reduction to which each rank brings any number of parts. The ranks take it that each has as
// many as in their last such call, or one if there was none, and the first rendezvous shows whether that is so.
// Short subtrees ride with it, and are then the whole call. If it is not so, a second rendezvous counts the parts.
// A long vector goes a stretch at a time, so that the subtrees of a rank's own parts stay in its L2.

// Parts returns the table in which the caller lists its n parts, and which it keeps alive.
func (m *Member) Parts(n int) []elem.Ref {
	return elem.Typed[elem.Ref](m.self.partTable.Get(plainBytes, n*elem.Size[elem.Ref]()))
}

// RunParts reduces all ranks' parts, each as long as Dst. It reports false, with
// nothing written, if there are none.
func (m *Member) RunParts(d Data, table []elem.Ref) (found bool) {
	if m.parts == nil {
		m.cutParts(func(rank int) int { return rank }, true)
	}
	p, flags := m.partsProgram(&d), meet.Flags(0)
	if len(table) != m.parts.Own.Len() {
		p, flags = nil, meet.Unchecked
	}
	m.Writes(elem.RefOf(d.Dst))
	if first := m.Begin(flags); p != nil {
		m.packParts(p, &d, table, first.Reserve(p.payloadBytes))
	}
	m.Finish()
	switch changed := m.Flags&meet.Unchecked != 0; {
	case changed && !m.countParts(len(table)):
		return false
	case !changed && p != nil:
		for _, rank := range m.peers {
			m.bases.payloads[rank] = m.First(int(rank)).PayloadAddr()
		}
		m.bases.dst = elem.RefOf(d.Dst).Addr
		m.execute(p.second, d.Kernel)
	case m.onePartEach:
		d.Src = table[0].Bytes()
		m.Run(schedule.ReduceOnLine, d)
	default:
		m.runStretches(d, table)
	}
	m.Release()
	return true
}

// partsProgram returns the program of a call whose subtrees ride with its first rendezvous, or nil.
func (m *Member) partsProgram(d *Data) *Program {
	key := reuse.Key{A: m.Signature.Code, B: uint64(len(d.Dst)), D: 2 * m.cuts} // no key of KeyOf has such a D
	if p := m.programs.Get(key); p != nil {
		return p
	}
	if d.describe(&m.job, m.parts, false, false); m.job.Form != tuning.Staged || d.Bytes == 0 {
		return nil
	}
	return m.recordEager(m.parts, d, key)
}

func (m *Member) packParts(p *Program, d *Data, table []elem.Ref, payload []byte) {
	if m.parts.Few() {
		for i, part := range table {
			m.bases.kepts[i] = part.Addr
		}
	} else {
		m.runner.Data = *d
		m.runner.foldOwn(table, 0, d.Bytes)
		m.bases.src = elem.RefOf(m.runner.Src).Addr
	}
	m.bases.payloads[m.rank] = elem.RefOf(payload).Addr
	m.execute(p.first, d.Kernel)
}

// countParts learns who has which parts, and reports whether there are any.
func (m *Member) countParts(own int) bool {
	oneEach := m.Same(uint64(own)) && own == 1
	m.Count(uint64(own), true)
	m.Sync()
	m.Forget()
	m.parts = nil
	if m.Total() > 0 {
		m.cutParts(m.ShareStart, oneEach)
	}
	return m.parts != nil
}

func (m *Member) cutParts(start func(rank int) int, oneEach bool) {
	m.parts, m.onePartEach = schedule.NewParts(m.job.Plan, m.rank, start), oneEach
	m.cuts++
}

func (m *Member) runStretches(d Data, table []elem.Ref) {
	x, whole, record := &m.runner, d.Dst, max(1, d.Type.Size*d.Kernel.Width)
	stretch := max(1, m.job.Tuning.Partial/record) * record
	for at := 0; at < len(whole); at += stretch {
		d.Bytes = min(stretch, len(whole)-at)
		d.Dst = whole[at:][:d.Bytes]
		x.Data = d
		x.foldOwn(table, at, d.Bytes)
		m.run(m.parts, x.Data, false)
	}
}

// foldOwn makes Src the maximal subtrees of the rank's parts, for the n bytes of each from the byte at.
func (x *runner) foldOwn(table []elem.Ref, at, n int) {
	if len(table) == 1 {
		x.Src = table[0].Bytes()[at:][:n]
		return
	}
	own, tile := x.parts.Own, n
	if n > x.job.Tuning.Tile {
		record := x.Type.Size * x.Kernel.Width
		tile = max(1, x.job.Tuning.Tile/record) * record
	}
	x.Src = x.self.subtrees.Get(x.Type, len(x.parts.Subtrees)*n)
	x.ReserveTiles(bits.Len(uint(own.Len())) * tile)
	for lo := 0; lo < n; lo += tile {
		for i, subtree := range x.parts.Subtrees {
			out := x.Src[i*n:][lo:min(n, lo+tile)]
			move.Copy(x.Type, out, x.fold(table[subtree.Lo-own.Lo:subtree.Hi-own.Lo], at+lo, out, x.tiles), tuning.Plain)
		}
	}
}

// fold returns the value of a subtree's parts, from the byte at. That is in out, unless there is just one.
func (x *runner) fold(parts []elem.Ref, at int, out, tiles []byte) []byte {
	if len(parts) == 1 {
		return parts[0].Bytes()[at:][:len(out)]
	}
	mid := schedule.OneTree(nil).Split(schedule.Range{Hi: len(parts)})
	left := x.fold(parts[:mid], at, out, tiles)
	right := x.fold(parts[mid:], at, tiles[:len(out)], tiles[len(out):])
	x.Guard.Check()
	x.Kernel.Apply(out, left, right)
	return out
}
