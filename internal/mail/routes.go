package mail

import (
	"slices"

	"github.com/lockstep/lockstep/internal/reuse"
)

// fewLinks is how many links a sender makes before it looks for one to reuse.
const fewLinks = 32

// routes are a sender's links. It has one to each receiver with which it has a
// message in flight, and few others.
type routes struct {
	recent    [8]*link // by the receiver's rank
	to        map[*Box]*link
	bound     []*link // the values of to
	unbound   []*link // ready for any receiver
	overgrown []*link // the links with more cells than they may keep
	made      int
	sweepAt   int // the length of bound at which to sweep again
}

func (r *routes) recentFor(receiver *Box) **link {
	return &r.recent[uint(receiver.Rank)%uint(len(r.recent))]
}

// linkTo returns the rank's link to a receiver.
func (b *Box) linkTo(receiver *Box) *link {
	recent := b.routes.recentFor(receiver)
	if l := *recent; l == nil || l.receiver != receiver {
		*recent = b.findLink(receiver)
	}
	return *recent
}

func (b *Box) findLink(receiver *Box) *link {
	r := &b.routes
	if l := r.to[receiver]; l != nil {
		return l
	}
	if len(r.unbound) == 0 && len(r.bound) >= max(fewLinks, r.sweepAt) {
		r.sweep()
	}
	var l *link
	if len(r.unbound) > 0 {
		l = reuse.Pop(&r.unbound)
	} else {
		l = newLink(b)
		b.arena.open(l, r.made)
		r.made++
	}
	if r.to == nil {
		r.to = map[*Box]*link{}
	}
	l.receiver, r.to[receiver], r.bound = receiver, l, append(r.bound, l)
	return l
}

// sweep unbinds the abandoned links. The next sweep waits until the rest have doubled,
// so each link pays for a constant part of the sweeps.
func (r *routes) sweep() {
	r.bound = slices.DeleteFunc(r.bound, func(l *link) bool {
		if !l.abandoned() {
			return false
		}
		delete(r.to, l.receiver)
		l.receiver, r.unbound = nil, append(r.unbound, l)
		return true
	})
	r.sweepAt = 2 * len(r.bound)
}

// Trim gives back the cells and the requests that a burst of messages has left. A rank calls it now and then.
func (b *Box) Trim() {
	b.routes.overgrown = slices.DeleteFunc(b.routes.overgrown, (*link).trim)
	b.trimRequests()
}
