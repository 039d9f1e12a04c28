package sliced

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/topo"
)

// Peers is how a rank reaches the ranks' memory, its own included. Every byte
// that crosses between ranks is asked for here.
type Peers interface {
	// Open lends the rank's buffers, with this one for partial results, and
	// meets the others. The caller of a job meets them once more after it.
	Open(partials []byte)
	// Meet is a barrier.
	Meet()
	// Check unwinds if the run has failed.
	Check()
	// Scratch returns n bytes of the rank's own, once in a job.
	Scratch(n int) []byte

	// Src, Partial and Dst return bytes [lo, hi) of one of a rank's buffers.
	Src(rank, lo, hi int) []byte
	Partial(rank, lo, hi int) []byte
	Dst(rank, lo, hi int) []byte
}

// Sizes are the buffer sizes of a job, in bytes.
type Sizes struct {
	// Tile is how much is combined at a time, so that it stays in L1.
	Tile int
	// Partial is how much of a level's result a rank keeps. It sets how much of
	// the vector makes one round, up and down, when there are several levels.
	Partial int
}

// A Job is one call, as one rank sees it. All ranks' jobs agree.
type Job struct {
	*Part
	Peers  Peers
	Type   *elem.Type
	Kernel *kernel.Kernel // nil for a broadcast
	Len    int            // bytes in the vector
	Sizes

	grain  int // bytes by which slices are cut: whole records, and whole lines
	lo, hi int // the bytes of the current round
	tiles  []byte
}

// prepare makes the sizes multiples of the grain, and no larger than is needed.
func (j *Job) prepare() {
	record := max(1, j.Type.Size)
	if j.Kernel != nil {
		record *= j.Kernel.Width
	}
	j.grain = record
	for j.grain%elem.Line != 0 && j.grain < j.Tile {
		j.grain *= 2
	}
	fit := func(size int) int { return max(1, min(size/j.grain, j.Len/j.grain+1)) * j.grain }
	j.Tile, j.Partial = fit(j.Tile), fit(j.Partial)
	j.lo, j.hi = 0, j.Len
}

// slice returns the bytes of the round that rank holds in block b.
func (j *Job) slice(b block, rank int) (lo, hi int) {
	lo, hi = topo.Block(j.grains(), b.size(), rank-b.lo)
	return j.offset(lo), j.offset(hi)
}

// holder returns the member of b that holds byte at, and that member's slice.
func (j *Job) holder(b block, at int) (rank, lo, hi int) {
	if b.size() == 1 {
		return b.lo, j.lo, j.hi
	}
	grain, size, longer := (at-j.lo)/j.grain, j.grains()/b.size(), j.grains()%b.size()
	if rank = b.lo + grain/(size+1); rank >= b.lo+longer {
		rank = b.lo + (grain-longer)/size
	}
	lo, hi = j.slice(b, rank)
	return rank, lo, hi
}

func (j *Job) grains() int { return (j.hi - j.lo + j.grain - 1) / j.grain }

func (j *Job) offset(grains int) int { return j.lo + min(j.hi-j.lo, grains*j.grain) }

// piece returns the end of a run of at most most bytes from lo, inside which
// no child of l changes holder.
func (j *Job) piece(l *level, lo, hi, most int) int {
	j.Peers.Check()
	hi = lo + min(hi-lo, most)
	for _, child := range l.children {
		_, _, end := j.holder(child, lo)
		hi = min(hi, end)
	}
	return hi
}
