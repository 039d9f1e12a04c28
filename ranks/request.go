package ranks

import (
	"slices"

	"github.com/lockstep/lockstep/internal/mail"
)

// A Request is a send or a receive in progress. The rank that started it waits
// for it once. The zero value is complete, and may be
// waited for freely. It is MPI_Request.
type Request struct {
	owner      *rank
	request    *mail.Request
	generation uint64
}

// Wait returns once r is complete. The status of a send describes what was sent.
// It is MPI_Wait.
func (r Request) Wait() Status {
	if r.owner == nil {
		return Status(noMessage)
	}
	self := r.enter(callWait)
	defer self.leave()
	return finished(self, self.complete(r.live(self)))
}

// Done reports whether r is complete, and never waits. Once it has returned true,
// Wait is needed only for the status. It is MPI_Test.
func (r Request) Done() bool {
	if r.owner == nil {
		return true
	}
	self := r.enter(callDone)
	defer self.leave()
	request := r.live(self)
	if self.box.Progress(); !self.box.Done(request) {
		self.Waiter.Yield() // the caller is probably in a loop, and its peer may need the core
		return finished(self, false)
	}
	self.box.Settle(request)
	return finished(self, true)
}

// WaitAll waits for every request. It is MPI_Waitall.
func WaitAll(rs ...Request) {
	first := slices.IndexFunc(rs, Request.started)
	if first < 0 {
		return
	}
	self := rs[first].enter(callWaitAll)
	defer self.leave()
	self.await(self.gather(rs), false)
	for _, r := range rs {
		if r.started() {
			self.box.Free(r.live(self))
		}
	}
	self.finish()
}

// WaitAny waits for one of the requests, and returns its index and status. It sets
// that element of rs to the zero Request and skips such, so it can be called in a
// loop until it returns -1. It is MPI_Waitany.
func WaitAny(rs ...Request) (int, Status) {
	first := slices.IndexFunc(rs, Request.started)
	if first < 0 {
		return -1, Status(noMessage)
	}
	self := rs[first].enter(callWaitAny)
	defer self.leave()
	self.await(self.gather(rs), true)
	i := slices.IndexFunc(rs, func(r Request) bool { return r.started() && self.box.Done(r.request) })
	status := self.complete(rs[i].request)
	rs[i] = Request{}
	self.finish()
	return i, status
}

func (r Request) started() bool { return r.owner != nil }

// enter starts a call on the calling goroutine's rank, which need not be the owner.
func (r Request) enter(k kind) *rank {
	return r.owner.callingRank().world.enter(k, nil, 0, nil, everyone)
}

// live returns the request behind r, if self may use it.
func (r Request) live(self *rank) *mail.Request {
	switch self.copying.Check(); {
	case r.owner != self:
		reject("the request belongs to rank %d", r.owner.ID)
	case r.generation != r.request.Generation:
		reject("the request has already been waited for")
	}
	return r.request
}

func (r *rank) gather(rs []Request) []*mail.Request {
	r.requests = r.requests[:0]
	for _, request := range rs {
		if request.started() {
			r.requests = append(r.requests, request.live(r))
		}
	}
	return r.requests
}

// complete waits for the requests, frees them, and returns the first one's status.
func (r *rank) complete(requests ...*mail.Request) Status {
	r.box.Progress()
	if r.box.Flush(); len(requests) > 1 || !r.box.Done(requests[0]) {
		r.requests = append(r.requests[:0], requests...)
		r.await(r.requests, false)
	}
	status := requests[0].Status
	for _, request := range requests {
		r.box.Free(request)
	}
	return Status(status)
}

// await returns once all the requests are done, or any.
func (r *rank) await(requests []*mail.Request, anyOf bool) {
	r.call.awaited, r.call.anyOf = requests, anyOf
	r.Waiter.Until(func() bool {
		if anyOf {
			return slices.ContainsFunc(requests, r.box.Done)
		}
		for len(requests) > 0 && r.box.Done(requests[0]) {
			requests = requests[1:]
		}
		return len(requests) == 0
	})
	r.call.awaited = nil
}
