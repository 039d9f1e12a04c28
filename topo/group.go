package topo

import (
	"fmt"
	"slices"
)

// A Group is an ordered set of members, which are ranks of the whole team. A
// member's position is its rank in the group. The zero value is the empty
// group. It is MPI_Group.
type Group struct {
	members []int
	ranks   map[int]int // the inverse of members
}

// A Range is the ranks First, First+Stride, … as far as Last, inclusive.
type Range struct{ First, Last, Stride int }

// A Relation says how two groups compare.
type Relation int

// The results of [Group.Compare].
const (
	Identical Relation = iota // the same members in the same order
	Similar                   // the same members in another order
	Unequal                   // different members
)

// String returns the relation's name.
func (r Relation) String() string {
	if r < Identical || r > Unequal {
		return fmt.Sprintf("Relation(%d)", int(r))
	}
	return [...]string{"Identical", "Similar", "Unequal"}[r]
}

// NewGroup returns the group of these members, in this order. A negative or
// repeated member is [ErrRank].
func NewGroup(members ...int) (Group, error) {
	g := groupOf(slices.Clone(members))
	for rank, m := range members {
		if m < 0 {
			return Group{}, fail("NewGroup", ErrRank, "member %d is negative", m)
		}
		if g.ranks[m] != rank {
			return Group{}, fail("NewGroup", ErrRank, "member %d is repeated", m)
		}
	}
	return g, nil
}

// groupOf takes ownership of members.
func groupOf(members []int) Group {
	if len(members) == 0 {
		return Group{}
	}
	ranks := make(map[int]int, len(members))
	for rank, m := range members {
		ranks[m] = rank
	}
	return Group{members, ranks}
}

// Size returns the number of members.
func (g Group) Size() int { return len(g.members) }

// Members returns a copy of the members, in rank order.
func (g Group) Members() []int { return slices.Clone(g.members) }

// Rank returns a member's rank in g, or [Undefined] if it is no member.
func (g Group) Rank(member int) int {
	if rank, ok := g.ranks[member]; ok {
		return rank
	}
	return Undefined
}

// String lists the members.
func (g Group) String() string { return fmt.Sprint(g.members) }

// Incl returns the members that have these ranks, in the order given. A rank
// out of range or repeated is [ErrRank], and more ranks than members is
// [ErrArgument]. It is MPI_Group_incl.
func (g Group) Incl(ranks ...int) (Group, error) {
	return g.pickRanks("Incl", ranks)
}

// Excl returns g without the members that have these ranks, in g's order. It
// fails as [Group.Incl] does. It is MPI_Group_excl.
func (g Group) Excl(ranks ...int) (Group, error) {
	return g.without(g.pickRanks("Excl", ranks))
}

// RangeIncl is [Group.Incl] of the ranks in these ranges. A stride that is zero
// or leads away from Last is [ErrArgument], and ranges that overlap or leave
// the group are [ErrRank]. It is MPI_Group_range_incl.
func (g Group) RangeIncl(r ...Range) (Group, error) {
	return g.pickRanges("RangeIncl", r)
}

// RangeExcl is [Group.Excl] of the ranks in these ranges. It fails as
// [Group.RangeIncl] does. It is MPI_Group_range_excl.
func (g Group) RangeExcl(r ...Range) (Group, error) {
	return g.without(g.pickRanges("RangeExcl", r))
}

// Union returns g's members, then those of h that g lacks.
func (g Group) Union(h Group) Group {
	return groupOf(slices.Concat(g.members, h.Difference(g).members))
}

// Intersection returns the members of g that are in h, in g's order.
func (g Group) Intersection(h Group) Group { return g.Difference(g.Difference(h)) }

// Difference returns the members of g that are not in h, in g's order.
func (g Group) Difference(h Group) Group {
	return groupOf(slices.DeleteFunc(g.Members(), func(m int) bool { return h.Rank(m) != Undefined }))
}

// Translate returns the rank in to of each of these ranks of g: [Undefined] if
// to lacks the member, and [NoRank] for NoRank. It is MPI_Group_translate_ranks.
func (g Group) Translate(ranks []int, to Group) ([]int, error) {
	out := make([]int, len(ranks))
	for i, rank := range ranks {
		if rank == NoRank {
			out[i] = NoRank
			continue
		}
		if err := checkRank("Translate", rank, g.Size()); err != nil {
			return nil, err
		}
		out[i] = to.Rank(g.members[rank])
	}
	return out, nil
}

// Compare says whether g and h have the same members, and in the same order. For
// copies of one group it takes constant time.
func (g Group) Compare(h Group) Relation {
	switch {
	case g.Size() > 0 && g.Size() == h.Size() && &g.members[0] == &h.members[0], slices.Equal(g.members, h.members):
		return Identical
	case g.Size() == h.Size() && g.Difference(h).Size() == 0:
		return Similar
	}
	return Unequal
}

// without returns g less the members that were picked, unless picking them has failed.
func (g Group) without(picked Group, err error) (Group, error) {
	if err != nil {
		return Group{}, err
	}
	return g.Difference(picked), nil
}

// pickRanks returns the members that have these ranks. Its errors name call.
func (g Group) pickRanks(call string, ranks []int) (Group, error) {
	if len(ranks) > g.Size() {
		return Group{}, fail(call, ErrArgument, "%d ranks are more than the group's %d", len(ranks), g.Size())
	}
	ranges := make([]Range, len(ranks))
	for i, rank := range ranks {
		ranges[i] = Range{rank, rank, 1}
	}
	return g.pickRanges(call, ranges)
}

// pickRanges returns the members whose ranks are in these ranges. Its errors name call.
func (g Group) pickRanges(call string, ranges []Range) (Group, error) {
	members, seen := make([]int, 0, len(ranges)), make([]bool, g.Size())
	for _, r := range ranges {
		if r.Stride == 0 || r.Stride > 0 && r.First > r.Last || r.Stride < 0 && r.First < r.Last {
			return Group{}, fail(call, ErrArgument, "stride %d does not lead from %d to %d", r.Stride, r.First, r.Last)
		}
		for rank := r.First; ; rank += r.Stride {
			if err := checkRank(call, rank, g.Size()); err != nil {
				return Group{}, err
			}
			if seen[rank] {
				return Group{}, fail(call, ErrRank, "rank %d is repeated", rank)
			}
			seen[rank] = true
			members = append(members, g.members[rank])
			// rank is not negative here, so neither side can overflow.
			if r.Stride > 0 && r.Last-rank < r.Stride || r.Stride < 0 && rank+r.Stride < r.Last {
				break
			}
		}
	}
	return groupOf(members), nil
}

func checkRank(call string, rank, size int) error {
	if rank < 0 || rank >= size {
		return fail(call, ErrRank, "rank %d is outside [0, %d)", rank, size)
	}
	return nil
}
