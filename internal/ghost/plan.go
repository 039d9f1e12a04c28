// Package ghost copies and folds the elements that ranks use of an array which they own in consecutive runs.
//
// Two ranks are neighbours if either uses an element of the other's. In each call a rank sends every neighbour one
// message and receives one, even if it has no data. The message has a [Signature], and a rank writes nothing of its
// caller's until it has compared those of all its neighbours. The messages go by package mail, in a context of their own.
//
// In one process the data is packed straight into a staging buffer, and unpacked straight from it. The message
// only passes that buffer on: see staging.go. Between processes the data follows the signature in the message.
package ghost

import (
	"sort"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/mail"
)

// A Rank is what a Plan needs of its rank.
type Rank struct {
	mail.Port           // of the communicator
	Processes Processes // or nil, in a team of one process
}

// Processes carries messages to and from other processes. Package comm describes its methods.
type Processes interface {
	Send(box *mail.Box, r *mail.Request, source, buffered int)
	Deliver(box *mail.Box, r *mail.Request, e *mail.Envelope)
}

// A Plan is one rank's side of a ranks.Ghosts. Only that rank uses it, once it has been joined.
type Plan struct {
	_ elem.Pad
	Rank
	// Number tells the plan from the communicator's others. It is positive, and the same on all ranks.
	Number int
	// Owned and Used are the lengths of the rank's run, and of its index.
	Owned, Used int

	neighbors []neighbor // in rank order
	lower     int        // how many of them come before the rank
	own       [2]mapping // by direction: the elements that the rank both owns and uses

	unposted *Exchange   // the latest call, unless it has gone on to receive from this process
	calls    uint16      // made so far
	spare    []*Exchange // for the next calls
	_        elem.Pad
}

// usuallyPending is how many calls the lists that each call writes have room for, on lines of their own.
const usuallyPending = 8

// A direction says which way a call's data goes.
type direction uint8

const (
	toUsers direction = iota
	toOwners
)

type neighbor struct {
	rank    int
	routes  [2]route // by direction
	staging staging  // unless it is in another process
}

// A route is what a rank sends to one neighbour, and receives from it.
type route struct {
	pack, unpack   mapping // to a message, and from one
	sent, received int     // elements
}

// ownContext sets a communicator's messages for ghosts apart from its user's, whose contexts are counted up from 0.
const ownContext = 1 << 63

// Carries reports whether a group's messages are for ghosts.
func Carries(g *mail.Group) bool { return g.Context&ownContext != 0 }

// Uses are the entries of one rank's index, by owner.
type Uses struct {
	// Places are the entries' positions in the index, in order. Offsets are their elements' positions in the owner's run.
	Places, Offsets [][]int
}

// Sort shares an index out among the owners. Rank r owns the elements from starts[r] up to starts[r+1], and all of index lies in those.
func Sort(index, starts []int) Uses {
	ranks := len(starts) - 1
	u := Uses{Places: make([][]int, ranks), Offsets: make([][]int, ranks)}
	owner := 0
	for place, element := range index {
		if element < starts[owner] || element >= starts[owner+1] {
			owner = sort.SearchInts(starts, element+1) - 1
		}
		u.Places[owner] = append(u.Places[owner], place)
		u.Offsets[owner] = append(u.Offsets[owner], element-starts[owner])
	}
	return u
}

// NewPlan returns a rank's plan. asked has, for each rank, the Offsets that it uses of this one. The plan keeps neither.
func NewPlan(r Rank, number, owned int, uses Uses, asked [][]int) *Plan {
	r.Group = new(*r.Group)
	r.Group.Context |= ownContext
	p := &Plan{Rank: r, Number: number, Owned: owned, spare: elem.Padded[*Exchange](usuallyPending)[:0]}
	for rank, places := range uses.Places {
		p.Used += len(places)
		switch offsets := uses.Offsets[rank]; {
		case rank == r.Source:
			p.lower = len(p.neighbors)
			p.own = [2]mapping{toUsers: newMapping(places, offsets), toOwners: newMapping(offsets, places)}
		case len(places) > 0 || len(asked[rank]) > 0:
			n := neighbor{rank: rank, routes: routesOf(places, offsets, asked[rank])}
			if rank > r.Source && r.Group.Boxes[rank] != nil {
				n.staging = stagingOf(new(pair), 0)
			}
			p.neighbors = append(p.neighbors, n)
		}
	}
	p.neighbors = append(elem.Padded[neighbor](len(p.neighbors))[:0], p.neighbors...)
	return p
}

// routesOf returns the routes to a neighbour, given what the rank uses of it and what it asks for.
//
// A fill sends each element once. A reduction sends every entry, since to fold some of them first would change the bits.
func routesOf(places, offsets, asked []int) [2]route {
	given, _ := distinct(asked)
	fetched, positions := distinct(offsets)
	return [2]route{
		toUsers:  {newMapping(upTo(len(given)), given), newMapping(places, positions), len(given), len(fetched)},
		toOwners: {newMapping(upTo(len(places)), places), newMapping(asked, upTo(len(asked))), len(places), len(asked)},
	}
}

// distinct returns a list without its repeats, in the order of first appearance, and each entry's position in that.
func distinct(list []int) (once, positions []int) {
	positions = make([]int, len(list))
	greatest := -1
	var seen map[int]int // which a rising list does not need
	for i, x := range list {
		if x < greatest && seen == nil {
			seen = make(map[int]int, len(list))
			for position, y := range once {
				seen[y] = position
			}
		}
		position, repeats := seen[x]
		switch {
		case seen == nil && x == greatest:
			position = len(once) - 1
		case !repeats:
			position, once, greatest = len(once), append(once, x), max(greatest, x)
			if seen != nil {
				seen[x] = position
			}
		}
		positions[i] = position
	}
	return once, positions
}

func upTo(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

// Join gives the rank the staging buffers that it shares with each lower neighbour in its process.
// planOf returns such a neighbour's plan, which must not be used until all have joined.
func (p *Plan) Join(planOf func(rank int) *Plan) {
	for i := range p.lower {
		if n := &p.neighbors[i]; p.Group.Boxes[n.rank] != nil {
			theirs := planOf(n.rank).neighbors
			at := sort.Search(len(theirs), func(i int) bool { return theirs[i].rank >= p.Source })
			n.staging = stagingOf(theirs[at].staging.pair, 1)
		}
	}
}

// Reset forgets the calls of a run that has failed. Each rank calls it before its next call.
func (p *Plan) Reset() {
	p.calls, p.unposted = 0, nil
	for i := range p.neighbors {
		p.neighbors[i].staging.reset()
	}
}
