package comm

import (
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/team/goid"
	"github.com/lockstep/lockstep/topo"
)

// A Request is a send, a receive or a collective in progress. Package ranks describes its methods.
type Request struct {
	owner *Rank
	// Either message or started is set.
	message *mail.Request
	started *startedCall
	// start is its place, from 1, in the order in which the rank started its requests. The
	// record has the same until it is reused, which shows a stale Request.
	start uint64
}

// Wait is MPI_Wait.
func (r Request) Wait() mail.Status {
	self, s := r.owner, r.started
	if s == nil || !self.isReady(goid.IfQuick()) || r.start != s.start || s.comm.spans || s.exchange != nil {
		return r.wait()
	}
	// A small collective that every rank has started needs none of a call's records, unless its dst faults.
	self.phase = inFastWait
	defer self.Leave()
	done := s.comm.engine.FinishAtOnce(s.number)
	self.phase = computing
	if !done {
		return r.wait()
	}
	self.settle(s)
	return mail.Status{Source: topo.NoRank, Tag: mail.AnyTag} // noMessage, without its loads
}

func (r Request) wait() mail.Status {
	if r.owner == nil {
		return noMessage
	}
	if r.message != nil && r.owner.waitBriefly(kind.Wait, []Request{r}) {
		return r.message.Status // which nothing has reused yet
	}
	self := r.enter(kind.Wait)
	defer self.Leave()
	if !r.live(self) {
		return Finished(self, noMessage)
	}
	if r.message != nil {
		return Finished(self, self.complete(r.message))
	}
	self.awaited = append(self.awaited, r)
	if !r.started.advance(true) {
		self.await(false)
	}
	self.dropAwaited()
	self.conclude(r.started)
	return Finished(self, noMessage)
}

// Done is MPI_Test.
func (r Request) Done() bool {
	if r.owner == nil {
		return true
	}
	self := r.enter(kind.Done)
	defer self.Leave()
	if !r.live(self) {
		return Finished(self, true)
	}
	self.awaited = append(self.awaited, r)
	self.progress()
	var done bool
	if r.message != nil {
		done = self.box.Advance(r.message, false) // the caller may not come back
	} else if done = r.started.advance(false); !done {
		r.started.checkOrder()
	}
	self.dropAwaited()
	switch {
	case !done:
		self.Waiter.Yield() // the caller is probably in a loop, and its peer may need the core
	case r.message != nil:
		self.box.Settle(r.message)
	default:
		r.started.polled = r.start
		self.conclude(r.started)
	}
	return Finished(self, done)
}

// Cancel is MPI_Cancel and MPI_Test_cancelled.
func (r Request) Cancel() bool {
	if r.owner == nil {
		return false
	}
	self := r.enter(kind.Cancel)
	defer self.Leave()
	r.needOwner(self)
	if r.message == nil || r.start != r.message.Start || !self.box.Cancel(r.message, noMessage) {
		return Finished(self, false)
	}
	self.box.Settle(r.message)
	return Finished(self, true)
}

// active reports whether r is not the zero Request.
func (r Request) active() bool { return r.owner != nil }

// isMessageOf is the quick test for a live request of self's that is a message.
func (r *Request) isMessageOf(self *Rank) bool {
	return r.owner == self && r.message != nil && r.start == r.message.Start
}

// enter starts a call on the calling goroutine's rank, which need not be the owner.
func (r Request) enter(k kind.Kind) *Rank {
	return r.owner.callingRank().world.Enter(k, nil, 0, nil, NoRoot)
}

// live checks that self may use r. It reports false for a collective that Done has
// already shown to be complete, of which nothing is kept.
func (r Request) live(self *Rank) bool {
	r.needOwner(self)
	switch {
	case r.message != nil && r.start == r.message.Start, r.started != nil && r.start == r.started.start:
		return true
	case r.message != nil || r.start > r.started.polled:
		Reject("the request has already been waited for")
	}
	return false
}

func (r Request) needOwner(self *Rank) { // steps: check
	self.signal.Check()
	if r.owner != self {
		Reject("the request belongs to rank %d", r.owner.number)
	}
}

// advance does what can be done now towards a live request, and reports whether it is complete.
func (r Request) advance(attending bool) bool {
	if r.message != nil {
		return r.owner.box.Advance(r.message, true)
	}
	return r.started.advance(attending)
}

// complete reports whether a live request is complete, and changes nothing.
func (r Request) complete() bool {
	if r.message != nil {
		return r.message.Finished()
	}
	return r.started.finished()
}

// retire ends a request that is complete, and returns its status.
func (r Request) retire(self *Rank) mail.Status {
	switch {
	case !r.live(self):
	case r.message != nil:
		status := r.message.Status
		self.box.Free(r.message)
		return status
	default:
		self.conclude(r.started)
	}
	return noMessage
}
