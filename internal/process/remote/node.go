// Package remote does the part of a call that goes between processes. It runs the forms of package
// cross, and carries messages, over a [wire.Carrier].
//
// # Who does the work
//
// The package has no thread of its own. A rank that waits for another process polls the carrier, and
// does whatever the frames allow. While no rank does, the process's agent polls in their place.
//
// The carrier never holds a user's memory, and every frame is taken in whether or not it is
// expected. So every send completes, and a failed run has nothing to withdraw: its late frames are
// known by their run's number, and dropped.
//
// A node outlasts its teams, and numbers their runs in one sequence. So no frame of one team reaches the next.
//
// # Locks
//
// They are taken in this order: a group's, the node's, a mailbox's, the team's.
package remote

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// A Node is one process's end of a job's frames.
type Node struct {
	// Team is nil unless one is open. It changes only between runs.
	Team *comm.Team
	// Bell has the agent look at the node. It has room for one ring.
	Bell chan struct{}

	// Moving is what [wire.Carrier.Moving] said at the last poll.
	Moving atomic.Bool
	// Offers counts the messages that have been offered to other processes, and whose sends have yet to complete.
	Offers atomic.Int32
	// Unreported says that the process has yet to send the coordinator its outcome of the run. The agent clears it.
	Unreported atomic.Bool
	// halted says that the run has failed or ended, so that no user's memory may be touched any more.
	halted atomic.Bool
	_      elem.Pad
	// wanted counts those that hold mu or wait for it. A poll gives way to them.
	wanted atomic.Int32
	// polled says that a rank has polled since the agent last asked.
	polled atomic.Bool

	mu          sync.Mutex // guards the rest
	carrier     wire.Carrier
	pool        wire.Pool
	broken      error // why the carrier is left alone
	version     uint32
	run         uint64         // it changes only while no rank runs, so ranks may read it without the lock
	head        wire.Head      // of the frame being sent
	frame       wire.Frame     // being taken in
	early       []wire.Frame   // of later runs
	controls    []wire.Frame   // for the agent
	partial     map[int][]byte // by sender, the start of a control message whose end has yet to come
	queues      map[queueKey]stepQueue
	handover    handover
	spareFrames []wire.Frame // the room of the last queue that was emptied
	runnable    []*Group     // what the current poll has made runnable
	traffic     Traffic
	awaited     int // how many sends have a done callback that has not been called; each callback subtracts 1
	messages
}

// Traffic counts the frames of all runs so far, but for control messages.
type Traffic struct{ Sent, Received uint64 }

// NewNode opens a carrier, and returns the number of this process and how many there are.
func NewNode(c wire.Carrier, version uint32) (n *Node, process, processes int, err error) {
	n = &Node{Bell: make(chan struct{}, 1), carrier: c, version: version, partial: map[int][]byte{}}
	process, processes, err = c.Open(&n.pool)
	return n, process, processes, err
}

func (n *Node) lock() {
	n.wanted.Add(1)
	n.mu.Lock()
}

func (n *Node) unlock() {
	n.mu.Unlock()
	n.wanted.Add(-1)
}

// Ring wakes the agent by Bell.
func (n *Node) Ring() {
	select {
	case n.Bell <- struct{}{}:
	default:
	}
}

// RanksPoll reports whether a rank has polled since the last call.
func (n *Node) RanksPoll() bool { return n.polled.Load() && n.polled.Swap(false) }

// InUse reports whether somebody is at the node now. It takes no lock.
func (n *Node) InUse() bool { return n.wanted.Load() > 0 }

// Begin opens the next run, before any rank starts on it, and returns its number.
// A run with no ranks drops the frames that other processes' ranks send in it.
func (n *Node) Begin(hasRanks bool) uint64 {
	n.lock()
	defer n.unlock()
	n.run++
	n.Unreported.Store(true)
	n.controls = slices.DeleteFunc(n.controls, func(f wire.Frame) bool { return f.Version == n.version }) // they are of earlier runs
	n.halted.Store(!hasRanks)
	early := n.early
	n.early, n.queues, n.messages = nil, map[queueKey]stepQueue{}, newMessages()
	for i := range early {
		n.takeIn(&early[i])
	}
	return n.run
}

// Halt says that the run has failed. It takes no lock.
func (n *Node) Halt() { n.halted.Store(true) }

// Drain follows Halt, and returns once no message is being copied.
func (n *Node) Drain() { // steps: guard
	n.lock()
	defer n.unlock()
}

// End lets go of all that the run has left.
func (n *Node) End() {
	n.lock()
	defer n.unlock()
	n.Halt()
	n.Unreported.Store(false)
	n.Offers.Store(0)
	for _, q := range n.queues {
		for _, f := range q.frames {
			n.pool.Release(f.Body, f.Buffer)
		}
	}
	if h := &n.handover; h.full {
		n.pool.Release(h.frame.Body, h.frame.Buffer)
	}
	n.queues, n.handover, n.messages = nil, handover{}, messages{}
	n.pool.Empty()
}

// send sends a frame with n.head. The caller holds mu.
func (n *Node) send(to int, body block, done func()) {
	n.head.Version, n.head.Run = n.version, n.run
	switch {
	case n.broken != nil:
	case body.buffer != nil:
		n.record(body.buffer.Send(to, &n.head, done))
	default:
		n.record(n.carrier.Send(to, &n.head, body.bytes, done))
	}
	if n.head.Kind != wire.Control { // only now, since to copy a user's body may fault
		n.traffic.Sent++
	}
	if done != nil {
		n.awaited++
	}
}

// Broken returns why nothing more can be sent or received, or nil.
func (n *Node) Broken() error {
	n.lock()
	defer n.unlock()
	return n.broken
}

// Break leaves the carrier alone from now on.
func (n *Node) Break(reason error) {
	n.lock()
	defer n.unlock()
	n.record(reason)
}

// record stores the carrier's failure, after which it is left alone. The caller holds mu.
func (n *Node) record(err error) {
	if err != nil && n.broken == nil {
		n.broken = err
		n.Ring()
	}
}

// poll takes in a frame, and reports whether there was one. It also appends the groups that
// may now go on. The caller holds mu, which poll releases.
func (n *Node) poll(runnable []*Group) (_ []*Group, found bool) {
	defer n.unlock()
	if n.broken == nil {
		var err error
		found, err = n.carrier.Poll(&n.frame)
		n.record(err)
	}
	if found {
		if n.frame.Kind != wire.Control || n.frame.Version != n.version || n.joinControl(&n.frame) {
			n.takeIn(&n.frame)
		}
		n.frame.Body, n.frame.Buffer = nil, nil
	}
	sent := n.sendPieces()
	if moving := n.broken == nil && n.carrier.Moving(); moving != n.Moving.Load() {
		n.Moving.Store(moving)
	}
	runnable = append(runnable, n.runnable...)
	clear(n.runnable)
	n.runnable = n.runnable[:0]
	return runnable, found || sent
}

// takeIn acts on a frame, keeps it for its run, or drops it. The caller holds mu.
func (n *Node) takeIn(f *wire.Frame) {
	ofAnyRun := f.Kind == wire.Ping || f.Kind == wire.Pong || f.Kind == wire.Quit
	switch {
	case f.Version != n.version || f.Kind == wire.Control && f.Run == n.run:
		n.controls = append(n.controls, *f)
		n.Ring()
		return
	case f.Run > n.run && !ofAnyRun:
		n.pool.Detach(f)
		n.early = append(n.early, *f)
		return
	case f.Kind == wire.Control:
		return
	}
	n.traffic.Received++
	switch {
	case f.Kind == wire.Ping: // whoever polls answers, so that a process whose ranks keep its agent from a CPU does not seem lost
		n.head = wire.Head{Kind: wire.Pong}
		if n.Unreported.Load() {
			n.head.Count = 1
		}
		n.send(f.From, block{}, nil)
	case f.Kind == wire.Pong:
		n.controls = append(n.controls, *f)
	case f.Kind == wire.Quit:
		n.record(fmt.Errorf("%w: %s", wire.ErrMPI, f.Body))
		n.pool.Release(f.Body, f.Buffer)
	case f.Run < n.run || n.halted.Load():
		n.pool.Release(f.Body, f.Buffer)
	case f.Kind == wire.Step:
		n.queueStep(f)
	default:
		n.takeMail(f)
	}
}

// SendControl sends another agent a frame of kind Control, Ping or Quit.
func (n *Node) SendControl(to int, kind wire.Kind, body []byte) {
	n.lock()
	defer n.unlock()
	for ; len(body) > wire.Longest && kind == wire.Control; body = body[wire.Longest:] {
		n.head = wire.Head{Kind: kind, Count: 1}
		n.send(to, block{bytes: body[:wire.Longest]}, nil)
	}
	n.head = wire.Head{Kind: kind}
	n.send(to, block{bytes: body[:min(len(body), wire.Longest)]}, nil)
}

// joinControl reports whether a frame ends a control message, and if so gives it all of that. The caller holds mu.
func (n *Node) joinControl(f *wire.Frame) (whole bool) {
	n.pool.Detach(f)
	if start, begun := n.partial[f.From]; begun {
		f.Body = append(start, f.Body...) //nolint:gocritic // start is not used again
		delete(n.partial, f.From)
	}
	if f.Count != 0 {
		n.partial[f.From] = f.Body
	}
	return f.Count == 0
}

// TakeControls returns the control messages and the pongs that have come, and the result of [Node.Broken].
func (n *Node) TakeControls() ([]wire.Frame, error) {
	n.lock()
	defer n.unlock()
	controls := n.controls
	n.controls = nil
	return controls, n.broken
}

// A State is the node at one moment.
type State struct {
	Traffic
	// Still says that nothing will be sent, nor any call go on, until a frame comes or a rank acts.
	// Sends that nothing waits for do not count, or the control messages that ask about this would change it.
	Still bool
	// Flushed says that the node is Still, and that the carrier is done with every send.
	Flushed bool
	// Balance is the run's messages that the process has sent to others, less those of theirs that it has matched.
	Balance int
}

// Look calls f with the node's state, which does not change meanwhile.
func (n *Node) Look(f func(State)) {
	n.lock()
	defer n.unlock()
	broken, still := n.broken != nil, n.awaited == 0 && len(n.ready) == 0
	f(State{Traffic: n.traffic, Still: broken || still, Flushed: broken || still && n.carrier.Flushed(), Balance: n.balance})
}
