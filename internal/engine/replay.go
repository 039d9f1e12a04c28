package engine

import (
	"runtime"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
)

// Repeat does the current call, a blocking one, by its program. The program knows the
// lengths of the buffers, so Repeat is given only where they start.
func (m *Member) Repeat(p *Program, k *kernel.Kernel, dst, src *byte) {
	m.bases.src, m.bases.dst = addrOf(src), addrOf(dst)
	if p.lent {
		m.repeatLent(p, k, dst, src)
		return
	}
	m.Writes(p.refOfDst(dst))
	m.Begin(0)
	m.execute(p.first, k)
	// Staged data holds no pointers, so until here the addresses were enough.
	runtime.KeepAlive(dst)
	runtime.KeepAlive(src)
}

func addrOf(first *byte) uintptr { return elem.RefOf(elem.BytesAt(first, 0)).Addr }

func (p *Program) refOfDst(dst *byte) elem.Ref {
	return elem.Ref{Addr: addrOf(dst), Len: uintptr(p.dstBytes)}
}

func (m *Member) repeatLent(p *Program, k *kernel.Kernel, dst, src *byte) {
	m.runner.Dst, m.runner.Src = elem.BytesAt(dst, p.dstBytes), elem.BytesAt(src, p.srcBytes)
	var kept []byte
	if p.keptBytes > 0 {
		kept = m.self.kept.Get(plainBytes, p.keptBytes)
	}
	m.lend(kept) // step: drain.replay-lend
	m.bases.kepts[uint(m.rank)%schedule.MostChildren] = elem.RefOf(kept).Addr
	for _, rank := range m.peers {
		m.bases.find(rank, m.First(int(rank)))
	}
	m.execute(p.first, k)
	if p.twoPhases {
		m.Sync()
		m.execute(p.second, k)
	}
	m.reclaim() // step: drain.replay-reclaim
	if p.peersFillDst {
		m.ownAround(m.runner.Dst, p.written)
	}
	m.runner.Dst, m.runner.Src = nil, nil
}

// find notes where the buffers are that a peer's slot lends.
func (b *bases) find(rank uint, slot *meet.Slot) {
	rank %= schedule.MostChildren
	b.srcs[rank], b.dsts[rank], b.kepts[rank] = elem.RefOf(slot.Src()).Addr, elem.RefOf(slot.Dst()).Addr, elem.RefOf(slot.Kept(0)).Addr
}

// repeatTask does one of the rank's own tasks, in a started call that has a program.
func (m *Member) repeatTask(c *startedCall, phase int) {
	m.bases.src, m.bases.dst = c.declared.Src.Addr, c.declared.Dst.Addr
	for _, rank := range m.peers {
		m.bases.find(rank, m.board.notice(int(rank), c.number).slot)
	}
	task := c.program.first
	if phase > 0 {
		task = c.program.second
	}
	m.execute(task, c.runner.Kernel)
}

// execute runs a chain of instructions.
func (m *Member) execute(in *instruction, k *kernel.Kernel) {
	for ; in != nil; in = in.next {
		if in.action <= swap { //nolint:gocritic // a switch would search, where this tries the commonest first
			step := in.steps[m.Seq&1]
			if in.action == sendAndSwap {
				var room []byte
				if in.passes {
					room = m.Pass(step, in.n)
				} else if room = step.Restage(in.n); room == nil {
					room = step.Reserve(in.n)
				}
				*in.dst.base = elem.RefOf(room).Addr
				copy(room, in.left.bytes(len(room)))
			}
			step.Expect(in.expected)
			*in.received = m.Swap(step).PayloadAddr()
		} else if in.action == copyPlainly {
			copy(in.dst.bytes(in.n), in.left.bytes(in.n)) // which leaves a buffer in place alone
		} else if in.action == combineDirectly {
			m.Guard.Check()
			in.loop(in.dst.first(), in.left.first(), in.right.first(), in.n)
		} else if in.action == combineInGo {
			m.Guard.Check()
			k.Plain(in.dst.bytes(in.n), in.left.bytes(in.n), in.right.bytes(in.n))
		} else {
			m.executeOther(in, k)
		}
	}
}

// executeOther runs one of the rarer instructions. A program's data holds no pointers.
func (m *Member) executeOther(in *instruction, k *kernel.Kernel) {
	switch in.action {
	case combine:
		m.Guard.Check()
		k.Apply(in.dst.bytes(in.n), in.left.bytes(in.n), in.right.bytes(in.n))
	case copyTuned:
		move.Copy(plainBytes, in.dst.bytes(in.n), in.left.bytes(in.n), in.way)
	case reserve:
		if step := in.steps[m.Seq&1]; in.passes {
			*in.dst.base = elem.RefOf(m.Pass(step, in.n)).Addr
		} else {
			*in.dst.base = elem.RefOf(step.Reserve(in.n)).Addr
		}
	case reserveTiles:
		m.bases.tiles = elem.RefOf(m.self.tiles.Get(plainBytes, in.n)).Addr
	case findPayload:
		m.bases.payload = m.First(in.n).PayloadAddr()
	case swapWide:
		m.Finish()
	case hop:
		m.Hop(in.n)
		for source, slot := range m.Heard(in.n) {
			m.bases.heard[in.n][source] = slot.PayloadAddr()
		}
	case takeOwnership:
		move.TakeOwnership(in.left.bytes(in.n))
	}
}

var plainBytes = elem.TypeOf[byte]()
