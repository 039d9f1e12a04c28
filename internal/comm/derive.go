package comm

import (
	"cmp"
	"hash/fnv"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/topo"
)

// This file makes communicators. Every rank sends a summary of its proposal to the leader of each process.
// That leader checks them all, and answers the ranks of its own process before a second rendezvous.

// A Proposal is what one rank asks of a call that makes communicators.
type Proposal struct {
	Color, Key int
	Grid       *topo.Cart // or nil for a line
	// Agreed is what must be the same on every rank, if anything.
	Agreed string
	// Only Create has Members and First. First is the rank of the group's first member.
	Members topo.Group
	First   int
}

// A proposal is a rank's Proposal, with its answer.
type proposal struct {
	Proposal
	answer *Comm
	// disputed says that there is no answer, because ranks passed unlike groups, and
	// suspect that this rank's group is the first that the leader found odd.
	disputed, suspect bool
}

// A summary is a proposal as it travels. What has no fixed length goes as a hash.
type summary struct {
	color, key, first, size int // the last two are those of Create's group
	agreed                  uint64
	// Only a communicator that spans processes needs the last two. The context is for the new one, if the rank is its first.
	members, context uint64
}

func hashOf(data []byte) uint64 {
	hash := fnv.New64a()
	hash.Write(data)
	return hash.Sum64()
}

// Derive makes a communicator of each color, and finishes the call.
func (c *Comm) Derive(p Proposal) *Comm {
	c.proposal = proposal{Proposal: p}
	own := summary{color: p.Color, key: p.Key, first: p.First, size: p.Members.Size(), agreed: hashOf([]byte(p.Agreed))}
	if c.spans {
		own.members, own.context = hashOf(elem.Bytes(p.Members.Members())), c.self.team.newContext()
	}
	if all := gatherToLeader(c, own); all != nil && c.summariesAgree(all) {
		c.answerSummaries(all)
	}
	c.backend.Sync()
	result := c.proposal
	c.proposal = proposal{}
	if result.disputed {
		if result.suspect { // a member that c lacks is the better explanation
			c.NeedMembers(p.Members)
		}
		c.backend.Sync()
		panic(engine.Disagreement("group"))
	}
	c.self.Call.Args = nil
	return Finished(c.self, result.answer)
}

// gatherToLeader returns every rank's value to the leader of each process, and nil to the others. T holds no pointers.
func gatherToLeader[T any](c *Comm, own T) (all []T) {
	if c.rank == c.own[0] {
		all = make([]T, len(c.ranks))
	}
	c.backend.GatherToLeader(elem.Bytes(all), elem.One(&own))
	return all
}

// Leader returns the first of c's ranks that share the caller's memory.
func (c *Comm) Leader() int { return c.own[0] }

// NeedMembers checks that c has all of a group's ranks.
func (c *Comm) NeedMembers(g topo.Group) { // steps: check
	if strangers := g.Difference(c.members()); strangers.Size() > 0 {
		Reject("the communicator lacks %s", words.Ranks(strangers.Members()))
	}
}

// summariesAgree panics if the grids differ, and tells the process's ranks if the groups do.
func (c *Comm) summariesAgree(all []summary) bool {
	joining := make([]int, len(all)) // by the first member of a group
	for _, b := range all {
		if b.agreed != all[0].agreed {
			panic(engine.Disagreement("grid"))
		}
		if b.size > 0 && b.color == b.first {
			joining[b.first]++
		}
	}
	for suspect, b := range all {
		if b.size > 0 && (!c.passSameGroup(all, suspect, b.first) || suspect == b.first && joining[b.first] != b.size) {
			for _, rank := range c.own {
				p := &c.comms[rank].proposal
				p.disputed, p.suspect = true, rank == suspect
			}
			return false
		}
	}
	return true
}

// passSameGroup compares two ranks' groups. In one process it needs no hashes, which would take
// ranks that share one group quadratic time.
func (c *Comm) passSameGroup(all []summary, a, b int) bool {
	if c.spans {
		return all[a].members == all[b].members
	}
	return c.comms[a].proposal.Members.Compare(c.comms[b].proposal.Members) == topo.Identical
}

func (c *Comm) answerSummaries(all []summary) {
	colors := map[int][]int{} // the ranks that pass each color that is passed in this process
	for _, rank := range c.own {
		colors[all[rank].color] = nil
	}
	delete(colors, topo.Undefined)
	for rank, b := range all {
		if joining, wanted := colors[b.color]; wanted {
			colors[b.color] = append(joining, rank)
		}
	}
	for _, color := range slices.Sorted(maps.Keys(colors)) {
		joining := colors[color]
		slices.SortStableFunc(joining, func(a, b int) int { return cmp.Compare(all[a].key, all[b].key) })
		context := all[joining[0]].context
		if !c.spans {
			context = c.self.team.newContext()
		}
		c.answer(joining, context)
	}
}

// answer makes a communicator of these ranks of c, and gives it to those in this process.
func (c *Comm) answer(joining []int, context uint64) {
	ids, grid := make([]int, len(joining)), line(len(joining))
	for i, rank := range joining {
		ids[i] = c.ids[rank]
		if member := c.comms[rank]; member != nil && member.proposal.Grid != nil {
			grid = *member.proposal.Grid
		}
	}
	for i, made := range c.self.team.newGroup(c.self.Call.Kind.String(), ids, grid, context).comms {
		if made != nil {
			c.comms[joining[i]].proposal.answer = made
		}
	}
}
