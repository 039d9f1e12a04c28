package remote

import (
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/process/cross"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/topo"
)

// An execution is how far a group has got with its first call. The group's lock guards it.
// While tasks are being done, only claimed and failed change.
//
// Two segments may be under way. Once one has sent all that it has, the next does what needs no
// receive. So its first frames are copied and travel while the one before is being received and folded.
type execution struct {
	job cross.Job
	buffers
	now, next segment
	working   *segment // the one whose step is being taken
	claimed   int      // tasks of that step
	// failed says that the call can never go on, since the run is failing.
	failed bool
	// tally sums the halo.Faces.Seal of the ranks that the rendezvous has reached, or their doubts. It ends at 0 if all agree.
	tally      uint64
	rendezvous bool // it has not ended
	// unsent counts the frames that still need polls, and sent is the carrier's way to say that one is done.
	unsent atomic.Int64
	sent   func()
}

// mostUnsent is the most such frames with which another segment begins. It bounds the memory that the call's sends hold.
const mostUnsent = 3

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
	x := &g.call
	for !x.failed && !g.node.halted.Load() && len(g.calls) > 0 && g.calls[0].arrived == len(g.members) {
		if x.now.program == nil {
			g.begin()
		}
		if x.claimed == 0 {
			x.working = g.due()
		}
		if x.working.step == len(x.working.program.steps) {
			if !g.endSegment() {
				break
			}
			continue
		}
		done := true
		switch s := &x.working.program.steps[x.working.step]; s.action {
		case send:
			g.sendStep(s)
		case receive:
			done = g.receiveStep(s)
		case endRendezvous:
			g.endRendezvous()
		case share:
			switch {
			case s.bytes <= briefBytes && !g.callsUsersOperator():
				g.doAtOnce(w, s)
			case x.claimed < s.tasks:
				return g.claimTask(w, s)
			default:
				done = g.tasksInProgress == 0
			}
		}
		if !done {
			break
		}
		x.working.step, x.claimed = x.working.step+1, 0
	}
	return nil, schedule.Range{}
}

// due returns the segment whose step is next. Frames are sent in the order of their segments, and are received so.
func (g *Group) due() *segment {
	x := &g.call
	if p := x.now.program; !p.more || x.rendezvous || x.now.step < p.sendsEnd {
		return &x.now
	}
	if x.next.program == nil && x.unsent.Load() <= mostUnsent {
		g.beginSegment(&x.next, x.now.program.segment+1)
	}
	if x.next.program != nil && x.next.step < x.next.program.firstReceive {
		return &x.next
	}
	return &x.now
}

func (g *Group) endRendezvous() {
	x := &g.call
	x.rendezvous = false
	switch {
	case x.tally == 0:
	case g.calls[0].entries[0].Guessed: // every process has the same tally, and so stops here
		g.misguessed = true
		x.now.end(g.node)
		x.now.begin(g.node, &onlyThisStep)
	default:
		x.failed = true
		g.node.Team.Mismatch(unequalFaces)
	}
}

// onlyThisStep replaces the program of a call that is given up. Its one step stands for the one being taken, so the call ends with that.
var onlyThisStep = program{steps: make([]step, 1)}

const unequalFaces = "faces of their halos, or on their widths"

// begin gathers the members' entries into one job.
func (g *Group) begin() {
	x, entries := &g.call, g.calls[0].entries
	first := &entries[0]
	x.job = cross.Job{Spread: g.Spread, Bytes: first.Bytes, Record: first.Type.Size, Root: first.Root, Counts: first.Counts}
	if first.Kernel != nil {
		x.job.Record *= first.Kernel.Width
	}
	x.typ, x.tally, x.rendezvous = first.Type, 0, true
	for i := range entries {
		x.add(&entries[i], g.Own[i])
	}
	g.misguessed = false
	g.beginSegment(&x.now, 0)
}

func (x *execution) add(e *entry, rank int) {
	p := &x.job
	switch {
	case e.Form.ListsTransfers:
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
	case e.Form == cross.Parts:
		x.srcs, x.dsts = append(x.srcs, e.Parts...), append(x.dsts, e.Dst)
	default:
		x.srcs, x.dsts = append(x.srcs, e.Src), append(x.dsts, e.Dst)
	}
	if e.Doubts {
		x.tally++
	}
	if e.Faces != nil {
		p.Faces, x.tally = append(p.Faces, e.Faces), x.tally+e.Faces.Seal
	}
}

func (g *Group) beginSegment(s *segment, number int) {
	x := &g.call
	s.buffers = &x.buffers
	s.begin(g.node, g.programFor(g.calls[0].entries[0].Form, &x.job, number))
}

// endSegment reports whether it could. The next segment must have begun, and the last one waits for the
// call's sends, since over TCP a long one goes on only while its sender polls.
func (g *Group) endSegment() (ended bool) {
	x := &g.call
	more := x.now.program.more
	if more && x.next.program == nil || !more && x.unsent.Load() > 0 {
		return false
	}
	x.now.end(g.node)
	if more {
		x.now, x.next = x.next, x.now
		return true
	}
	clear(x.srcs)
	clear(x.dsts)
	x.srcs, x.dsts, x.job = x.srcs[:0], x.dsts[:0], cross.Job{}
	g.finish()
	return true
}

func (g *Group) sendStep(s *step) {
	x, n, e := &g.call, g.node, &g.calls[0].entries[0]
	var done func()
	if s.bytes > wire.Short {
		x.unsent.Add(1)
		done = x.sent
	}
	n.lock()
	defer n.unlock()
	n.head = wire.Head{Kind: wire.Step, Context: g.context, Signature: e.Signature, Type: e.Fingerprint, Tally: x.tally}
	x.failed = true // if the carrier's copy faults
	n.send(g.processes[s.peer], x.working.body(s), done)
	x.failed = false
}

// onSent is called by the carrier, under the node's lock.
func (g *Group) onSent() {
	g.node.awaited--
	if g.call.unsent.Add(-1) <= mostUnsent {
		g.node.markRunnable(g)
	}
}

// receiveStep reports whether the step's frame has come, and is as it should be.
func (g *Group) receiveStep(s *step) bool {
	x := &g.call
	var f wire.Frame
	switch {
	case !g.node.takeStep(g, g.processes[s.peer], &f):
		return false
	case !g.agrees(&g.calls[0].entries[0], f.Signature, f.Type):
		x.failed = true
	case len(f.Body) != s.bytes && x.job.Faces != nil:
		x.failed = true
		g.node.Team.Mismatch(unequalFaces)
	case len(f.Body) != s.bytes:
		x.failed = true
		g.node.Team.Mismatch("length")
	case s.tallied:
		x.tally += f.Tally
	}
	x.working.received = append(x.working.received, block{f.Body, f.Buffer})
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
	x := &g.call
	w.runner.segment, w.runner.kernel, x.failed = x.working, g.calls[0].entries[0].Kernel, true
	s.do(&w.runner, schedule.Range{Hi: s.items})
	w.runner.segment, x.failed = nil, false
}

// claimTask returns the next task of a step, unless the worker may not do it.
func (g *Group) claimTask(w *Worker, s *step) (*step, schedule.Range) {
	x, entries := &g.call, g.calls[0].entries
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
	w.runner.segment, w.runner.kernel = x.working, k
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
		w.runner.segment, w.runner.kernel = nil, nil
		g.mu.Lock()
		defer g.mu.Unlock()
		g.call.failed = g.call.failed || !done
		g.tasksInProgress--
		if g.tasksInProgress == 0 {
			g.runnable.Store(true)
			g.idle.Broadcast() // step: wake-up
		}
	}()
	s.do(&w.runner, items)
	done = true
}
