package remote

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/process/cross"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/topo"
)

// An execution is how far a group has got with its first call. The group's lock guards it.
// While tasks are being done, only claimed and spoilt change.
type execution struct {
	job     cross.Job
	program *program // or nil before the call has begun
	step    int
	claimed int // tasks of that step
	// spoilt says that the call can never go on, since the run is failing.
	spoilt bool
	// tally sums the seals of the ranks that the rendezvous has reached.
	tally      uint64
	rendezvous bool
	memory
	// unsent counts the frames whose bodies the carrier holds, and sent is its way to say that one is free.
	unsent atomic.Int64
	sent   func()
}

// advance does all that can be done now.
func (g *Group) advance(w *Worker) {
	for g.stirred.Load() {
		s, items := g.claim(w)
		if s == nil {
			return
		}
		g.perform(w, s, items)
	}
}

// claim takes steps until it must wait, or has a task for the worker.
func (g *Group) claim(w *Worker) (*step, schedule.Range) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stirred.Store(false) // first, so that whatever it misses stirs the group again
	x := &g.now
	for !x.spoilt && !g.node.halted.Load() && len(g.calls) > 0 && g.calls[0].arrived == len(g.members) {
		var done bool
		switch {
		case x.program == nil:
			g.begin()
			continue
		case x.step == len(x.program.steps):
			if x.unsent.Load() > 0 {
				return nil, schedule.Range{}
			}
			g.endStretch()
			continue
		}
		switch s := &x.program.steps[x.step]; s.action {
		case send:
			g.sendStep(s)
			done = true
		case receive:
			// Over TCP a send goes on only while its sender polls, which the work after this would stop.
			done = x.unsent.Load() == 0 && g.receiveStep(s)
		case met:
			done = g.endRendezvous()
		case share:
			switch {
			case s.bytes <= briefBytes && !g.callsUsersOperator():
				g.doAtOnce(w, s)
				done = true
			case x.claimed < s.tasks:
				return g.claimTask(w, s)
			default:
				done = g.working == 0
			}
		}
		if !done {
			break
		}
		x.step, x.claimed = x.step+1, 0
	}
	return nil, schedule.Range{}
}

// begin gathers the members' entries into one job.
func (g *Group) begin() {
	x, entries := &g.now, g.calls[0].entries
	first := &entries[0]
	x.job = cross.Job{Spread: g.Spread, Bytes: first.Bytes, Record: first.Type.Size, Root: first.Root, Counts: first.Counts}
	if first.Kernel != nil {
		x.job.Record *= first.Kernel.Width
	}
	x.typ, x.tally, x.rendezvous = first.Type, 0, true
	for i := range entries {
		x.add(&entries[i], g.Own[i])
	}
	g.beginStretch(0)
}

func (x *execution) add(e *entry, rank int) {
	p := &x.job
	switch e.Form {
	case cross.Transfers:
		for peer, data := range e.Sends {
			if len(data) > 0 {
				p.Sends, x.srcs = append(p.Sends, cross.Transfer{From: rank, To: peer, Bytes: len(data)}), append(x.srcs, data)
			}
		}
		for peer, room := range e.Receives {
			if len(room) > 0 {
				p.Receives, x.dsts = append(p.Receives, cross.Transfer{From: peer, To: rank, Bytes: len(room)}), append(x.dsts, room)
			}
		}
	case cross.Parts:
		x.srcs, x.dsts = append(x.srcs, e.Parts...), append(x.dsts, e.Dst)
	default:
		x.srcs, x.dsts = append(x.srcs, e.Src), append(x.dsts, e.Dst)
	}
	if e.Faces != nil {
		p.Faces, x.tally = append(p.Faces, e.Faces), x.tally+e.Faces.Seal
	}
}

func (g *Group) beginStretch(stretch int) {
	x, n := &g.now, g.node
	x.program, x.step = g.programFor(g.calls[0].entries[0].Form, &x.job, stretch), 0
	if x.program.scratch <= len(g.shortScratch) {
		x.scratch = g.shortScratch
		return
	}
	n.lock()
	defer n.unlock()
	x.scratch = n.pool.Get(x.program.scratch)
}

func (g *Group) endStretch() {
	x := &g.now
	if x.program.scratch > len(g.shortScratch) {
		x.heard = append(x.heard, x.scratch)
	}
	g.node.lock()
	for _, body := range x.heard {
		g.node.pool.Put(body)
	}
	g.node.unlock()
	clear(x.heard)
	x.heard, x.scratch = x.heard[:0], nil
	if x.program.more {
		g.beginStretch(x.program.stretch + 1)
		return
	}
	clear(x.srcs)
	clear(x.dsts)
	x.srcs, x.dsts, x.program, x.job = x.srcs[:0], x.dsts[:0], nil, cross.Job{}
	g.finish()
}

func (g *Group) sendStep(s *step) {
	x, n, e := &g.now, g.node, &g.calls[0].entries[0]
	body := x.whole(s.data)[s.data.At:][:s.bytes]
	var done func()
	if s.bytes > wire.Short {
		touch(body)
		x.unsent.Add(1)
		done = x.sent
	}
	n.lock()
	defer n.unlock()
	n.head = wire.Head{Kind: wire.Step, Context: g.context, Signature: e.Signature, Type: e.Fingerprint, Tally: x.tally}
	n.send(g.processes[s.peer], body, done)
}

// touch reads every page of b. If a user has unmapped them, the fault then fails the run. In
// the carrier's library it would end the process.
func touch(b []byte) {
	const smallestPage = 4 << 10
	sum := b[len(b)-1]
	for i := 0; i < len(b); i += smallestPage {
		sum += b[i]
	}
	runtime.KeepAlive(sum)
}

// noteSent is called by the carrier, under the node's lock.
func (g *Group) noteSent() {
	g.node.awaited--
	if g.now.unsent.Add(-1) == 0 {
		g.node.stir(g)
	}
}

// receiveStep reports whether the step's frame has come, and is as it should be.
func (g *Group) receiveStep(s *step) bool {
	x := &g.now
	f, found := g.node.takeStep(g, g.processes[s.peer])
	switch {
	case !found:
		return false
	case !g.agrees(&g.calls[0].entries[0], f.Signature, f.Type):
		x.spoilt = true
	case len(f.Body) != s.bytes:
		x.spoilt = true
		g.node.Team.Misfit("length")
	case x.rendezvous:
		x.tally += f.Tally
	}
	x.heard = append(x.heard, f.Body)
	return !x.spoilt
}

func (g *Group) endRendezvous() bool {
	x := &g.now
	x.rendezvous, x.spoilt = false, x.tally != 0
	if x.spoilt {
		g.node.Team.Misfit("faces of their halos")
	}
	return !x.spoilt
}

func (g *Group) callsUsersOperator() bool {
	k := g.calls[0].entries[0].Kernel
	return k != nil && k.Code == 0
}

// briefBytes is work that takes no longer than to leave the lock and take it again.
const briefBytes = 1 << 10

// doAtOnce does all of a step under the lock. That may fault.
func (g *Group) doAtOnce(w *Worker, s *step) {
	x := &g.now
	w.runner.memory, w.runner.kernel, x.spoilt = &x.memory, g.calls[0].entries[0].Kernel, true
	s.do(&w.runner, schedule.Range{Hi: s.items})
	w.runner.memory, x.spoilt = nil, false
}

// claimTask returns the next task of a step, unless the worker may not do it.
func (g *Group) claimTask(w *Worker, s *step) (*step, schedule.Range) {
	x, entries := &g.now, g.calls[0].entries
	k := entries[0].Kernel
	if g.callsUsersOperator() {
		i := slices.IndexFunc(w.busy, func(m *member) bool { return m.group == g })
		if i < 0 {
			g.stirred.Store(true)
			g.wake(len(g.members))
			return nil, schedule.Range{}
		}
		k = entries[w.busy[i].index].Kernel
	}
	lo, hi := topo.Block(s.items, s.tasks, x.claimed)
	x.claimed++
	g.working++
	w.runner.memory, w.runner.kernel = &x.memory, k
	if x.claimed < s.tasks {
		g.stirred.Store(true)
	}
	if x.claimed == 1 && s.tasks > 1 {
		g.wake(s.tasks)
	}
	return s, schedule.Range{Lo: lo, Hi: hi}
}

// perform does a task that has been claimed. That may panic, or end the goroutine.
func (g *Group) perform(w *Worker, s *step, items schedule.Range) {
	done := false
	defer func() {
		w.runner.memory, w.runner.kernel = nil, nil
		g.mu.Lock()
		defer g.mu.Unlock()
		g.now.spoilt = g.now.spoilt || !done
		g.working--
		if g.working == 0 {
			g.stirred.Store(true)
			g.idle.Broadcast() // step: wake-up
		}
	}()
	s.do(&w.runner, items)
	done = true
}
