package comm

import (
	"math"
	"slices"

	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/team/goid"
)

// This file waits for several requests at once.

// WaitAll is MPI_Waitall.
func WaitAll(rs []Request) {
	if len(rs) > 0 && rs[0].message != nil && rs[0].owner.waitBriefly(kind.WaitAll, rs) {
		return
	}
	first := slices.IndexFunc(rs, Request.active)
	if first < 0 {
		return
	}
	self := rs[first].enter(kind.WaitAll)
	defer self.Leave()
	if self.gather(rs); len(self.awaited) > 0 {
		self.await(false)
		self.dropAwaited()
	}
	for _, r := range rs {
		if r.isMessageOf(self) {
			self.box.Free(r.message)
		} else if r.active() {
			r.retire(self)
		}
	}
	self.Finish()
}

// waitBriefly is the fast path of a wait for messages. If it reports false, it has only made progress.
func (r *Rank) waitBriefly(k kind.Kind, rs []Request) bool {
	if r.team.place.Processes != nil || !r.isReady(goid.IfQuick()) {
		return false
	}
	r.beginMessage(r.world, k, nil, 0, NoRoot, 0)
	defer r.Leave()
	for i := range rs {
		if !rs[i].isMessageOf(r) || !rs[i].message.Done() && !r.awaitBriefly(&rs[i]) {
			r.phase = computing
			return false
		}
	}
	for i := range rs {
		if !rs[i].isMessageOf(r) {
			rs[i].live(r) // which refuses it, since it is in the list twice
		}
		r.box.Free(rs[i].message)
	}
	r.phase = computing
	return true
}

func (r *Rank) awaitBriefly(request *Request) (done bool) {
	r.awaited = append(r.awaited, *request) // for a report
	done = r.box.AwaitBriefly(request.message)
	r.awaited = r.awaited[:0]
	return done
}

// A poll of other processes that finds nothing may take ten system calls. So a WaitAny that need not wait seldom
// makes one: just often enough that requests which are renewed, and complete at once, starve no other.
const waitAnysPerPoll = 16

// WaitAny is MPI_Waitany.
func WaitAny(rs []Request) (int, mail.Status) {
	first := slices.IndexFunc(rs, Request.active)
	if first < 0 {
		return -1, noMessage
	}
	self := rs[first].enter(kind.WaitAny)
	defer self.Leave()
	if self.waitAnys++; self.waitAnys%waitAnysPerPoll == 0 {
		self.progress()
	} else {
		self.box.Progress()
	}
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
	self.Finish()
	return i, status
}

// oldestComplete returns the index of the first to be started of the complete requests, or -1. rs[0] is active.
//
// It works on only the requests that are older than the best so far. Going from the older end of
// the slice, those are few, so a loop that drains thousands costs one quick pass for each.
func (r *Rank) oldestComplete(rs []Request) (index int) {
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
func (r *Rank) completes(request Request) bool {
	if request.isMessageOf(r) && request.message.Unmatched() {
		return false // the quick answer, for a pass over thousands
	}
	if !request.live(r) {
		return true
	}
	r.awaited = append(r.awaited, request)
	return request.advance(false)
}

// gather makes the live requests the awaited ones, but for messages that are done.
func (r *Rank) gather(rs []Request) {
	r.signal.Check()
	for _, request := range rs {
		if isMessage := request.isMessageOf(r); isMessage && !request.message.Done() || !isMessage && request.active() && request.live(r) {
			r.awaited = append(r.awaited, request)
		}
	}
}

// dropAwaited empties the list of awaited requests. What stays in a short one's array is the rank's own, and holds no buffer.
func (r *Rank) dropAwaited() {
	if len(r.awaited) > idleStartedCalls {
		clear(r.awaited)
	}
	r.awaited = r.awaited[:0]
}

// complete waits for the messages, frees them, and returns the first one's status.
func (r *Rank) complete(messages ...*mail.Request) mail.Status {
	for _, message := range messages {
		r.awaited = append(r.awaited, Request{owner: r, message: message}) // first, so that a fault's report names it
	}
	r.box.Progress()
	if len(messages) > 1 || !r.box.Advance(messages[0], true) {
		r.await(false)
	}
	r.dropAwaited()
	status := messages[0].Status
	for _, message := range messages {
		r.box.Free(message)
	}
	return status
}

// await returns once all the awaited requests are complete, or any.
func (r *Rank) await(anyOf bool) {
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

// advanceEach advances every request, and reports whether any is complete. It goes on past one that is, or a
// request that only this rank is working for might never have its turn.
func advanceEach(rs []Request) (found bool) {
	for _, r := range rs {
		if r.advance(false) {
			found = true
		}
	}
	return found
}
