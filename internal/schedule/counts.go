package schedule

import (
	"math"

	"github.com/lockstep/lockstep/internal/elem"
)

// This file is the first meeting of a Gatherv or an Allgatherv on several levels. The
// counts ride with it by doubling, to those who want them.
//
// All the ranks behind a link may read them across it, so they go as briefs of two
// bytes. A rank's post has its whole count, where a Survey finds any that did not come.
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

const briefBytes = 2

// A Count is a rank's Src in that meeting, and then its post.
type Count struct {
	own, gap Brief
	Whole    int
}

// NewCount returns that of a rank with so many elements.
func NewCount(n int) Count { return Count{Brief(min(n, int(LongCount))), Gap, n} }

// A Counting is a Meeting in which the counts are spread.
type Counting interface {
	Meeting
	// HeardGap reports whether In(stage) starts with a Gap.
	HeardGap(stage int) bool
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
	x.Copy(briefOf(rank), Src(rank), briefBytes)
	complete = true
	for stage, node := range seat.Stages {
		own, other := node.Halves(rank)
		news, n := Src(rank).Plus(briefBytes), briefBytes
		switch {
		case stage == 0:
			news, n = Src(rank), elem.Size[Count]()
		case complete:
			news, n = briefOf(own.Lo), own.Len()*briefBytes
		}
		x.Reserve(stage, n)
		x.Copy(Out(stage), news, n)
		x.Swap(stage)
		complete = complete && collects.Has(other.Lo) && !x.HeardGap(stage)
		if complete {
			x.Copy(briefOf(other.Lo), In(stage), other.Len()*briefBytes)
		}
	}
	return complete
}
