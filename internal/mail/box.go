// Package mail carries messages between ranks, in MPI's matching order.
//
// Each pair that talks has a link with one writer and one reader, so no lock
// is taken. A short message is copied into its cell, and its send is complete.
// Any other stays in the sender's buffer until the receiver has copied it.
// Sending never waits, and the receiver alone does the matching, in [Box.Progress],
// which its rank calls whenever it waits for anything.
//
// Buffered data is bounded for each sender. Past the bound, or past a link's
// pool of cells, a send just waits for its receive.
//
// A cell's contents are published by its seq. Its reuse is ordered after the
// receiver's last read by released or done. Package wait has the memory order.
package mail

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/wait"
)

// Budget is the most bytes that one rank keeps for buffering what it sends.
const Budget = 1 << 20

// Config is what a Box needs of its rank.
type Config struct {
	Rank   int // in the team
	Waiter *wait.Waiter
	Guard  *abort.Guard
	// Eager is the longest message in bytes that may be buffered, or negative
	// if every send must wait for its receive.
	Eager int
}

// A Box is one rank's end of all its messages. Only that rank calls its
// methods, except while the rank is stopped.
type Box struct {
	_ elem.Pad
	Config
	mu      sync.Mutex
	inbound map[*Box]*link       // guarded by mu, since either end may make a link
	newest  atomic.Pointer[link] // heads the same links as a list
	_       elem.Pad

	in, out   directory
	watching  []*link         // those that had posted receives when last polled
	wildcards queue[*Request] // receives from any source
	turn      *link           // where the last search for any source ended
	helping   []*Request      // sends long enough for the sender to share the copying
	owed      *wait.Waiter    // a receiver that has been sent to, and not yet woken
	buffered  int
	posts     uint64
	live      *Request // heads the list of those whose end the user has not seen
	spare     []*Request

	// Balance is the messages sent less the messages received.
	Balance int
	_       elem.Pad
}

// Reset empties the box. No rank may be running.
func (b *Box) Reset(c Config) {
	for r := b.live; r != nil; r = r.older {
		r.Generation++ // the user may still hold it
	}
	*b = Box{Config: c}
}

// A directory finds the link to or from a peer, without the receiver's lock.
type directory struct {
	recent [8]*link
	all    map[*Box]*link
}

func (d *directory) find(peer, sender, receiver *Box) *link {
	slot := &d.recent[uint(peer.Rank)%uint(len(d.recent))]
	if l := *slot; l != nil && l.sender == sender && l.receiver == receiver {
		return l
	}
	if *slot = d.all[peer]; *slot == nil {
		if d.all == nil {
			d.all = map[*Box]*link{}
		}
		*slot = receiver.linkFrom(sender)
		d.all[peer] = *slot
	}
	return *slot
}

func (b *Box) linkFrom(sender *Box) *link {
	b.mu.Lock()
	defer b.mu.Unlock()
	l := b.inbound[sender]
	if l == nil {
		if b.inbound == nil {
			b.inbound = map[*Box]*link{}
		}
		l = newLink(sender, b)
		l.older, b.inbound[sender] = b.newest.Load(), l
		b.newest.Store(l)
	}
	return l
}

// Flush wakes the rank last sent to. It must follow a Send before the rank
// sleeps or returns to its user, and is put off so that other work can overlap
// the message's way out.
func (b *Box) Flush() {
	if b.owed != nil {
		wait.Fence()
		b.owed.Wake()
		b.owed = nil
	}
}

// A Letter describes a message that has been sent.
type Letter struct {
	From       int // in the team
	Tag, Count int
	Type       string
}

func (c *cell) letter(l *link) Letter {
	return Letter{l.sender.Rank, c.tag, c.count, elem.ByID(c.typeID).Name}
}

// Unreceived returns the messages that wait in the box. No rank may be running.
func (b *Box) Unreceived() []Letter {
	var letters []Letter
	for l := b.newest.Load(); l != nil; l = l.older {
		for c := l.poll(); c != nil; c = l.poll() {
			l.unexpected.push(c)
		}
		for _, c := range l.unexpected.items() {
			letters = append(letters, c.letter(l))
		}
	}
	slices.SortStableFunc(letters, func(a, b Letter) int { return a.From - b.From })
	return letters
}
