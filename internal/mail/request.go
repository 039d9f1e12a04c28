package mail

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/wait"
)

// A Group is a communicator, as messages see it.
type Group struct {
	Context uint64 // keeps its messages apart from all others'
	Boxes   []*Box // by rank, and nil for one in another process
	Ranks   []int  // their numbers in the team
	Name    func() string
}

// A Kind says what a request does.
type Kind uint8

// The kinds of request.
const (
	Sending Kind = iota
	Receiving
	Probing
	Leaving // a send to another process
)

// A Status describes the message that completed a request.
type Status struct{ Source, Tag, Count int }

// A Request is one send, receive or probe.
type Request struct {
	// The caller fills these in before it starts the request.
	Kind  Kind
	Call  uint8 // with Site, the call that started it, which only the caller's reports read
	Site  int32
	Group *Group
	Peer  int // in the group, or AnySource
	Tag   int
	Type  *elem.Type
	Data  []byte
	Count int // elements in Data

	// Start is from [Box.Start], and is 0 once the request is freed. So it also shows a stale handle.
	Start uint64

	// Whoever matches a receive writes these, and state publishes them.
	Status Status
	terms
	partner *wait.Waiter // the other end's, if the message is lent
	state   wait.Flag

	// The box's lock guards these.
	postedNode, patternNode node[Request]

	// Only the owner uses the rest.
	watched  *watchedBuffer // in a build with the race detector
	done     bool
	looks    int   // that are left: see matchIfLate
	link     *link // of a lent message
	own      terms // of the last message that the request lent
	index    int   // in the box's requests, or -1 if it has left them
	workNode node[Request]
}

const requestBytes = 320

// The states of a receive.
const (
	unmatched = iota
	offered
	delivered
)

// New returns a request for the caller to fill in and start. It is pending
// until [Box.Settle] or [Box.Free].
func (b *Box) New() *Request {
	if b.pending == len(b.requests) {
		b.addRequest()
	}
	r := b.requests[b.pending]
	b.pending++
	r.Start, r.done = b.Start(), false
	r.state.Set(unmatched)
	return r
}

func (b *Box) addRequest() {
	r := b.spare.Get()
	if r == nil {
		r = new(Request)
		b.allocated += requestBytes
	}
	r.index, b.requests = len(b.requests), append(b.requests, r)
}

// Start returns the next place in the order of the rank's requests, of any kind.
func (b *Box) Start() uint64 {
	b.starts++
	return b.starts
}

// HasStarted reports whether Start has ever been called.
func (b *Box) HasStarted() bool { return b.starts > 0 }

// Complete finishes a request that needs no peer.
func (r *Request) Complete(s Status) { r.Status, r.done = s, true }

// Done reports whether the rank has found r complete.
func (r *Request) Done() bool { return r.done }

// hasTerms reports whether an unfinished request has a loan to look at.
func (r *Request) hasTerms() bool { return r.Kind == Sending || r.state.Load() == offered }

// Finished reports whether r is complete, and changes nothing.
func (r *Request) Finished() bool {
	return r.done || r.state.Load() == delivered || r.hasTerms() && r.closed()
}

// Unmatched reports whether r is a receive that no message has matched yet.
func (r *Request) Unmatched() bool {
	return r.Kind == Receiving && !r.done && r.state.Load() == unmatched
}

// Matched reports whether r has been matched with its other end, and so needs no more of its
// peer. It may have pieces left that nobody has turned to. It changes nothing.
func (r *Request) Matched() bool { return r.Finished() || r.hasTerms() && r.matched() }

// conclude records that r is complete.
func (b *Box) conclude(r *Request) {
	r.done = true
	switch {
	case r.Kind == Sending:
		b.lent.remove(&r.workNode)
		r.link.lending--
		r.link = nil
	case r.workNode.inRing():
		b.long.remove(&r.workNode)
		if r.hasTerms() && !r.Type.Pointers && b.Row.Owns(int(r.end-r.begin)) { // its sender may have copied it
			move.TakeOwnership(r.Data[:r.end-r.begin])
		}
	}
}

// Settle records that the user has seen r finish, and may still ask for its status.
func (b *Box) Settle(r *Request) {
	if r.index >= 0 {
		b.unpend(r)
		b.moveTo(r, len(b.requests)-1)
		reuse.Pop(&b.requests).index = -1
	}
}

// Free ends a request that is done, and reuses it.
func (b *Box) Free(r *Request) {
	r.Start = 0
	if r.index >= 0 {
		b.unpend(r)
	} else {
		b.spare.Put(r)
	}
}

// unpend makes r a spare one, and lets go of the user's memory.
func (b *Box) unpend(r *Request) {
	b.pending--
	b.moveTo(r, b.pending)
	if race.Enabled && r.watched != nil {
		r.unwatch()
	}
	r.Group, r.Data = nil, nil
}

func (b *Box) moveTo(r *Request, index int) {
	if other := b.requests[index]; other != r {
		b.requests[r.index], b.requests[index] = other, r
		other.index, r.index = r.index, index
	}
}

// trimRequests leaves the spare requests of a burst to the collector.
func (b *Box) trimRequests() {
	for len(b.requests) > b.pending+reuse.Held {
		b.spare.Put(reuse.Pop(&b.requests))
	}
}

// Pending returns the oldest request that is not settled, or nil.
func (b *Box) Pending() *Request {
	if b.pending == 0 {
		return nil
	}
	return slices.MinFunc(b.requests[:b.pending], func(x, y *Request) int { return cmp.Compare(x.Start, y.Start) })
}
