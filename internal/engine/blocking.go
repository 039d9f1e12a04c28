package engine

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// This file runs the blocking calls, by [schedule.Run] or by a program that it has recorded.

// Data is what a call works on.
type Data struct {
	Type   *elem.Type
	Kernel *kernel.Kernel // or nil
	// Peers are told only where these are, so holding them here keeps them alive.
	Dst, Src []byte
	// Bytes and Root are the [schedule.Job]'s.
	Bytes, Root int
}

// describe makes j the job of a call on d, and chooses its variant.
func (d *Data) describe(j *schedule.Job, a schedule.Algorithm, unequal, started bool) {
	j.Bytes, j.Root, j.Record, j.Pointers, j.Unequal = d.Bytes, d.Root, d.Type.Size, d.Type.Pointers, unequal
	if d.Kernel != nil {
		j.Record *= d.Kernel.Width
	}
	j.Choose(a, started, d.Kernel != nil && elem.Same(d.Dst, d.Src))
}

// Run does a blocking collective. A signature and the lengths of Dst and Src
// must always go with the same algorithm, type, Bytes and Root.
func (m *Member) Run(a schedule.Algorithm, d Data) {
	p := m.programs.Get(m.keyOf(&d))
	if p == nil {
		d.describe(&m.job, a, false, false)
		p = m.record(a, &d)
	}
	if p != nil && p.replayable {
		m.Repeat(p, d.Kernel, elem.First(d.Dst), elem.First(d.Src))
	} else {
		m.run(a, d, false)
	}
}

// RunShares is Run for a vector of d.Bytes, of which the rank's share is own. Unless the
// shares add up, it panics before anything is written. It returns where that share starts. The last
// argument is the start that the caller claims, or negative. Only the backend between processes uses it.
func (m *Member) RunShares(a schedule.Algorithm, d Data, own, _ int) (start int) {
	reachesNote := meet.ShownInline < d.Bytes && d.Bytes <= meet.Inline
	m.Count(uint64(own), m.job.Flat() && m.job.Aligned && !reachesNote) // a payload is then one vector, and nothing is kept
	m.run(a, d, true)
	return m.ShareStart(m.rank)
}

// GatherToLeader gives all the ranks' src to the dst of the first rank of each process. It records no program, so
// it may be one step of any call.
func (m *Member) GatherToLeader(dst, src []byte) {
	m.run(schedule.Gather, Data{Type: plainBytes, Dst: dst, Src: src, Bytes: len(src)}, false)
}

// Unequal is a word that is the Same as no other rank's.
const Unequal = uint64(math.MaxUint64)

// Same is a rendezvous. It reports whether all ranks passed one word.
func (m *Member) Same(word uint64) bool {
	if m.job.Size == 1 {
		m.Begin(0) // a lone rank waits for nobody, but a report must not say that it has yet to arrive
		return true
	}
	return m.Word(word, common) != Unequal
}

func common(a, b uint64) uint64 {
	if a != b {
		return Unequal
	}
	return a
}

// Drain returns, in a failed run, once nobody is at work for the member's calls. In one process the ranks' guards see to that.
func (*Member) Drain() {}

// run does a call with no program.
func (m *Member) run(a schedule.Algorithm, d Data, unequal bool) {
	x, j := &m.runner, &m.job
	x.Data = d
	x.describe(j, a, unequal, false)
	schedule.Run(x, a, j, &m.Seat)
	if j.Form == tuning.Lent {
		x.ownDst(j)
	}
	m.Release()
}

func (x *runner) BeginStaged() {
	x.Writes(elem.RefOf(x.Dst))
	x.Begin(0)
}

func (x *runner) LendAll(j *schedule.Job) {
	x.kept = x.self.kept.Get(x.Type, j.Kept)
	x.follow(j)
	x.lend(x.kept)
	if j.Unequal {
		x.needShares()
	}
}

func (x *runner) Reclaim() { x.reclaim() }    // steps: guard
func (x *runner) Leave()   { x.Guard.Exit() } // steps: guard

func (m *Member) needShares() { // steps: check
	if total, size := m.Total(), m.runner.Type.Size; total != uint64(m.job.Bytes) {
		panic(UnequalShares(total/uint64(size), m.job.Bytes/size))
	}
}

// UnequalShares describes shares that do not add up to their vector, in elements.
func UnequalShares(total uint64, n int) Disagreement {
	return Disagreement(fmt.Sprintf("shares, which add up to %d elements and not %d", total, n))
}

// lend opens the lent form: it lets the peers into the rank's buffers, by a rendezvous.
func (m *Member) lend(kept []byte) {
	x := &m.runner
	m.Guard.Enter() // step: drain.lend
	m.Lend(x.Dst, x.Src, kept)
	m.Sync()
}

// reclaim closes a lent form by a second rendezvous.
func (m *Member) reclaim() {
	m.Forget()
	m.Sync()
	m.Guard.Exit() // step: drain.reclaim
}

// Release lets go of the buffers of a blocking call, which no peer is in any more.
func (m *Member) Release() {
	x := &m.runner
	x.Kernel, x.Dst, x.Src, x.kept, x.tiles, x.streams, x.sparesSrc = nil, nil, nil, nil, nil, false, false
	if m.exchange != nil {
		m.exchange.room = nil
	}
	m.Forget()
	m.self.tiles.Release()
	m.self.kept.Release()
	m.self.subtrees.Release()
}
