package comm

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/ghost"
	"github.com/lockstep/lockstep/internal/schedule"
)

// A startedCall is a collective, or a call on ghosts, that a rank has started, until the user has seen
// it complete. The rank then reuses it.
type startedCall struct {
	// The fast paths record only the Comm and N in Call, and the rest as code, which is otherwise 0.
	Call
	code   uint64
	number uint64 // among those started on its communicator
	ticket uint64 // by which the backend knows it
	start  uint64 // the Request's, or 0 once it is settled
	index  int    // in the rank's list
	// polled is the start of its last use that ended in Done, and so may still be waited for.
	polled uint64
	polls  uint // calls of Done that have returned false

	site siteNumber // where it was started

	exchange *ghost.Exchange // of a call on ghosts, which has no number and no ticket
}

// idleStartedCalls is the most spare startedCalls that a rank holds on to. The collector may take the rest of a burst.
const idleStartedCalls = 64

// noTicket is the ticket of a call which has failed to start, and never finishes.
const noTicket = math.MaxUint64

// Start starts the rank's call by an algorithm, and finishes the starting. h is nil but for a halo.
func (r *Rank) Start(a schedule.Startable, d engine.Data, h *engine.Halo) Request {
	c := r.Call.comm
	r.needSpareRecord()
	s := r.record()
	s.number, s.ticket = c.engine.Started, noTicket
	s.ticket = c.backend.Start(a, d, h)
	return Finished(r, Request{owner: r, started: s, start: s.start})
}

// record makes the rank's call a pending one, in a spare record.
func (r *Rank) record() *startedCall {
	s := r.started[r.unsettled]
	s.Call, s.code, s.start = r.Call, 0, r.box.Start()
	r.unsettled++
	return s
}

// recordStart ends a fast path that has started a call, and had a spare record.
func (c *Comm) recordStart() Request {
	r := c.self
	s := r.started[r.unsettled]
	s.comm, s.code, s.N = c, c.engine.Signature.Code, int(c.engine.Signature.Len)
	s.number, s.ticket, s.start = c.engine.Started-1, c.engine.Started-1, r.box.Start()
	r.unsettled++
	r.end()
	return Request{owner: r, started: s, start: s.start}
}

func (r *Rank) needSpareRecord() {
	if r.unsettled == len(r.started) {
		r.addStarted()
	}
}

func (r *Rank) addStarted() {
	if r.unsettled == engine.MostPending {
		Reject("the rank already has %d collectives pending, which is the most", r.unsettled)
	}
	s := r.spareStarted.Get()
	if s == nil {
		s = new(startedCall)
	}
	s.index, r.started = r.unsettled, append(r.started, s)
}

// conclude ends a call that is complete. An exchange of ghosts writes its result only now, so that a profile does not count that as waiting.
func (r *Rank) conclude(s *startedCall) {
	if s.exchange != nil {
		s.exchange.End()
		s.exchange = nil
	}
	r.settle(s)
}

// settle records that the user has seen s complete.
func (r *Rank) settle(s *startedCall) {
	r.unsettled--
	if last := r.started[r.unsettled]; last != s {
		r.started[s.index], r.started[r.unsettled] = last, s
		last.index, s.index = s.index, r.unsettled
	}
	s.start = 0
	s.comm, s.Op = nil, nil // so that they can be collected
}

// trimStarted lets go of the spare records that a burst has left.
func (r *Rank) trimStarted() {
	if keep := r.unsettled + idleStartedCalls; keep < len(r.started) {
		for _, s := range r.started[keep:] {
			r.spareStarted.Put(s)
		}
		r.started = slices.Delete(r.started, keep, len(r.started))
	}
}

func (s *startedCall) describe(peer func(int) string) string {
	if s.code != 0 {
		return new(s.comm.decode(s.code, s.N)).describe(peer)
	}
	return s.Call.describe(peer)
}

// advance does what can be done now towards s, and reports whether it is complete.
func (s *startedCall) advance(attending bool) bool {
	if s.exchange != nil {
		return s.exchange.Advance(attending)
	}
	s.comm.self.advancing = s.comm
	return s.comm.backend.Advance(s.ticket, attending)
}

// finished reports whether s is complete, and does no work.
func (s *startedCall) finished() bool {
	if s.exchange != nil {
		return s.exchange.Ready()
	}
	return s.comm.backend.Finished(s.ticket)
}

// checkOrder looks, now and then, for a peer that has made a blocking call in the place of a polled one.
func (s *startedCall) checkOrder() {
	const every = 1024 // polls, since looking takes the peers' lines from them
	s.polls++
	if s.polls%every == 0 && !s.comm.spans && s.exchange == nil {
		s.comm.engine.Examining = s.number
		s.comm.engine.CheckOrder()
	}
}

// pendingStarted returns the calls that the user has not seen complete.
func (r *Rank) pendingStarted() []*startedCall { return r.started[:r.unsettled] }

// forgetStarted drops what a run has left of the rank's started calls. No rank may be running.
func (r *Rank) forgetStarted() {
	for r.unsettled > 0 {
		s := r.started[r.unsettled-1]
		s.comm.engine.Abandon()
		s.exchange = nil
		r.settle(s)
	}
	if len(r.started) > idleStartedCalls {
		r.started = nil
	}
}
