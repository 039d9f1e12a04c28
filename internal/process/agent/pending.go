package agent

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file keeps track of the calls that ranks have started, and that go on only if the process polls:
// collectives, and messages that are not buffered. The rank may compute meanwhile, so the agent must.

// pendingCalls is one rank's.
type pendingCalls struct {
	self    *comm.Rank  // only the rank reads it
	offered atomic.Bool // it has started a message that is not buffered, and may be incomplete

	mu          sync.Mutex // guards the rest
	collectives []collective
}

// A collective is the last that a rank has started on a communicator. They finish in order.
type collective struct {
	backend comm.Backend
	ticket  uint64
}

func (c collective) finished() bool { return c.backend.Finished(c.ticket) }

// A backend tells the agent of the collectives that are started on it.
type backend struct {
	comm.Backend
	agent *Agent
	calls *pendingCalls
}

func (b *backend) Start(a schedule.Startable, d engine.Data, h *engine.Halo) (ticket uint64) {
	ticket = b.Backend.Start(a, d, h)
	if started := (collective{b.Backend, ticket}); !started.finished() {
		b.calls.add(started)
		b.agent.noteStart()
	}
	return ticket
}

func (p *pendingCalls) add(started collective) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.collectives = slices.DeleteFunc(p.collectives, func(c collective) bool { return c.backend == started.backend || c.finished() })
	p.collectives = append(p.collectives, started)
}

// noteMessage is told by a rank of a message of its own that is not buffered.
func (t *teamAgent) noteMessage(box *mail.Box) {
	calls := &t.crew.ranks[box.Rank-t.crew.first].calls
	switch calls.self.Call.Kind {
	case kind.Isend, kind.Issend, kind.Irecv, kind.IfillGhosts:
		calls.offered.Store(true)
		t.noteStart()
	default: // the rank goes on to wait for it
	}
}

// hasPending reports whether the rank has such a call.
func (r *localRank) hasPending() bool {
	p, node := &r.calls, r.worker.Node
	p.mu.Lock()
	defer p.mu.Unlock()
	p.collectives = slices.DeleteFunc(p.collectives, collective.finished)
	if p.offered.Swap(false) && (node.Offers.Load() > 0 || r.box.ExpectsFromAbroad(wire.Short)) {
		p.offered.Store(true)
		return true
	}
	return len(p.collectives) > 0
}

// forget drops the calls of a rank that has stopped. The run may yet wait long for other ranks.
func (p *pendingCalls) forget() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.collectives)
	p.collectives = p.collectives[:0]
	if p.offered.Load() {
		p.offered.Store(false)
	}
}
