package schedule

import (
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/tuning"
)

// Parts gives every rank's Dst the reduction of all ranks' parts, by the tree of a line
// over them. A rank first folds its own to their maximal subtrees, and its Src is those,
// one after another. For p parts there are at most w = 2·log p of them in any run.
//
//	staged  on one level; a rank reads every rank's subtrees
//	lent    2k-1 phases; a rank reads v for each subtree of a child, and writes v
//
// A Parts is one rank's view of one call, so it serves only blocking calls.
type Parts struct {
	byLevels
	total  int
	own    Range
	cuts   [][]int // by level: the first part of each child of the rank's block, and the block's end
	widths []int
}

// CollectParts ends a call on one level in which each rank has one part, and has sent that as its payload.
func CollectParts(x Runner, j *Job, rank int) {
	foldPayloads(x, j, j.scans(), 0, j.Block(0, rank), Dst(rank), rank)
}

// Cut learns who has which parts, from the shares of a rendezvous that has just ended.
func (p *Parts) Cut(x Runner, j *Job, rank int) {
	p.total, p.own = x.ShareStart(j.Size), Range{x.ShareStart(rank), x.ShareStart(rank + 1)}
	p.cuts, p.widths = slices.Grow(p.cuts[:0], len(j.Levels))[:len(j.Levels)], p.widths[:0]
	for level := range j.Levels {
		b, cuts := j.Block(level, rank), p.cuts[level][:0]
		for _, child := range b.Children {
			cuts = append(cuts, x.ShareStart(child.Lo))
		}
		p.cuts[level], p.widths = append(cuts, x.ShareStart(b.Hi)), append(p.widths, p.widest())
	}
}

// widest bounds the maximal subtrees of a run: it has at most two of each size.
func (p *Parts) widest() int { return 2 * bits.Len(uint(p.total)) }

// subtreeAt returns the maximal subtree of a run that starts at one of its parts.
func (p *Parts) subtreeAt(at int, run Range) Range {
	size := 1 << bits.Len(uint(run.Hi-at-1)) // enough for the rest of the run
	if at > 0 {
		size = min(size, at&-at)
	}
	if run.Hi < p.total && at+size > run.Hi { // only the tree's last subtrees may be short
		size /= 2
	}
	return Range{at, min(at+size, run.Hi)}
}

// subtreesBefore counts the maximal subtrees of a run that lie before a part.
func (p *Parts) subtreesBefore(part int, run Range) (n int) {
	for at := run.Lo; at < part; at = p.subtreeAt(at, run).Hi {
		n++
	}
	return n
}

// Subtrees returns how many vectors the rank's Src has.
func (p *Parts) Subtrees() int { return p.subtreesBefore(p.own.Hi, p.own) }

// A finder returns where a subtree's value is, if it is one of those to be joined.
type finder func(subtree Range) (Span, bool)

// join puts the maximal subtrees of a run at out, stride bytes apart.
func (p *Parts) join(x Runner, run Range, find finder, out Span, stride, n int) {
	x.ReserveTiles(bits.Len(uint(run.Len())) * n)
	for at := run.Lo; at < run.Hi; out = out.Plus(stride) {
		subtree := p.subtreeAt(at, run)
		if found := valueOf(x, subtree, find, out, 0, n); found != out {
			x.Copy(out, found, n)
		}
		at = subtree.Hi
	}
}

// valueOf returns where n bytes of a subtree's value are: where find says, or else in out. Tiles from free on are unused.
func valueOf(x Runner, subtree Range, find finder, out Span, free, n int) Span {
	if at, found := find(subtree); found {
		return at
	}
	mid := OneTree(nil).split(subtree)
	left := valueOf(x, Range{subtree.Lo, mid}, find, Tiles().Plus(free*n), free, n)
	right := valueOf(x, Range{mid, subtree.Hi}, find, Tiles().Plus((free+1)*n), free+1, n)
	x.Combine(out, left, right, n)
	return out
}

// FoldOwn folds the rank's own parts into its Kept. Here Src(i) is its ith part.
func (p *Parts) FoldOwn(x Runner, j *Job, rank int) {
	tile := max(1, j.Tuning.Tile/j.Record) * j.Record
	for lo := 0; lo < j.Bytes; lo += tile {
		p.join(x, p.own, func(subtree Range) (Span, bool) {
			return Src(subtree.Lo - p.own.Lo).Plus(lo), subtree.Len() == 1
		}, Kept(rank).Plus(lo), j.Bytes, min(tile, j.Bytes-lo))
	}
}

// inChild says which child of the rank's block at a level has a subtree, and as which of its own.
func (p *Parts) inChild(level int, subtree Range) (child, index int, found bool) {
	cuts := p.cuts[level]
	for cuts[child+1] <= subtree.Lo {
		child++
	}
	run := Range{cuts[child], cuts[child+1]}
	return child, p.subtreesBefore(subtree.Lo, run), subtree.Hi <= run.Hi
}

// Collective is part of [Algorithm], as are the methods below.
func (*Parts) Collective() tuning.Collective { return tuning.Parts }

// Stage sends the rank's subtrees.
func (p *Parts) Stage(x Rendezvous, j *Job, seat *Seat) {
	if n := p.Subtrees() * j.Bytes; n > 0 {
		x.Reserve(0, n)
		x.Copy(Payload(seat.Rank), Src(seat.Rank), n)
	}
	swapAll(x, seat)
	p.join(x, Range{0, p.total}, func(subtree Range) (Span, bool) {
		rank, index, found := p.inChild(0, subtree)
		return Payload(rank).Plus(index * j.Bytes), found
	}, Dst(seat.Rank), 0, j.Bytes)
}

// Lay leaves room for the widest run at each level, since ranks know only their own blocks.
func (p *Parts) Lay(j *Job) {
	j.layLevels(j.Bytes, p.widths, 0)
	j.PeersFillDst = j.Size > 1
}

// Work goes up as [Reduce] does, with the subtrees of the parts for those of the ranks.
func (p *Parts) Work(x Runner, j *Job, rank, phase int) {
	t := j.task(rank, phase)
	if !t.rising && !t.top() {
		t.spreadDown(x)
		return
	}
	cuts := p.cuts[t.level]
	run := Range{cuts[0], cuts[len(cuts)-1]}
	for lo, hi := t.slice.Lo, 0; lo < t.slice.Hi && (t.top() || t.block.Len() > 1); lo = hi {
		hi = t.pieceEnd(lo, t.tile)
		find := func(subtree Range) (Span, bool) {
			i, index, found := p.inChild(t.level, subtree)
			child, stride := t.block.Children[i], j.Bytes
			if child.Len() > 1 {
				stride = t.room(t.level - 1)
			}
			return t.partial(t.level-1, child, lo).Plus(index * stride), found
		}
		if t.rising {
			p.join(x, run, find, t.partial(t.level, t.block.Range, lo), t.room(t.level), hi-lo)
			continue
		}
		nearest, _ := t.holder(t.block.Children[t.block.childOf(rank)], lo)
		p.join(x, run, find, Dst(nearest).Plus(lo), 0, hi-lo)
		t.spread(x, Dst(nearest).Plus(lo), lo, hi, rank)
	}
}
