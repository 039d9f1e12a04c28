package ranks

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/team/goid"
	"github.com/lockstep/lockstep/topo"
)

// A Request is a send, a receive or a collective in progress. The rank that started
// it waits for it once. The zero value is complete, and may be waited for freely.
// It is MPI_Request.
//
// # Messages
//
// Once a send and its receive have both been started, either one's Wait returns,
// even if the other rank computes or sleeps: whoever waits does the work.
//
// # Started collectives
//
// Starting a collective never waits. Started and blocking collectives share one
// order on a communicator, and a started one matches only its own kind. None is
// complete before every rank has started it. From then on any one rank's Wait
// returns, even if all the others compute or sleep.
//
// A rank may have 65,536 pending, and may wait for them in any order, also together
// with messages. A mismatch is reported by the Wait at the latest, with nothing
// written. If the run fails, peers may still write a pending dst while the rank's
// deferred calls run, but not once Run has returned.
type Request struct {
	owner *rank
	// One of these two is set.
	message *mail.Request
	started *startedCall
	// start is its place, from 1, in the order in which the rank started its requests. The
	// record has the same until it is reused, which shows a stale Request.
	start uint64
}

// Wait returns once r is complete. The status of a send describes what was sent,
// and that of a collective is the zero Request's. It is MPI_Wait.
func (r Request) Wait() Status {
	self, s := r.owner, r.started
	if !goid.Quick || s == nil || !self.PlayedBy(goid.Current()) || self.phase != computing ||
		self.observer.on || self.signal.Raised() || r.start != s.start || s.comm.remote != nil {
		return r.wait()
	}
	// A small collective that every rank has started needs none of a call's records, unless its dst faults.
	self.phase = inWord
	defer func() {
		if self.phase == inWord {
			self.unwindWait(recover())
		}
	}()
	done := s.comm.engine.FinishAtOnce(s.number)
	self.phase = computing
	if !done {
		return r.wait()
	}
	self.settle(s)
	return Status{Source: topo.NoRank, Tag: AnyTag}
}

// unwindWait is unwind for a Wait that has recorded nothing.
func (r *rank) unwindWait(p any) {
	r.call, r.phase = call{kind: callWait, comm: r.world, root: noRoot}, inCall
	r.unwind(p)
}

func (r Request) wait() Status {
	if r.owner == nil {
		return Status(noMessage)
	}
	self := r.enter(callWait)
	defer self.leave()
	if !r.live(self) {
		return finished(self, Status(noMessage))
	}
	if r.message != nil {
		return finished(self, self.complete(r.message))
	}
	self.awaited = append(self.awaited, r)
	c := r.started.comm
	self.advancing = c
	if c.remote != nil || !c.engine.Advance(r.started.number, true) { // advance, which is too long to be inlined
		self.await(false)
	}
	self.dropAwaited()
	self.settle(r.started)
	return finished(self, Status(noMessage))
}

// Done reports whether r is complete. It does whatever work is ready, and never
// waits. Once it has returned true, Wait is needed only for the status. It is MPI_Test.
func (r Request) Done() bool {
	if r.owner == nil {
		return true
	}
	self := r.enter(callDone)
	defer self.leave()
	if !r.live(self) {
		return finished(self, true)
	}
	self.awaited = append(self.awaited, r)
	self.progress()
	done := r.poll()
	self.dropAwaited()
	switch {
	case !done:
		self.Waiter.Yield() // the caller is probably in a loop, and its peer may need the core
	case r.message != nil:
		self.box.Settle(r.message)
	default:
		r.started.polled = r.start
		self.settle(r.started)
	}
	return finished(self, done)
}

// poll is advance for a caller that may not come back.
func (r Request) poll() bool {
	if r.message != nil {
		return r.owner.box.Advance(r.message, false)
	}
	done := r.started.advance(false)
	if !done {
		r.started.checkOrder()
	}
	return done
}

// Cancel withdraws a receive that no message has matched, and reports whether it
// did. The request is then as if it had been seen Done, and has the zero Request's
// status. For any other request it changes nothing. It is MPI_Cancel and
// MPI_Test_cancelled.
func (r Request) Cancel() bool {
	if r.owner == nil {
		return false
	}
	self := r.enter(callCancel)
	defer self.leave()
	r.needOwner(self)
	if r.message == nil || r.start != r.message.Start || !self.box.Cancel(r.message, noMessage) {
		return finished(self, false)
	}
	self.box.Settle(r.message)
	return finished(self, true)
}

// WaitAll waits for every request. It is MPI_Waitall.
func WaitAll(rs ...Request) {
	first := slices.IndexFunc(rs, Request.active)
	if first < 0 {
		return
	}
	self := rs[first].enter(callWaitAll)
	defer self.leave()
	self.gather(rs)
	self.await(false)
	self.dropAwaited()
	for _, r := range rs {
		if r.active() {
			r.retire(self)
		}
	}
	self.finish()
}

// WaitAny waits for one of the requests, and returns its index and status. It sets
// that element of rs to the zero Request and skips such, so it can be called in a
// loop until it returns -1. Of those that are complete it takes the one that was
// started first, so a request that is renewed at once starves no other. It is MPI_Waitany.
func WaitAny(rs ...Request) (int, Status) {
	first := slices.IndexFunc(rs, Request.active)
	if first < 0 {
		return -1, Status(noMessage)
	}
	self := rs[first].enter(callWaitAny)
	defer self.leave()
	self.progress()
	i := self.oldestComplete(rs[first:])
	if i < 0 {
		self.gather(rs)
		self.await(true)
		self.dropAwaited()
		i = self.oldestComplete(rs[first:])
	}
	i += first
	status := rs[i].retire(self)
	rs[i] = Request{}
	self.finish()
	return i, status
}

// oldestComplete returns the index of the first to be started of the complete requests, or -1. rs[0] is active.
//
// It works on only those that are older than the best so far. Going from the older end of
// the slice, those are few, so a loop that drains thousands costs one quick pass for each.
func (r *rank) oldestComplete(rs []Request) (index int) {
	for !rs[len(rs)-1].active() {
		rs = rs[:len(rs)-1]
	}
	i, step := 0, 1
	if rs[len(rs)-1].start < rs[0].start {
		i, step = len(rs)-1, -1
	}
	index = -1
	for best := uint64(math.MaxUint64); ; i += step {
		i = nextOlder(rs, i, step, best)
		if i < 0 {
			break
		}
		if r.completes(rs[i]) {
			index, best = i, rs[i].start
		}
	}
	r.dropAwaited()
	return index
}

// nextOlder returns the index of the next active request, from i on, that was started before this start, or -1.
//
//go:noinline
func nextOlder(rs []Request, i, step int, start uint64) int {
	for ; uint(i) < uint(len(rs)); i += step {
		if rs[i].start-1 < start-1 { // the zero Request's wraps round
			return i
		}
	}
	return -1
}

// completes does what can be done now towards an active request, and reports whether it is complete.
func (r *rank) completes(request Request) bool {
	if m := request.message; m != nil && request.owner == r && request.start == m.Start && m.Unmatched() {
		return false // the quick answer, for a pass over thousands
	}
	if !request.live(r) {
		return true
	}
	r.awaited = append(r.awaited, request)
	return request.advance(false)
}

// active reports whether r is not the zero Request.
func (r Request) active() bool { return r.owner != nil }

// enter starts a call on the calling goroutine's rank, which need not be the owner.
func (r Request) enter(k kind) *rank {
	return r.owner.callingRank().world.enter(k, nil, 0, nil, noRoot)
}

// live checks that self may use r. It reports false for a collective that Done has
// already shown to be complete, of which nothing is kept.
func (r Request) live(self *rank) bool {
	r.needOwner(self)
	switch {
	case r.message != nil && r.start == r.message.Start, r.started != nil && r.start == r.started.start:
		return true
	case r.message != nil || r.start > r.started.polled:
		reject("the request has already been waited for")
	}
	return false
}

func (r Request) needOwner(self *rank) { // steps: check
	self.signal.Check()
	if r.owner != self {
		reject("the request belongs to rank %d", r.owner.number)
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
func (r Request) retire(self *rank) Status {
	switch {
	case !r.live(self):
	case r.message != nil:
		return self.complete(r.message)
	default:
		self.settle(r.started)
	}
	return Status(noMessage)
}

// gather makes the live requests the awaited ones.
func (r *rank) gather(rs []Request) {
	for _, request := range rs {
		if request.active() && request.live(r) {
			r.awaited = append(r.awaited, request)
		}
	}
}

// dropAwaited empties the list. What stays in a short one's array is the rank's own, and holds no buffer.
func (r *rank) dropAwaited() {
	if len(r.awaited) > idleStartedCalls {
		clear(r.awaited)
	}
	r.awaited = r.awaited[:0]
}

// complete waits for the messages, frees them, and returns the first one's status.
func (r *rank) complete(messages ...*mail.Request) Status {
	r.box.Progress()
	if len(messages) > 1 || !r.box.Advance(messages[0], true) {
		for _, message := range messages {
			r.awaited = append(r.awaited, Request{owner: r, message: message})
		}
		r.await(false)
		r.dropAwaited()
	}
	status := messages[0].Status
	for _, message := range messages {
		r.box.Free(message)
	}
	return Status(status)
}

// await returns once all the awaited requests are complete, or any.
func (r *rank) await(anyOf bool) {
	r.anyOf = anyOf
	rest := r.awaited
	r.Waiter.Until(func() bool {
		if anyOf {
			return advanceEach(rest)
		}
		for len(rest) > 0 && rest[0].advance(true) {
			rest = rest[1:]
		}
		return len(rest) == 0
	})
}

// advanceEach reports whether any is complete. It goes on past one that is, or a
// request that only this rank is working for might never have its turn.
func advanceEach(rs []Request) (found bool) {
	for _, r := range rs {
		if r.advance(false) {
			found = true
		}
	}
	return found
}
