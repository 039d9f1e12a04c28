package mail

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
)

// Config is what a Box needs of its rank.
type Config struct {
	Rank   int // in the team
	Waiter *wait.Waiter
	Guard  *abort.Guard
	Row    *tuning.Row
	// Eager is the longest message in bytes that may be buffered, or negative
	// if every send must wait for its receive.
	Eager int
	// Ranks counts those in the process.
	Ranks int
	// Fail fails the run because of one of the rank's receives. A sender may call it.
	Fail func(Misfit) // steps: check
}

// A Box is one rank's end of all its messages. Only that rank calls its
// methods, except while no rank is running.
type Box struct {
	_ elem.Pad
	Config
	// announced is a stack of the links that senders have begun to use. The owner takes it whole.
	announced atomic.Pointer[link]
	_         elem.Pad
	swapDst   wait.Flag // the owner writes it: see swap.go
	_         elem.Pad

	// mu guards these, and the receiving end of each link to the box.
	mu       sync.Mutex
	receives receives
	shelf    shelf
	abroad   *link // it stands for the links of shelved envelopes
	// posted is the number of receives. It is written under mu, and falls only when
	// the holder has done with all that mu guards.
	posted atomic.Int64
	// pressed says that a sender has waited for its message to be matched, since the owner last emptied the links.
	pressed atomic.Bool
	_       elem.Pad

	// Only the owner uses the rest.
	watched []watch
	turn    int // watched[:turn] have yet to be looked at in this round
	routes  routes
	arena   arena
	passed  passed
	owed    *link // has a message of which its receiver has not been told
	// These are the unfinished requests that may have copying to do.
	lent, long ring[Request]
	pushGrace  int // polls: see awaitsPush
	// The first pending of requests are those whose end the user has not seen. The rest are spare, as are those in spare.
	requests  []*Request
	pending   int
	spare     reuse.Stack[Request]
	starts    uint64
	allocated int // roughly the bytes that the rank has allocated for messages

	// Balance is the messages that the rank has sent, less those that it has matched.
	Balance int
	_       elem.Pad
}

// Reset empties the box. No rank may be running, and all boxes must be reset together.
func (b *Box) Reset(c Config) {
	for _, r := range b.requests[:b.pending] {
		*r = Request{} // the user may still hold it
	}
	*b = Box{Config: c, starts: b.starts}
}

// An idle rank keeps no more than serves a few neighbours, and the buffers that it passes to them.
const idleLinks, idleBytes, idlePassed = 8, 256 << 10, 2 * Budget

// Swollen reports whether the rank has made more than it should keep between runs.
func (b *Box) Swollen() bool {
	return b.routes.made > idleLinks || b.allocated > idleBytes || b.passed.bytes > idlePassed
}

// A Letter describes a message that has been sent.
type Letter struct {
	From       int // in the team
	Tag, Count int
	Type       string
}

func (m *message) letter(l *link) Letter {
	return Letter{l.sender.Rank, m.tag, m.count, elem.ByID(m.typeID).Name}
}

// Unreceived returns the messages that wait in the box. No rank may be running.
func (b *Box) Unreceived() []Letter {
	b.collect(true)
	var letters []Letter
	for s := range b.shelf.inOrder.all {
		if s.envelope != nil {
			letters = append(letters, s.envelope.Letter)
		} else {
			letters = append(letters, s.letter(s.link))
		}
	}
	slices.SortStableFunc(letters, func(a, b Letter) int { return a.From - b.From })
	return letters
}
