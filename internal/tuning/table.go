package tuning

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
)

// A Shape is what the choice knows of a plan: how a communicator's ranks lie on the machine.
type Shape struct {
	Ranks, PerL3, Dims int
	// Placed says that each rank has a core of its own.
	Placed bool
	// Wide says that a rendezvous goes by hops. Rank 0 then reads so many Sources in all.
	Wide    bool
	Sources int
	// Rank 0 has so many Stages, which cross so many kinds of Boundaries, of L3s, NUMA nodes and sockets.
	Levels, Stages, Boundaries int
	CrossesL3s, CrossesSockets bool
	// A rank reads Operands vectors to finish an eager reduction, and Subtrees at the last stage of a staged one.
	Operands, Subtrees int
}

func (s *Shape) flat() bool { return s.Levels == 1 }

// A Table is a row, with the limits that follow from it for one shape. It does not change.
type Table struct {
	Row
	Shape
	// Thin is the longest block with which an Alltoall goes by levels, or 0.
	Thin int
	// Parcels are the most bytes that one sender of a v form stages, in all its parcels together.
	Parcels struct{ Gatherv, Allgatherv, Scatterv, Alltoallv int }
	// Regather is the most bytes, of all the ranks together, that the root of a Gatherv on one level copies alone.
	Regather int
	// A halo is packed whole if its Faces have so many bytes in all, and staged if it is all packed and has so many.
	Faces struct{ Packed, Staged int }

	limits     limits
	streamFrom int // for one rank
}

// limits are the most bytes that are staged, or eager: of a vector, or in the third
// line of all the blocks together.
type limits struct {
	allreduce, reduce, reduceScatter, scan, bcast int
	eagerReduce, eagerBcast                       int
	allgather, gather, scatter, alltoall          int
	// scatterByHops is the longest vector with which a staged ReduceScatter goes by hops.
	scatterByHops int
}

const (
	// Up to so many ranks, a line for each pair of them costs less than a hand-off for each level.
	fewRanks = 48
	// Inside an L3, a rank reads and combines so many lines in the time that a lent phase takes.
	linesInAPhase = 28
	// LongestThin bounds Thin, since each level copies a thin block once more.
	LongestThin = 3 * elem.Line
	// inlineBytes of a payload travel in the line of its flag: see meet.Inline.
	inlineBytes = 24
)

// NewTable returns the table of a row and a shape.
func NewTable(row *Row, shape Shape) *Table {
	t := &Table{Row: *row, Shape: shape, streamFrom: row.Stream/shape.PerL3 + min(1, row.Stream%shape.PerL3)}
	if !t.Placed { // among very many ranks, a vector with an element for each would otherwise cost n² bytes of scratch
		const allTiles, allPartials, least = 2 << 20, 16 << 20, 256
		t.Tile = min(t.Tile, max(least, allTiles/t.Ranks))
		t.Partial = min(t.Partial, max(least, allPartials/t.Ranks))
	}
	t.limitForL1()
	switch {
	case t.CrossesL3s:
		t.limitForLinks()
	case t.Wide:
		t.limitForHops()
	}
	// A sender of a v form does the same work as in the call whose blocks are equal.
	p := &t.Parcels
	p.Gatherv, p.Allgatherv, p.Scatterv, p.Alltoallv = 2*t.Stage, 2*t.Stage, 2*t.Stage, 2*t.Stage
	t.Faces.Packed, t.Faces.Staged = t.Stage/2, t.Stage
	if t.Ranks == 2 {
		t.Faces.Packed, t.Faces.Staged = max(t.Faces.Packed, t.PairStage), max(t.Stage, t.PairStage)
		p.Allgatherv, p.Alltoallv = max(p.Allgatherv, t.PairStage), max(p.Alltoallv, 2*t.PairStage)
	}
	if t.Ranks > 2 {
		p.Scatterv = min(t.limits.scatter, t.Ranks*t.Stage)
		p.Gatherv = min(p.Gatherv, 2*t.limits.gather) // going on as a Gather takes two more rendezvous
	}
	t.Regather = p.Gatherv
	if t.Ranks == 2 { // there is little copying to share out
		t.Regather *= 2
	}
	return t
}

// Staging saves the hand-offs of the lent form, and pays for that with bytes: every rank reads
// the data at every stage. Inside one L3 it pays for as long as the copies stay in L1.
func (t *Table) limitForL1() {
	everyStage := 2 * t.Stage / (1 + t.Stages)
	t.limits = limits{
		allreduce: everyStage, reduce: everyStage, reduceScatter: everyStage, scan: everyStage, scatterByHops: everyStage,
		bcast:       everyStage / 2,                                   // lending lets both sides copy, so it pays sooner
		eagerReduce: 2 * t.Stage / t.Operands, eagerBcast: everyStage, // a started call pays more to lend
		allgather: t.Stage, gather: t.Stage, scatter: 2 * t.Stage, alltoall: 2 * t.Stage,
	}
	if l := &t.limits; t.Ranks == 2 {
		l.allreduce, l.reduce, l.scan = max(everyStage, t.PairFold), max(everyStage, t.PairFold), max(everyStage, t.PairFold)
	}
	if t.flat() {
		// The root copies all the blocks of a staged Gather. Lending shares that work
		// out for one more rendezvous, and so gains more with each rank beyond the second.
		t.limits.gather = t.Ranks * t.Stage / max(1, 2*(t.Ranks-2))
	}
}

// limitForHops is for a wide plan in one L3. There a rank reads a staged vector from
// every source, where a lender reads it once, and its rendezvous is as quick.
func (t *Table) limitForHops() {
	l, fromEach := &t.limits, t.worthFromEachSource()
	l.allreduce, l.reduce, l.scan = min(l.allreduce, fromEach), min(l.reduce, fromEach), min(l.scan, fromEach)
	l.eagerReduce = min(l.eagerReduce, 3*fromEach/2)
	if !t.flat() { // on one level, a rank reads only its own share
		l.reduceScatter, l.gather = min(l.reduceScatter, 5*fromEach/2), t.Stage/3
		l.eagerBcast = t.Stage // a payload is read in one go, and lending waits at every level
		return
	}
	l.gather = min(l.gather, t.Ranks*fromEach)
	l.scan = min(l.scan, inlineBytes) // a fetch at each of its stages costs more than a second rendezvous
}

// limitForLinks is for ranks in several L3s. All the ranks behind a link share it, so a limit
// falls with the number that read across. The factors put each one near where the two forms
// take equally long in the model of package count, whose tests hold them there.
func (t *Table) limitForLinks() {
	// With many L3s in one socket, two wide rendezvous take less than the stages of one.
	l, worth, cheapToLend := &t.limits, t.Stage, !t.CrossesSockets && t.Ranks > 4*t.PerL3
	if cheapToLend {
		worth /= 2
	}
	everyRank := 18 * worth / (t.Ranks + 64)
	l.allreduce = min(l.allreduce, everyRank/t.Subtrees)
	l.allgather = min(l.allgather, 2*everyRank)
	l.eagerReduce = min(l.eagerReduce, 9*t.Stage/t.Ranks/t.Operands)
	l.eagerBcast = min(l.eagerBcast, 2*t.Stage*(t.Levels-1)/max(1, t.Ranks-t.PerL3))
	l.bcast = l.eagerBcast
	// In a Reduce or a Gather, one rank of each node carries the data to the root.
	l.reduce, l.gather = worth/(1+t.Stages), min(worth/3, 2*everyRank)
	// In a ReduceScatter, Scatter or Alltoall, a rank reads only its own part at the last stage. Lending adds a
	// closing rendezvous, which takes a hand-off for each boundary.
	l.reduceScatter, l.scatter, l.alltoall = 7*worth/(1+t.Stages)/3, 3*t.Stage*t.Boundaries, 4*t.Stage
	l.scatterByHops = l.reduceScatter
	if t.Wide {
		// A hop reads whole lines from each source, so a part of one more is not worth it.
		fromEach := 2 * t.worthFromEachSource() // phases between L3s are slower
		l.allreduce = wholeLines(min(l.allreduce, fromEach))
		l.reduce = wholeLines(min(l.reduce, fromEach, 2*everyRank/(1+t.Subtrees)))
	}
	if t.Wide && t.CrossesSockets {
		l.bcast = min(7*l.bcast/4, t.Stage/2) // the far socket reads the root's neighbours, and not only the root
		l.reduceScatter, l.scatterByHops = min(l.reduceScatter, 3*everyRank), everyRank/2
	}
	if cheapToLend {
		l.allreduce, l.reduce, l.gather = 2*l.allreduce/3, 2*l.reduce/3, 0
		l.reduceScatter = 3 * l.reduceScatter / 2 // its lent form still has to search for the shares
		l.scatterByHops = l.reduceScatter
	}
	l.scan = l.allreduce
	if t.Ranks > fewRanks {
		t.Thin = min(3*t.Ranks/2, LongestThin)
	}
}

// wholeLines rounds a limit down to whole lines, unless it is less than one.
func wholeLines(n int) int { return max(n/elem.Line*elem.Line, min(n, elem.Line)) }

// worthFromEachSource returns how many bytes a rank can read from each source of its
// hops, in the time of a lent reduction's phases inside one L3.
func (t *Table) worthFromEachSource() int {
	return linesInAPhase * elem.Line * (2*t.Levels - 1) / t.Sources
}

// Thresholds returns the lengths in bytes at which calls change their form, so that tests can try both sides.
func (t *Table) Thresholds() []int {
	l, p, n := t.limits, t.Parcels, t.Ranks
	all := []int{
		l.allreduce, l.reduce, l.reduceScatter, l.scan, l.bcast, l.scatterByHops, l.eagerReduce, l.eagerBcast,
		l.allgather / n, l.gather / n, l.scatter / n, l.alltoall / n, t.Thin, max(0, t.Thin-1),
		p.Gatherv / n, t.Regather / n, p.Scatterv / n, p.Alltoallv / n, t.Stage,
	}
	slices.Sort(all)
	return slices.Compact(all)
}
