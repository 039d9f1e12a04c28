package ranks

import (
	"slices"

	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/schedule"
)

// A startedCall is a collective that a rank has started, until the user has seen
// it complete. The rank then reuses it.
type startedCall struct {
	// The short paths record only the Comm and n in call, and the rest as code, which is otherwise 0.
	call
	code     uint64
	number   uint64 // on its communicator
	crossing uint64 // its number in package remote, if the communicator spans processes
	start    uint64 // the Request's, or 0 once it is settled
	index    int    // in the rank's list
	// polled is the start of its last use that ended in Done, and so may still be waited for.
	polled uint64
	polls  uint // calls of Done that have returned false

	site siteNumber // where it was started
}

// idleStartedCalls is the most of them that a rank holds on to. The collector may take the rest of a burst.
const idleStartedCalls = 64

// Ibarrier starts a barrier, which is complete once every rank has started it. It
// orders every rank's writes before its start with every rank's reads after its
// completion. See [Request]. It is MPI_Ibarrier.
func (c *Comm) Ibarrier() Request {
	if c.startsWords() {
		return c.startWord(code(callIbarrier, noRoot), nil, nil, nil, 0, 0)
	}
	defer c.enter(callIbarrier, nil, 0, nil, noRoot).leave()
	s := c.self.newStarted()
	if c.spans() {
		c.startCrossing(s, barrierEntry())
	} else {
		c.engine.Start(schedule.Barrier, engine.Data{Type: elem.TypeOf[byte]()}, 0, schedule.Everyone, nil)
	}
	return c.self.requestOf(s)
}

// start hands the rank's call over to the engine, with the algorithm of its kind, and finishes it.
func (c *Comm) start(k *kernel.Kernel, dst, src []byte) Request {
	s := c.self.newStarted()
	if p := c.engine.Program(c.engine.Signature); p != nil {
		c.engine.Restart(p, k, elem.First(dst), elem.First(src))
	} else if c.spans() {
		c.startCrossing(s, c.entryOf(kindTable[s.kind].startable, k, dst, src))
	} else {
		c.engine.Start(kindTable[s.kind].startable, engine.Data{Type: s.typ, Kernel: k, Dst: dst, Src: src}, s.bytes(), s.jobRoot(), nil)
	}
	return c.self.requestOf(s)
}

// newStarted records the call that the rank is about to start.
func (r *rank) newStarted() *startedCall {
	if r.unsettled == len(r.started) {
		r.addStarted()
	}
	s, now := r.started[r.unsettled], &r.call
	s.kind, s.comm, s.typ, s.n, s.op, s.root = now.kind, now.comm, now.typ, now.n, now.op, now.root
	s.number, s.code, s.start = now.comm.engine.Started, 0, r.box.Start()
	r.unsettled++
	return s
}

// recordStart is newStarted for the short paths. It follows the start, and needs a spare record.
func (c *Comm) recordStart() *startedCall {
	r := c.self
	s := r.started[r.unsettled]
	s.comm, s.code, s.n = c, c.engine.Signature.Code, int(c.engine.Signature.Len)
	s.number, s.start = c.engine.Started-1, r.box.Start()
	r.unsettled++
	return s
}

func (r *rank) addStarted() {
	if r.unsettled == engine.MostPending {
		reject("the rank already has %d collectives pending, which is the most", r.unsettled)
	}
	s := r.spareStarted.Get()
	if s == nil {
		s = new(startedCall)
	}
	s.index, r.started = r.unsettled, append(r.started, s)
}

func (r *rank) requestOf(s *startedCall) Request {
	r.finish()
	return s.request()
}

func (s *startedCall) request() Request {
	return Request{owner: s.comm.self, started: s, start: s.start}
}

// settle records that the user has seen s complete.
func (r *rank) settle(s *startedCall) {
	r.unsettled--
	if last := r.started[r.unsettled]; last != s {
		r.started[s.index], r.started[r.unsettled] = last, s
		last.index, s.index = s.index, r.unsettled
	}
	s.start = 0
	s.comm, s.op = nil, nil // so that they can be collected
}

// trimStarted lets go of the spare records that a burst has left.
func (r *rank) trimStarted() {
	if keep := r.unsettled + idleStartedCalls; keep < len(r.started) {
		for _, s := range r.started[keep:] {
			r.spareStarted.Put(s)
		}
		r.started = slices.Delete(r.started, keep, len(r.started))
	}
}

func (s *startedCall) describe(peer func(int) string) string {
	if s.code != 0 {
		return new(s.comm.decode(s.code, s.n)).describe(peer)
	}
	return s.call.describe(peer)
}

// advance does what can be done now towards s, and reports whether it is complete.
func (s *startedCall) advance(attending bool) bool {
	s.comm.self.advancing = s.comm
	if s.comm.spans() { // the rank's progress does the work
		return s.finished()
	}
	return s.comm.engine.Advance(s.number, attending)
}

// finished reports whether s is complete, and does no work.
func (s *startedCall) finished() bool {
	if s.comm.spans() {
		return s.comm.remote.Finished(s.crossing)
	}
	return s.comm.engine.Finished(s.number)
}

// checkOrder looks, now and then, for a peer that has met a polled call with a blocking one.
func (s *startedCall) checkOrder() {
	const every = 1024 // polls, since looking takes the peers' lines from them
	s.polls++
	if s.polls%every == 0 && !s.comm.spans() {
		s.comm.engine.Examining = s.number
		s.comm.engine.CheckOrder()
	}
}

// meeting returns what s needs of the other ranks.
func (s *startedCall) meeting() diagnose.Meeting {
	return diagnose.Meeting{Of: (*diagnosed)(s.comm.group), Started: true, Number: s.number + 1}
}

// pendingStarted returns the calls that the user has not seen complete.
func (r *rank) pendingStarted() []*startedCall { return r.started[:r.unsettled] }

// forgetStarted drops what a run has left of them. No rank may be running.
func (r *rank) forgetStarted() {
	for r.unsettled > 0 {
		s := r.started[r.unsettled-1]
		if !s.comm.spans() {
			s.comm.engine.Abandon()
		}
		r.settle(s)
	}
	if len(r.started) > idleStartedCalls {
		r.started = nil
	}
}
