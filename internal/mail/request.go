package mail

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
)

// AnyTag matches every tag.
const AnyTag = -1_300_000_001

// A Group is a communicator, as messages see it.
type Group struct {
	Context uint64 // keeps its messages apart from all others'
	Boxes   []*Box // by rank
	Name    func() string
}

// A Kind says what a request does.
type Kind uint8

// The kinds of request.
const (
	Sending Kind = iota
	Receiving
	Probing
)

// A Status describes the message that completed a request.
type Status struct{ Source, Tag, Count int }

// A Request is one send, receive or probe.
type Request struct {
	Kind  Kind
	Group *Group
	Peer  int // in the group; a negative one is any source
	Tag   int
	Type  *elem.Type
	Data  []byte
	Count int // elements in Data

	Status Status // once done
	// Generation changes when the request is freed, which shows a stale handle.
	Generation uint64

	done, listed bool
	order        uint64 // among the box's receives
	link         *link  // if the cell is outside its pool, and goes back to it
	cell         *cell  // these two locate a lent message
	seq          uint64
	older, newer *Request
}

// New returns a request for the caller to fill in and start. It is pending
// until [Box.Settle] or [Box.Free].
func (b *Box) New() *Request {
	var r *Request
	if len(b.spare) > 0 {
		r = pop(&b.spare)
	} else {
		r = new(Request)
	}
	r.done, r.listed, r.older, r.newer = false, true, b.live, nil
	if b.live != nil {
		b.live.newer = r
	}
	b.live = r
	return r
}

// Complete finishes a request that has no peer.
func (r *Request) Complete(s Status) { r.Status, r.done = s, true }

// Settle records that the user has seen r finish.
func (b *Box) Settle(r *Request) {
	if !r.listed {
		return
	}
	if r.listed = false; r.older != nil {
		r.older.newer = r.newer
	}
	if r.newer != nil {
		r.newer.older = r.older
	} else {
		b.live = r.older
	}
}

// Free settles a request that is done, and reuses it.
func (b *Box) Free(r *Request) {
	b.Settle(r)
	r.Generation++
	r.Group, r.Data = nil, nil
	b.spare = append(b.spare, r)
}

// Pending returns the oldest request that is not settled, or nil.
func (b *Box) Pending() *Request {
	r := b.live
	for r != nil && r.older != nil {
		r = r.older
	}
	return r
}

// Finished reports whether r is complete, and changes nothing.
func (r *Request) Finished() bool { return r.done || r.cell != nil && r.cell.done.Load() >= r.seq }

// Done reports whether r is complete. It does not make progress.
func (b *Box) Done(r *Request) bool {
	if !r.done && r.Finished() {
		if r.link != nil {
			r.link.overflow = append(r.link.overflow, r.cell)
		}
		if len(r.Data) >= sharedFrom {
			b.helping = slices.DeleteFunc(b.helping, func(other *Request) bool { return other == r })
		}
		r.done, r.cell = true, nil
	}
	return r.done
}
