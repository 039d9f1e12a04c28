package schedule

import "math"

// This file is the first meeting of a Gatherv or an Allgatherv on several levels. It adds
// up the counts, and they also ride with it by doubling, to those who want them. The sum
// goes in the payload, since a meeting's own tally would cost a second line at each stage.
//
// All the ranks behind a link may read them across it, so they go as briefs of two
// bytes. A rank's post starts with its whole count, where a Survey finds any that did not come.
//
//	s stages, in which a rank that wants the counts reads 2n bytes in all

// A Brief is a count below LongCount, or one of the two constants.
type Brief uint16

const (
	// LongCount stands for a count whose block takes far longer to copy than its post to read.
	LongCount Brief = math.MaxUint16 - 1
	// Gap stands for all the counts of a half, from a rank that does not have them.
	Gap Brief = math.MaxUint16
)

const sumBytes, briefBytes = 8, 2

// A Count is a rank's Src in that meeting.
type Count struct {
	// Sum is that of the counts of all the ranks that it has heard of.
	Sum      uint64
	own, gap Brief
}

// NewCount returns that of a rank with so many elements.
func NewCount(n int) Count { return Count{uint64(n), Brief(min(n, int(LongCount))), Gap} }

// A Counting is a Meeting in which each message is a half's Sum, and then its briefs or a Gap.
type Counting interface {
	Meeting
	// Hear adds the Sum of In(stage) to the rank's, and reports whether briefs follow it.
	Hear(stage int) bool
}

// Collects returns the ranks whose briefs the seat's rank collects in its Dst. That is
// all of them if it wants the counts, which each rank chooses for itself. The ranks
// that carry them to a root cannot know what it has chosen.
func (s *Seat) Collects(root int, wants bool) Range {
	stages := 0
	switch {
	case wants:
		stages = len(s.Stages)
	case root != Everyone && root != s.Rank:
		stages = s.lastStage(root)
	}
	if stages == 0 {
		return Range{s.Rank, s.Rank + 1}
	}
	return s.Stages[stages-1].Range
}

// SpreadCounts is the meeting. It reports whether the rank has the briefs of all the ranks.
func SpreadCounts(x Counting, seat *Seat, collects Range) (complete bool) {
	rank := seat.Rank
	briefOf := func(of int) Span { return Dst(rank).Plus((of - collects.Lo) * briefBytes) }
	x.Copy(briefOf(rank), Src(rank).Plus(sumBytes), briefBytes)
	complete = true
	for stage, node := range seat.Stages {
		own, other := node.Halves(rank)
		briefs, n := Src(rank).Plus(sumBytes+briefBytes), briefBytes // the gap
		if complete {
			briefs, n = briefOf(own.Lo), own.Len()*briefBytes
		}
		x.Reserve(stage, sumBytes+n)
		x.Copy(Out(stage), Src(rank), sumBytes)
		x.Copy(Out(stage).Plus(sumBytes), briefs, n)
		x.Swap(stage)
		came := x.Hear(stage)
		complete = complete && came && collects.Has(other.Lo)
		if complete {
			x.Copy(briefOf(other.Lo), In(stage).Plus(sumBytes), other.Len()*briefBytes)
		}
	}
	return complete
}
