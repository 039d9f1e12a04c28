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
// While tasks are being done, only claimed and failed change.
type execution struct {
	job     cross.Job
	program *program // or nil before the call has begun
	step    int
	claimed int // tasks of that step
	// failed says that the call can never go on, since the run is failing.
	failed bool
	// tally sums the halo.Faces.Seal of the ranks that the rendezvous has reached. It ends at 0 if their faces agree.
	tally      uint64
	rendezvous bool // it has not ended
	memory
	// unsent counts the frames whose bodies the carrier holds, and sent is the carrier's way to say that one is free.
	unsent atomic.Int64
	sent   func()
}

// advance does all that can be done now.
func (g *Group) advance(w *Worker) {
	for g.runnable.Load() {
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
	g.runnable.Store(false) // first, so that whatever it misses makes the group runnable again
	x := &g.now
	for !x.failed && !g.node.halted.Load() && len(g.calls) > 0 && g.calls[0].arrived == len(g.members) {
		var done bool
		switch {
		case x.program == nil:
			g.begin()
			continue
		case x.step == len(x.program.steps):
			if x.unsent.Load() > 0 {
				return nil, schedule.Range{}
			}
			g.endSegment()
			continue
		}
		switch s := &x.program.steps[x.step]; s.action {
		case send:
			g.sendStep(s)
			done = true
		case receive:
			// Over TCP a send goes on only while its sender polls, which the work after this would stop.
			done = x.unsent.Load() == 0 && g.receiveStep(s)
		case endRendezvous:
			x.rendezvous, x.failed, done = false, x.tally != 0, x.tally == 0
			if x.failed {
				g.node.Team.Mismatch("faces of their halos, or on their widths")
			}
		case share:
			switch {
			case s.bytes <= briefBytes && !g.callsUsersOperator():
				g.doAtOnce(w, s)
				done = true
			case x.claimed < s.tasks:
				return g.claimTask(w, s)
			default:
				done = g.tasksInProgress == 0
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
	g.beginSegment(0)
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

func (g *Group) beginSegment(segment int) {
	x, n := &g.now, g.node
	x.program, x.step = g.programFor(g.calls[0].entries[0].Form, &x.job, segment), 0
	if x.program.scratch <= len(g.shortScratch) {
		x.scratch = g.shortScratch
		return
	}
	n.lock()
	defer n.unlock()
	x.scratch = n.pool.Get(x.program.scratch)
}

func (g *Group) endSegment() {
	x := &g.now
	if x.program.scratch > len(g.shortScratch) {
		x.received = append(x.received, x.scratch)
	}
	g.node.lock()
	for _, body := range x.received {
		g.node.pool.Put(body)
	}
	g.node.unlock()
	clear(x.received)
	x.received, x.scratch = x.received[:0], nil
	if x.program.more {
		g.beginSegment(x.program.segment + 1)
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

// touch reads every page of b, so that one which a user has unmapped fails the run before the frame is sent.
// The carrier would send it with no body, and the receiver's complaint of its length might become the run's cause.
func touch(b []byte) {
	const smallestPage = 4 << 10
	sum := b[len(b)-1]
	for i := 0; i < len(b); i += smallestPage {
		sum += b[i]
	}
	runtime.KeepAlive(sum)
}

// onSent is called by the carrier, under the node's lock.
func (g *Group) onSent() {
	g.node.awaited--
	if g.now.unsent.Add(-1) == 0 {
		g.node.markRunnable(g)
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
		x.failed = true
	case len(f.Body) != s.bytes:
		x.failed = true
		g.node.Team.Mismatch("length")
	case x.rendezvous:
		x.tally += f.Tally
	}
	x.received = append(x.received, f.Body)
	return !x.failed
}

func (g *Group) callsUsersOperator() bool {
	k := g.calls[0].entries[0].Kernel
	return k != nil && k.Code == 0
}

// briefBytes is work that takes no longer than to leave the lock and take it again.
const briefBytes = 1 << 10

// doAtOnce does all of a step under the group's lock. It may fault.
func (g *Group) doAtOnce(w *Worker, s *step) {
	x := &g.now
	w.runner.memory, w.runner.kernel, x.failed = &x.memory, g.calls[0].entries[0].Kernel, true
	s.do(&w.runner, schedule.Range{Hi: s.items})
	w.runner.memory, x.failed = nil, false
}

// claimTask returns the next task of a step, unless the worker may not do it.
func (g *Group) claimTask(w *Worker, s *step) (*step, schedule.Range) {
	x, entries := &g.now, g.calls[0].entries
	k := entries[0].Kernel
	if g.callsUsersOperator() {
		i := slices.IndexFunc(w.busy, func(m *member) bool { return m.group == g })
		if i < 0 {
			g.runnable.Store(true)
			g.wake(len(g.members))
			return nil, schedule.Range{}
		}
		k = entries[w.busy[i].index].Kernel
	}
	lo, hi := topo.Block(s.items, s.tasks, x.claimed)
	x.claimed++
	g.tasksInProgress++
	w.runner.memory, w.runner.kernel = &x.memory, k
	if x.claimed < s.tasks {
		g.runnable.Store(true)
	}
	if x.claimed == 1 && s.tasks > 1 {
		g.wake(s.tasks)
	}
	return s, schedule.Range{Lo: lo, Hi: hi}
}

// perform does a task that has been claimed. The task may panic, or end the goroutine.
func (g *Group) perform(w *Worker, s *step, items schedule.Range) {
	done := false
	defer func() {
		w.runner.memory, w.runner.kernel = nil, nil
		g.mu.Lock()
		defer g.mu.Unlock()
		g.now.failed = g.now.failed || !done
		g.tasksInProgress--
		if g.tasksInProgress == 0 {
			g.runnable.Store(true)
			g.idle.Broadcast() // step: wake-up
		}
	}()
	s.do(&w.runner, items)
	done = true
}
