package schedule

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
)

// limits are the most bytes that are staged or posted: of a vector, or in the last
// row of all the blocks together.
type limits struct {
	allreduce, reduce, reduceScatter, scan, bcast int
	postedReduce, postedBcast                     int
	allgather, gather, scatter, alltoall          int
	// scatterByHops is the longest vector with which a staged ReduceScatter goes by hops.
	scatterByHops int
	// thin is the longest block with which an Alltoall goes by levels.
	thin int
}

const (
	// Up to so many ranks, a line for each pair of them costs less than a hand-off for each level.
	fewRanks = 48
	// Inside an L3, a rank reads and combines so many lines in the time that a lent phase takes.
	linesInAPhase = 28
	// No longer block is thin, since each level copies it once more.
	longestThin = 3 * elem.Line
)

// Staging saves the hand-offs of the lent form, and pays for that with bytes: every
// rank reads the data at every stage. Inside one L3 it pays for as long as the
// copies stay in L1.
func (p *Plan) stagingLimits() limits {
	seat := p.Seat(0)
	everyStage := 2 * p.Small / (1 + len(seat.Stages))
	l := limits{
		allreduce: everyStage, reduce: everyStage, reduceScatter: everyStage,
		bcast:        everyStage / 2,                                         // lending lets both sides copy, so it pays sooner
		postedReduce: 2 * p.Small / p.topOperands(), postedBcast: everyStage, // a started call pays more to lend
		allgather: p.Small, gather: p.Small, scatter: 2 * p.Small, alltoall: 2 * p.Small,
	}
	l.scan, l.scatterByHops = everyStage, everyStage
	if p.Flat() {
		// The root copies all the blocks of a staged Gather. Lending shares that work
		// out for one more meeting, and so gains more with each rank beyond the second.
		l.gather = p.Size * p.Small / max(1, 2*(p.Size-2))
	}
	if p.Top.Distance == SameL3 {
		if !p.Flat() {
			l.postedBcast = p.Small // a post is read in one go, and lending waits at every level
		}
		if p.Wide() {
			l.lowerForHops(p, &seat)
		}
		return l
	}

	// Between L3s, all the ranks behind a link share it, so a limit falls with the
	// number that read across. The factors put each one near where the two forms take
	// equally long in the model of package count, whose tests hold them there.
	// With many L3s in one socket, two wide meetings take less than the stages of one.
	worth, cheapToLend := p.Small, p.Top.Distance < OtherSocket && p.Size > 4*p.PerL3
	if cheapToLend {
		worth /= 2
	}
	everyRank := 18 * worth / (p.Size + 64)
	l.allreduce = min(l.allreduce, everyRank/p.topSubtrees())
	l.allgather = min(l.allgather, 2*everyRank)
	l.postedReduce = min(l.postedReduce, 9*p.Small/p.Size/p.topOperands())
	l.postedBcast = min(l.postedBcast, 2*p.Small*(len(p.Levels)-1)/max(1, p.Size-p.PerL3))
	l.bcast = l.postedBcast
	// In these, one rank of each node carries the data to the root.
	l.reduce, l.gather = worth/(1+len(seat.Stages)), min(worth/3, 2*everyRank)
	// In these, a rank reads only its own part at the last stage, and lending adds a
	// close, which takes a hand-off for each boundary.
	l.reduceScatter, l.scatter, l.alltoall = 7*worth/(1+len(seat.Stages))/3, 3*p.Small*seat.boundaries(), 4*p.Small
	l.scatterByHops = l.reduceScatter
	if p.Wide() {
		// A hop reads whole lines from each source, so a part of one more is not worth it.
		fromEach := 2 * p.worthFromEachSource(&seat) // phases between L3s are slower
		l.allreduce = wholeLines(min(l.allreduce, fromEach))
		l.reduce = wholeLines(min(l.reduce, fromEach, 2*everyRank/(1+p.topSubtrees())))
	}
	if p.Wide() && p.Top.Distance == OtherSocket {
		l.bcast = min(7*l.bcast/4, p.Small/2) // the far socket reads the root's neighbours, and not only the root
		l.reduceScatter, l.scatterByHops = min(l.reduceScatter, 3*everyRank), everyRank/2
	}
	if cheapToLend {
		l.allreduce, l.reduce, l.gather = 2*l.allreduce/3, 2*l.reduce/3, 0
		l.reduceScatter = 3 * l.reduceScatter / 2 // its lent form still has to search for the shares
		l.scatterByHops = l.reduceScatter
	}
	l.scan = l.allreduce
	if p.Size > fewRanks {
		l.thin = min(3*p.Size/2, longestThin)
	}
	return l
}

// lowerForHops is for a wide plan in one L3. There a rank reads a staged vector from
// every source, where a lender reads it once, and meets as quickly.
func (l *limits) lowerForHops(p *Plan, seat *Seat) {
	fromEach := p.worthFromEachSource(seat)
	l.allreduce, l.reduce, l.scan = min(l.allreduce, fromEach), min(l.reduce, fromEach), min(l.scan, fromEach)
	l.postedReduce = min(l.postedReduce, 3*fromEach/2)
	if !p.Flat() { // on one level, a rank reads only its own share
		l.reduceScatter, l.gather = min(l.reduceScatter, 5*fromEach/2), p.Small/3
		return
	}
	l.gather = min(l.gather, p.Size*fromEach)
	l.scan = min(l.scan, slotBytes) // a fetch at each of its stages costs more than a second meeting
}

// wholeLines rounds a limit down to whole lines, unless it is less than one.
func wholeLines(n int) int { return max(n/elem.Line*elem.Line, min(n, elem.Line)) }

// worthFromEachSource returns how many bytes a seat can read from each source of its
// hops, in the time of a lent reduction's phases inside one L3.
func (p *Plan) worthFromEachSource(seat *Seat) int {
	sources := 0
	for _, h := range seat.Hops {
		sources += len(h.Sources)
	}
	return linesInAPhase * elem.Line * (2*len(p.Levels) - 1) / sources
}

// boundaries returns how many kinds of boundary the seat's stages cross.
func (s *Seat) boundaries() (kinds int) {
	widest := SameL3
	for _, node := range s.Stages {
		if node.Distance > widest {
			widest, kinds = node.Distance, kinds+1
		}
	}
	return kinds
}

// ParcelLimits are the most bytes that one sender stages, in all its parcels together.
type ParcelLimits struct{ Gatherv, Allgatherv, Scatterv, Alltoallv int }

// OfGather returns the limit of a Gatherv to root, or of an Allgatherv if that is Everyone.
func (l *ParcelLimits) OfGather(root int) int {
	if root == Everyone {
		return l.Allgatherv
	}
	return l.Gatherv
}

// parcelLimits follows the limits of the calls whose blocks are equal, where a sender does the same work.
func (p *Plan) parcelLimits() ParcelLimits {
	l := ParcelLimits{Gatherv: 2 * p.Small, Allgatherv: 2 * p.Small, Scatterv: 2 * p.Small, Alltoallv: 2 * p.Small}
	if p.Size > 2 {
		l.Scatterv = min(p.limits.scatter, p.Size*p.Small)
		l.Gatherv = min(l.Gatherv, 2*p.limits.gather) // going on as Gather takes two more meetings
	}
	return l
}

// topOperands returns how many vectors each rank reads to finish a posted reduction.
func (p *Plan) topOperands() int { return len(p.TopFold().merges) + 1 }

// topSubtrees returns the most vectors that a rank reads at the last stage of a staged one.
func (p *Plan) topSubtrees() int {
	return max(len(p.reductions.ofNode[p.Top.Left.id].Cover), len(p.reductions.ofNode[p.Top.Right.id].Cover))
}

// Thresholds returns the lengths in bytes at which calls change their form.
func (p *Plan) Thresholds() []int {
	l := p.limits
	all := []int{
		l.allreduce, l.reduce, l.reduceScatter, l.scan, l.bcast, l.scatterByHops, l.postedReduce, l.postedBcast,
		l.allgather / p.Size, l.gather / p.Size, l.scatter / p.Size, l.alltoall / p.Size, l.thin, max(0, l.thin-EnvelopeHeader),
		p.Parcels.Gatherv / p.Size, p.Parcels.Scatterv / p.Size, p.Parcels.Alltoallv / p.Size, p.Small,
	}
	slices.Sort(all)
	return slices.Compact(all)
}
