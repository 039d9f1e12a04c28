package schedule

import "math"

// This file is the first rendezvous of a Gatherv or an Allgatherv on several levels. It adds
// up the counts, and they also ride with it, to those who want them. The sum
// goes in the payload, since a rendezvous's own tally would cost a second line at each stage.
//
// All the ranks behind a link may read them across it, so they go as briefs of two
// bytes. A rank's payload starts with its whole count, where a reader finds any that did not come.
//
//	s stages or k hops, in which a rank that wants the counts reads 2n bytes in all

// A Brief is a count below LongCount, or one of the two constants.
type Brief uint16

const (
	// LongCount stands for a count whose block takes far longer to copy than its payload to read.
	LongCount Brief = math.MaxUint16 - 1
	// Gap stands for all the counts of a run of ranks, from a rank that does not have them.
	Gap Brief = math.MaxUint16
)

const sumBytes, briefBytes = 8, 2

// CountHeader is how much of a message Hear reads: the Sum, and a brief or the Gap.
const CountHeader = sumBytes + briefBytes

// A Count is a rank's Src in the rendezvous of counts.
type Count struct {
	// Sum adds up the counts of all the ranks that the rank has heard of.
	Sum      uint64
	own, gap Brief
}

// NewCount returns the Count of a rank with so many elements.
func NewCount(n int) Count { return Count{uint64(n), Brief(min(n, int(LongCount))), Gap} }

// A Counting is a Rendezvous in which each message is a run's Sum, and then its briefs or a Gap.
type Counting interface {
	Rendezvous
	// Hear adds the Sum of a message to the rank's, and reports whether briefs follow it.
	// It is told whether the message is of ranks that come before this one.
	Hear(message Span, before bool) bool
}

// collects returns the ranks whose briefs the seat's rank collects in its Dst. That is
// all of them if it wants the counts, which each rank chooses for itself. The ranks
// that carry them to a root cannot know what it has chosen.
func (s *Seat) collects(root int, wants bool) Range {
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

// SpreadCounts is the rendezvous of counts. It reports whether the rank has the briefs of all the ranks.
func (p *Plan) SpreadCounts(x Counting, seat *Seat, collects Range) (complete bool) {
	s := spreader{x, seat.Rank, collects, true}
	x.Copy(s.briefOf(s.rank), Src(s.rank).Plus(sumBytes), briefBytes)
	if !seat.Wide {
		for stage, node := range seat.Stages {
			own, other := node.Halves(s.rank)
			s.send(stage, own.Range)
			x.Swap(stage)
			s.receive(In(stage), other.Range)
		}
	}
	for i, h := range seat.Hops {
		children := p.Block(h.Level, s.rank).Children
		s.send(h.Stage, children[h.Child])
		x.Hop(i)
		for source, from := range h.Sources {
			s.receive(Heard(i, source), children[from.Child])
		}
	}
	return s.complete
}

// A spreader is one rank in the rendezvous of counts.
type spreader struct {
	x        Counting
	rank     int
	collects Range
	complete bool // it has the briefs of all the ranks that it has heard of
}

func (s *spreader) briefOf(rank int) Span {
	return Dst(s.rank).Plus((rank - s.collects.Lo) * briefBytes)
}

// send fills the message of the rank's own run.
func (s *spreader) send(stage int, own Range) {
	briefs, n := Src(s.rank).Plus(sumBytes+briefBytes), briefBytes // the gap
	if s.complete {
		briefs, n = s.briefOf(own.Lo), own.Len()*briefBytes
	}
	s.x.Reserve(stage, sumBytes+n)
	s.x.Copy(Out(stage), Src(s.rank), sumBytes)
	s.x.Copy(Out(stage).Plus(sumBytes), briefs, n)
}

// receive takes in the message of another run.
func (s *spreader) receive(message Span, other Range) {
	came := s.x.Hear(message, other.Lo < s.rank)
	s.complete = s.complete && came && s.collects.Has(other.Lo)
	if s.complete {
		s.x.Copy(s.briefOf(other.Lo), message.Plus(sumBytes), other.Len()*briefBytes)
	}
}
