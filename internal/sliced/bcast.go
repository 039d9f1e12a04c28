package sliced

import (
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
)

const noRoot = -1

// Bcast gives every other rank's dst the root's src.
func (j *Job) Bcast(root int) {
	j.prepare()
	j.Peers.Open(nil)
	j.handDown(len(j.levels)-1, root)
	j.descend(len(j.levels)-2, root)
}

// descend hands the round down from a level whose holders have been sent it.
func (j *Job) descend(from, root int) {
	for level := from; level >= 0; level-- {
		j.Peers.Meet()
		j.handDown(level, root)
	}
}

// handDown gives the rank's slice at a level to the children's holders. The
// blocks around a root need nothing sent: they read the root.
func (j *Job) handDown(level, root int) {
	l := &j.levels[level]
	most := j.Tile // so that all but the first copy come from L1
	if len(l.children) <= 2 {
		most = max(1, kernel.Chunk/j.grain) * j.grain
	}
	for lo, end := j.slice(l.block, j.rank); lo < end; {
		hi := j.piece(l, lo, end, most)
		if l.has(root) {
			j.spread(l.children, lo, j.Peers.Src(root, lo, hi), root)
		} else {
			j.spread(l.children, lo, j.Peers.Dst(j.rank, lo, hi), root)
		}
		lo = hi
	}
}

// spread copies data to byte lo of each block's holder, but for the root's block.
func (j *Job) spread(blocks []block, lo int, data []byte, root int) {
	for _, b := range blocks {
		if b.has(root) {
			continue
		}
		rank, _, _ := j.holder(b, lo)
		way := j.way()
		if rank == j.rank && way == move.Push {
			way = move.Pull
		}
		move.Copy(j.Type, j.Peers.Dst(rank, lo, lo+len(data)), data, way)
	}
}

// way says how to write another rank's dst.
func (j *Job) way() move.Way {
	if move.Beyond(j.Len * j.levels[0].size()) {
		return move.Stream
	}
	return move.Push
}
