package comm

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
)

// A blockPlace says where a rank's block lies.
type blockPlace struct {
	rank   int
	memory elem.Ref
}

// NeedBlocksApart is collective, and refuses blocks of which any two overlap. A rendezvous compares only a few pairs.
func (c *Comm) NeedBlocksApart(block []byte) { // steps: check
	places := slices.DeleteFunc(gatherToLeader(c, blockPlace{c.rank, elem.RefOf(block)}), func(p blockPlace) bool {
		return p.memory.Len == 0 || c.ranks[p.rank] == nil // another process's leader checks that
	})
	slices.SortStableFunc(places, func(a, b blockPlace) int { return cmp.Compare(a.memory.Addr, b.memory.Addr) })
	for i := 1; i < len(places); i++ {
		if a, b := places[i-1], places[i]; a.memory.Overlaps(b.memory) {
			Reject("the blocks of ranks %d and %d overlap", c.ids[a.rank], c.ids[b.rank])
		}
	}
}
