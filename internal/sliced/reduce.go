package sliced

import (
	"slices"

	"github.com/lockstep/lockstep/internal/move"
)

// Allreduce gives every rank's dst the reduction of all src.
func (j *Job) Allreduce() {
	top := len(j.levels) - 1
	j.reduce(j.openReduction(), func(lo, hi int) {
		children := j.levels[top].children
		first, _, _ := j.holder(children[0], lo)
		out := j.result(top, lo, hi, first, lo)
		j.spread(children[1:], lo, out, noRoot)
	}, func() { j.descend(top-1, noRoot) })
}

// Reduce gives root's dst the reduction of all src.
func (j *Job) Reduce(root int) {
	j.reduce(j.openReduction(), func(lo, hi int) { j.result(len(j.levels)-1, lo, hi, root, lo) }, nil)
}

// ReduceScatter gives each rank's dst its share of the reduction. Once the
// ranks have met, ends must return the byte at which each share ends.
func (j *Job) ReduceScatter(ends func() []int) {
	round := j.openReduction()
	bounds := ends()
	j.reduce(round, func(lo, hi int) {
		for lo < hi {
			owner, _ := slices.BinarySearch(bounds, lo+1)
			start, end := 0, min(hi, bounds[owner])
			if owner > 0 {
				start = bounds[owner-1]
			}
			j.result(len(j.levels)-1, lo, end, owner, lo-start)
			lo = end
		}
	}, nil)
}

// openReduction sets out the rank's scratch, meets the others, and returns the
// length of a round.
func (j *Job) openReduction() (round int) {
	j.prepare()
	tiles, partials := 1, min(2, len(j.levels)-1)*j.Partial
	for i := range j.levels {
		tiles = max(tiles, j.levels[i].tiles)
	}
	scratch := j.Peers.Scratch(partials + tiles*j.Tile)
	j.tiles = scratch[partials:]
	j.Peers.Open(scratch[:partials])
	if len(j.levels) == 1 || j.Len/j.narrowest < j.Partial {
		return j.Len
	}
	return j.Partial * j.narrowest
}

// reduce takes each round up through the levels. At the top it calls deliver
// for each piece of the rank's slice, and then after, if there is one.
func (j *Job) reduce(round int, deliver func(lo, hi int), after func()) {
	defer clear(j.views) // they would retain peers' buffers
	for j.lo = 0; j.lo < j.Len; j.lo = j.hi {
		if j.hi = j.lo + min(round, j.Len-j.lo); j.lo > 0 {
			j.Peers.Meet()
		}
		for i := range j.levels {
			l, top := &j.levels[i], i == len(j.levels)-1
			if i > 0 {
				j.Peers.Meet()
			}
			for lo, end := j.slice(l.block, j.rank); lo < end && (top || l.size() > 1); {
				hi := j.piece(l, lo, end, j.Tile)
				if top {
					deliver(lo, hi)
				} else {
					j.combine(i, lo, hi, j.partial(i, l.block, lo, hi))
				}
				lo = hi
			}
		}
		if after != nil {
			after()
		}
	}
}

// partial returns bytes [lo, hi) of block b's result at a level. Levels take
// turns at two buffers, so that one is read while the next is written.
func (j *Job) partial(level int, b block, lo, hi int) []byte {
	if b.size() == 1 {
		return j.Peers.Src(b.lo, lo, hi)
	}
	rank, start, _ := j.holder(b, lo)
	at := level%2*j.Partial + lo - start
	return j.Peers.Partial(rank, at, at+hi-lo)
}

// combine sets out to bytes [lo, hi) of the result of the rank's block at a level.
func (j *Job) combine(level, lo, hi int, out []byte) {
	l := &j.levels[level]
	for i, child := range l.children {
		j.views[i] = j.partial(level-1, child, lo, hi)
	}
	if len(l.merges) == 0 {
		move.Copy(j.Type, out, j.views[0], move.Pull)
		return
	}
	for i := range l.tiles {
		j.views[len(l.children)+i] = j.tiles[i*j.Tile:][:hi-lo]
	}
	last := len(l.merges) - 1
	for _, m := range l.merges[:last] {
		j.Kernel.Apply(j.views[m.out], j.views[m.left], j.views[m.right])
	}
	j.Kernel.Apply(out, j.views[l.merges[last].left], j.views[l.merges[last].right])
}

// result combines bytes [lo, hi) into rank's dst at byte at, and returns them
// where they are still in this core's L1.
func (j *Job) result(level, lo, hi, rank, at int) []byte {
	dst := j.Peers.Dst(rank, at, at+hi-lo)
	if rank == j.rank || !move.PreferPush {
		j.combine(level, lo, hi, dst)
		return dst
	}
	out := j.tiles[:hi-lo]
	j.combine(level, lo, hi, out)
	move.Copy(j.Type, dst, out, j.way())
	return out
}
