package cross

import (
	"slices"

	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/topo"
)

// This file has the forms whose data rides with the rendezvous, or goes up and down the tiers.

// barrier takes log p messages.
func barrier(x Transport, p *Job, _ int) bool {
	p.rendezvous(x)
	return false
}

// bcast goes as a reduction whose tree has one leaf.
func bcast(x Transport, p *Job, segment int) bool {
	f, more := p.newForest(x, nil, []holding{{schedule.Range{Lo: 0, Hi: 1}, p.holders[p.Root]}}, segment, p.isShort())
	f.first, _ = p.member(p.Root)
	f.reduce(schedule.Everyone, f.toMembers)
	return more
}

// reduce takes log p messages of v for each subtree or, if long, 2v in all to up to 16 processes a tier.
func reduce(x Transport, p *Job, segment int) bool {
	f, more := p.newForest(x, p.Grid.Dims(), p.holdings, segment, p.isShort())
	if p.Root == schedule.Everyone {
		f.whole = 0
		f.reduce(schedule.Everyone, f.toMembers)
		return more
	}
	if root, own := p.member(p.Root); own {
		f.whole = root
	}
	f.reduce(p.holders[p.Root], f.toMembers)
	return more
}

// reduceScatter goes as a reduction to everyone, or to one process if a segment has only its shares. Counts has the bytes of each rank's share.
func reduceScatter(x Transport, p *Job, segment int) bool {
	f, more := p.newForest(x, p.Grid.Dims(), p.holdings, segment, p.isShort())
	starts, to := startsOf(p.Counts), schedule.Everyone
	for _, h := range p.holdings {
		if f.bytes.Len() > 0 && starts[h.Lo] <= f.bytes.Lo && f.bytes.Hi <= starts[h.Hi] {
			to = h.process
		}
	}
	f.reduce(to, func(bytes schedule.Range, data schedule.Span) {
		var all moves
		for i, rank := range p.Own {
			part := bytes.Within(schedule.Range{Lo: starts[rank], Hi: starts[rank+1]})
			all.add(schedule.Dst(i).Plus(part.Lo-starts[rank]), data.Plus(part.Lo-bytes.Lo), part.Len())
		}
		all.share(x)
	})
	return more
}

// parts goes as a reduction to everyone. Counts has each rank's number of parts, and Src(i) is the
// ith of all the members' parts.
func parts(x Transport, p *Job, segment int) bool {
	f, more := p.newForest(x, nil, p.holdingsOf(func(rank int) int { return p.Counts[rank] }), segment, p.isShort())
	f.whole = 0
	f.reduce(schedule.Everyone, f.toMembers)
	return more
}

// scan takes log p messages of v for each subtree. What a process hears in the rendezvous is the other
// leaves, as subtrees. None of those has a member in it, so each lies wholly before that member or wholly after.
func scan(x Transport, p *Job, segment int, exclusive bool) bool {
	f, more := p.newForest(x, nil, p.holdings, segment, true)
	// Nobody needs the last processes' values, if each process's ranks follow those of the one before.
	inTurn := slices.IsSorted(p.holders)
	_, heard := f.carry(func(half schedule.Range) bool { return inTurn && half.Hi == p.Processes })
	last := p.Own[len(p.Own)-1]
	values := slices.DeleteFunc(inOrder(append(heard, f.ownLeaves()...)), func(v value) bool { return v.subtree.Lo > last })
	p.shareTiles(x, f.bytes.Len(), len(values), func(x Worker, tile schedule.Range) {
		sofar := schedule.NewPrefix(x, f.leaves, tile.Len())
		for _, v := range values {
			if v.at.Buffer() == schedule.InSrc {
				sofar.PassRank(x, v.at.Of(), f.bytes.Lo+tile.Lo, exclusive)
			} else {
				sofar.Push(x, v.at.Plus(tile.Lo), v.subtree.Len())
			}
		}
	})
	return more
}

// allgather doubles as the staged form does: log p messages, in which each block comes once. Counts, if any,
// has the blocks' lengths. A segment is the same fraction of every block.
func allgather(x Transport, p *Job, segment int) bool {
	lengths := p.Counts
	if lengths == nil {
		lengths = slices.Repeat([]int{p.Bytes}, p.Grid.Size())
	}
	starts := startsOf(lengths)
	segments := max(1, schedule.Ceil(starts[len(lengths)], p.segmentBytes(p.Processes)))
	part := func(rank int) schedule.Range {
		lo, hi := topo.Block(lengths[rank], segments, segment)
		return schedule.Range{Lo: lo, Hi: hi}
	}
	bytesIn := func(processes *schedule.Node) (n int) {
		for rank := range p.ranksIn(processes.Range) {
			n += part(rank).Len()
		}
		return n
	}
	at := make([]schedule.Span, len(lengths)) // each rank's part, once the process has it
	for i, rank := range p.Own {
		at[rank] = schedule.Src(i).Plus(part(rank).Lo)
	}
	for _, stage := range p.stages {
		own, other := stage.Halves(p.Process)
		out := x.Reserve(bytesIn(own))
		var packing moves
		for rank := range p.ranksIn(own.Range) {
			packing.add(out.Plus(packing.bytes), at[rank], part(rank).Len())
		}
		packing.share(x)
		in := p.swap(x, stage, segment, out, packing.bytes, bytesIn(other))
		for rank := range p.ranksIn(other.Range) {
			at[rank], in = in, in.Plus(part(rank).Len())
		}
	}
	x.EndRendezvous()
	var all moves
	for rank := range at {
		all.add(schedule.Dst(0).Plus(starts[rank]+part(rank).Lo), at[rank], part(rank).Len())
	}
	all.shareForEach(x, len(p.Own))
	return segment+1 < segments
}
