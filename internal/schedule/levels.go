package schedule

import (
	"math"

	"github.com/lockstep/lockstep/internal/elem"
)

// This file is what the lent forms that go by levels share.
//
// The ranks of a block cut the vector into slices, and each holds one. Going up,
// a holder folds its slice of the children's results. Going down, it copies its
// slice to the rank of each child that holds the same bytes. So a boundary is
// crossed by one vector's worth, and not by one for each rank behind it, and a
// rank waits only for the holders that it reads from or is written by.
//
// A long vector goes up and down in rounds, so that partial results stay in cache.

// rounds is how a job's phases map to rounds and levels.
type rounds struct {
	grain    int // slices are cut by whole records, and whole lines
	tile     int // a multiple of the grain
	length   int // of the whole vector
	perRound int // bytes
	rising   int // the phases of a round that lie below the top on the way up
	// A rank keeps so many vectors for each level below the top.
	widths []int
	spare  int // the further vectors that a scan keeps for each level
}

// layLevels lays out a vector of so many bytes. If widths is nil it only goes down.
func (j *Job) layLevels(length int, widths []int, spare int) {
	j.Layout = Layout{Footprint: length, EndsWithAll: j.Flat()}
	j.grain = max(1, j.Record)
	for j.grain%elem.Line != 0 && j.grain < j.Tuning.Tile {
		j.grain *= 2
	}
	j.tile = max(1, j.Tuning.Tile/j.grain) * j.grain
	j.length, j.perRound, j.Phases = length, length, len(j.Levels)
	if widths == nil || j.Flat() {
		return
	}
	j.rising, j.widths, j.spare = len(j.Levels)-1, widths, spare
	share := 0.0 // of a round, that a rank keeps
	for level := range j.rising {
		share += float64(widths[level]+spare) / float64(j.Levels[level].narrowest)
	}
	grains := math.Ceil(float64(j.Tuning.Partial) / share / float64(j.grain))
	j.perRound = int(min(grains, float64(Ceil(length, j.grain)))) * j.grain
	j.Phases = Ceil(length, j.perRound) * (j.rising + len(j.Levels))
	j.Kept = j.keptAt(j.rising)
}

// room is the longest slice at a level.
func (j *Job) room(level int) int {
	return Ceil(j.perRound/j.grain, j.Levels[level].narrowest) * j.grain
}

// keptAt returns where a level's vectors start in Kept.
func (j *Job) keptAt(level int) (at int) {
	for below := range level {
		at += (j.widths[below] + j.spare) * j.room(below)
	}
	return at
}

// A task is one rank's share of one phase.
type task struct {
	*Job
	round  Range // bytes
	grains int64 // in the round
	level  int
	rising bool
	rank   int
	block  *Block
	slice  Range // the bytes that the rank holds in the block
}

func (j *Job) task(rank, phase int) task {
	t := task{Job: j, round: Range{0, j.length}, rank: rank}
	if j.rising > 0 {
		each := j.rising + len(j.Levels)
		t.round.Lo, phase = phase/each*j.perRound, phase%each
		t.round.Hi = t.round.Lo + min(j.perRound, j.length-t.round.Lo)
	}
	t.level, t.rising = phase, phase < j.rising
	if !t.rising {
		t.level = len(j.Levels) - 1 - (phase - j.rising)
	}
	t.grains, t.block = int64(Ceil(t.round.Len(), j.grain)), j.Block(t.level, rank)
	t.slice = t.sliceOf(t.block.Range, rank)
	return t
}

func (t *task) top() bool { return t.level == len(t.Levels)-1 }

// sliceOf returns the bytes that rank holds in b. When there are more ranks than
// grains, those that hold one are spread evenly.
func (t *task) sliceOf(b Range, rank int) Range {
	edge := func(rank int) int {
		return t.round.Lo + int(min(int64(t.round.Len()), t.grains*int64(rank-b.Lo)/int64(b.Len())*int64(t.grain)))
	}
	return Range{edge(rank), edge(rank + 1)}
}

// holder returns the member of b that holds a byte, and its slice.
func (t *task) holder(b Range, at int) (rank int, slice Range) {
	if b.Len() == 1 {
		return b.Lo, t.round
	}
	grain := int64((at - t.round.Lo) / t.grain)
	rank = b.Lo + int(((grain+1)*int64(b.Len())-1)/t.grains)
	return rank, t.sliceOf(b, rank)
}

// pieceEnd returns the end of a piece of the slice, from lo and of at most most
// bytes, inside which no child changes holder.
func (t *task) pieceEnd(lo, most int) int {
	hi := lo + min(t.slice.Hi-lo, most)
	for _, child := range t.block.Children {
		_, slice := t.holder(child, lo)
		hi = min(hi, slice.Hi)
	}
	return hi
}

// partial returns where b's result at a level lies, from the byte at.
func (t *task) partial(level int, b Range, at int) Vectors {
	if b.Len() == 1 {
		return t.vectors(Src(b.Lo).Plus(at))
	}
	rank, slice := t.holder(b, at)
	return Vectors{Kept(rank).Plus(t.keptAt(level) + at - slice.Lo), t.room(level)}
}

// foldChildren folds bytes [lo, hi) of the children's results into out.
func (t *task) foldChildren(x Runner, fold *Fold, out Vectors, lo, hi int) {
	var runs [MostChildren]Vectors
	for i, child := range t.block.Children {
		runs[i] = t.partial(t.level-1, child, lo)
	}
	fold.RunFrom(x, runs[:], 0, out, hi-lo)
}

// rise keeps the rank's slice of its block's result.
func (t *task) rise(x Runner, fold *Fold) {
	for lo, hi := t.slice.Lo, 0; lo < t.slice.Hi && t.block.Len() > 1; lo = hi {
		hi = t.pieceEnd(lo, t.tile)
		t.foldChildren(x, fold, t.partial(t.level, t.block.Range, lo), lo, hi)
	}
}

// spread copies data to bytes [lo, hi) of the Dst of each child's holder. It
// leaves out the child that has the rank except, which has the data already.
func (t *task) spread(x Runner, data Span, lo, hi, except int) {
	children, own := t.block.Children, t.block.childOf(t.rank)
	for i := range children {
		if child := children[After(own, i, len(children))]; !child.Has(except) {
			rank, _ := t.holder(child, lo)
			x.Copy(Dst(rank).Plus(lo), data, hi-lo)
		}
	}
}

// spreadPiece is the most that is spread at a time. All but the first copy of a
// piece then come from L1.
func (t *task) spreadPiece() int {
	if len(t.block.Children) <= 2 {
		return t.length
	}
	return t.tile
}

// nobody is a rank that no child has.
const nobody = -1

// byLevels is the Needs of the forms in this file.
type byLevels struct{}

func (byLevels) Needs(needs []int, j *Job, rank, phase int) []int {
	if phase == j.Phases { // the rank's block has waited for all who are further away
		b := j.Block(0, rank)
		for i := 1; i < b.Len(); i++ {
			needs = append(needs, b.Lo+After(rank-b.Lo, i, b.Len()))
		}
		return needs
	}
	t := j.task(rank, phase)
	switch {
	case !t.rising && !t.top():
		return t.holders(needs, j.Block(t.level+1, rank).Range)
	case t.level > 0 && j.rising > 0:
		for _, child := range t.block.Children {
			needs = t.holders(needs, child)
		}
	}
	return needs
}

// holders appends the other ranks that hold, in b, any of the rank's slice.
func (t *task) holders(ranks []int, b Range) []int {
	for at := t.slice.Lo; at < t.slice.Hi; {
		rank, slice := t.holder(b, at)
		if rank != t.rank {
			ranks = append(ranks, rank)
		}
		at = slice.Hi
	}
	return ranks
}
