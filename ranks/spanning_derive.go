package ranks

import (
	"cmp"
	"hash/fnv"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/topo"
)

// This file makes communicators from one that spans processes. In each process the first
// member is sent every rank's proposal, in brief, and answers those of the members.

// A brief is a proposal as it travels. What has no fixed length goes as a hash.
type brief struct {
	color, key, first, size int // the last two are those of Create's group
	agreed, members         uint64
	context                 uint64 // for the new communicator, if the rank is its first
}

func hashOf(data []byte) uint64 {
	hash := fnv.New64a()
	hash.Write(data)
	return hash.Sum64()
}

// agreeAcross leaves an answer in each member's proposal.
func (c *Comm) agreeAcross() {
	p := &c.proposal
	own := brief{
		p.color, p.key, p.first, p.members.Size(),
		hashOf([]byte(p.agreed)), hashOf(elem.Bytes(p.members.Members())), c.self.team.newContext(),
	}
	var all []brief
	if c.remote.Index() == 0 {
		all = make([]brief, len(c.ranks))
	}
	crossOwn(c, schedule.Allgather, all, []brief{own}, 1, schedule.Everyone)
	if all != nil && c.briefsAgree(all) {
		c.answerBriefs(all)
	}
	c.sync()
}

// briefsAgree is proposalsAgree for briefs.
func (c *Comm) briefsAgree(all []brief) bool {
	joining := make([]int, len(all)) // by the first member of a group
	for _, b := range all {
		if b.agreed != all[0].agreed {
			panic(engine.Disagreement("grid"))
		}
		if b.size > 0 && b.color == b.first {
			joining[b.first]++
		}
	}
	suspect := slices.IndexFunc(all, func(b brief) bool {
		return b.size > 0 && (b.members != all[b.first].members || joining[b.first] != b.size)
	})
	if suspect >= 0 {
		for _, rank := range c.remote.Spread().Own {
			p := &c.comms[rank].proposal
			p.disputed, p.suspect = true, rank == suspect
		}
	}
	return suspect < 0
}

func (c *Comm) answerBriefs(all []brief) {
	colors := map[int][]int{} // the ranks that pass each of the members' colors
	for _, rank := range c.remote.Spread().Own {
		if color := all[rank].color; color != topo.Undefined {
			colors[color] = nil
		}
	}
	for rank, b := range all {
		if joining, wanted := colors[b.color]; wanted {
			colors[b.color] = append(joining, rank)
		}
	}
	for _, joining := range colors {
		slices.SortStableFunc(joining, func(a, b int) int { return cmp.Compare(all[a].key, all[b].key) })
		c.answer(joining, all[joining[0]].context)
	}
}
