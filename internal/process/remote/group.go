package remote

import (
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/process/cross"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/internal/wait"
)

// This file is how the members of a communicator come together for its calls.
//
// Every call is started, and a blocking one then waited for. The calls go in order, each once
// all the process's members have started it. Its steps are then taken by whoever comes: a
// member, a rank that has polled, or the agent. Its copies and folds are cut into tasks, which
// are done outside the lock, so that all the members can help. Only a member does a task that
// calls a user's operator, and it calls its own operator.

// A Group is one process's side of a communicator that spans several.
type Group struct {
	// The fields of this block do not change.
	*cross.Spread
	node      *Node
	context   uint64
	processes []int // the team's number for each of the spread's
	members   []*member

	// runnable says that a step or a task may be ready. Whoever sets it then advances the group.
	runnable atomic.Bool
	finished atomic.Uint64 // calls

	mu              sync.Mutex // guards the rest
	idle            sync.Cond  // signalled when no task is being done
	tasksInProgress int
	calls           []*call   // the unfinished ones, in order
	spare           *call     // the last to finish, for reuse
	call            execution // of calls[0]
	programs        reuse.Cache[program]
	// misguessed says that the latest call has done nothing, since some rank doubted its Counts. Members read it once that has finished.
	misguessed bool
}

// NewGroup returns a group with no members yet.
func (n *Node) NewGroup(context uint64, spread *cross.Spread, processes []int) *Group {
	g := &Group{Spread: spread, node: n, context: context, processes: processes}
	g.idle.L = &g.mu
	g.call.sent = g.onSent
	return g
}

// A member is one rank's side of a Group, and its [comm.Backend]. Only that rank uses it.
type member struct {
	group     *Group
	index     int
	worker    *Worker
	comm      *comm.Comm
	waiter    *wait.Waiter
	varying   varying // the v form that is under way
	shares    []int   // those of the last ReduceScatter
	sharesRun uint64  // the run of that call; after a failed one, ranks may not remember alike
	started   uint64  // calls
	listed    bool    // in its worker's busy
}

// Add returns the backend of the next of the spread's own ranks.
func (g *Group) Add(worker *Worker, c *comm.Comm) comm.Backend {
	m := &member{group: g, index: len(g.members), worker: worker, comm: c, waiter: &c.Self().Waiter}
	g.members = append(g.members, m)
	return m
}

// An entry is what one member brings to a call. No element holds a pointer.
type entry struct {
	// Signature and Fingerprint are what ranks must agree on, in terms that every process shares.
	Signature   meet.Signature
	Fingerprint uint64

	Form *cross.Form
	engine.Data
	Counts []int // see cross.Job
	// Guessed says that Counts is a guess which all ranks share, and Doubts that it is wrong for this one.
	Guessed, Doubts bool

	Parts           [][]byte       // stand for Src in cross.Parts
	Sends, Receives map[int][]byte // by peer; stand for Src and Dst in a form that lists transfers
	Faces           *halo.Faces
}

// A call has an entry for each member.
type call struct {
	entries []entry
	arrived int
	first   int // the member that came first
}

// start starts one step of the rank's call, and returns its number. It panics with a
// [meet.Overlap] if its buffers overlap a neighbour's.
func (m *member) start(e *entry, nonblocking bool) (number uint64) {
	e.Signature, e.Fingerprint = m.comm.Declare(nonblocking)
	if !m.listed {
		m.listed, m.worker.busy = true, append(m.worker.busy, m)
	}
	number = m.started
	m.arrive(e)
	m.group.advance(m.worker)
	return number
}

func (m *member) arrive(e *entry) {
	g := m.group
	g.mu.Lock()
	defer g.mu.Unlock()
	c := g.callAt(m.started)
	if c.arrived == 0 {
		c.first = m.index
	} else if !g.agrees(e, c.entries[c.first].Signature, c.entries[c.first].Fingerprint) {
		m.started++
		return
	}
	for _, i := range [...]int{m.index - 1, m.index + 1} {
		if 0 <= i && i < len(c.entries) && (e.writesOver(&c.entries[i], g.Own[i]) || c.entries[i].writesOver(e, g.Own[m.index])) {
			panic(meet.Overlap{Peer: g.Own[i]})
		}
	}
	m.started++
	c.entries[m.index] = *e
	c.arrived++
	if c.arrived == len(g.members) && c == g.calls[0] {
		g.runnable.Store(true)
	}
}

// writesOver reports whether e's Dst overlaps the buffers of a rank's entry, but for a Gather's block that is in place.
func (e *entry) writesOver(other *entry, rank int) bool {
	inPlace := elem.RefOf(other.Src).IsBlockOf(elem.RefOf(e.Dst), rank) && e.Form == cross.Of[schedule.Gather]
	return elem.Overlap(e.Dst, other.Dst) || elem.Overlap(e.Dst, other.Src) && !inPlace
}

// agrees fails the run unless an entry has this signature.
func (g *Group) agrees(e *entry, signature meet.Signature, fingerprint uint64) bool {
	same := e.Signature == signature && e.Fingerprint == fingerprint
	if !same {
		g.node.Team.Disagree(e.Signature, signature, e.Fingerprint == fingerprint)
	}
	return same
}

func (g *Group) callAt(number uint64) *call {
	i := int(number - g.finished.Load())
	if i == len(g.calls) {
		if g.spare == nil {
			g.spare = &call{entries: make([]entry, len(g.members))}
		}
		g.calls, g.spare = append(g.calls, g.spare), nil
	}
	return g.calls[i]
}

// finish ends the first call.
func (g *Group) finish() {
	g.spare, g.calls[0] = g.calls[0], nil
	if len(g.calls) == 1 {
		g.calls = g.calls[:0] // which keeps its room
	} else {
		g.calls = g.calls[1:]
	}
	clear(g.spare.entries)
	g.spare.arrived = 0
	g.finished.Add(1)
	g.wake(len(g.members))
}

// wake wakes the first few members.
func (g *Group) wake(members int) {
	for _, m := range g.members[:min(members, len(g.members))] {
		m.waiter.Wake()
	}
}

// Finished reports whether a call has finished, and does no work.
func (m *member) Finished(number uint64) bool { return number < m.group.finished.Load() }

// idle reports whether all the calls of the member have finished.
func (m *member) idle() bool { return m.started <= m.group.finished.Load() }

// Drain follows [Node.Halt], and returns once nobody is in the member's buffers.
func (m *member) Drain() { // steps: guard
	g := m.group
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.tasksInProgress > 0 && !m.idle() {
		g.idle.Wait()
	}
}

// reset drops the calls that a failed run has left.
func (g *Group) reset() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.calls) == 0 {
		return
	}
	g.call.now.end(g.node)
	g.call.next.end(g.node)
	g.calls, g.call = nil, execution{sent: g.onSent}
	for _, m := range g.members {
		m.started = g.finished.Load()
	}
}
