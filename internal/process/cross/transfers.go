package cross

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

// This file lists the blocks of the calls in which each has one sender and one receiver. routing.go moves them.

// A Transfer is a block that one rank has for another.
type Transfer struct{ From, To, Bytes int }

// transfers makes the job's transfers, in a message to each process that has a receiver. Src(i) is the ith
// of its Sends, and Dst(i) the ith of its Receives. Two ranks have at most one each way.
func transfers(r *routes) {
	for i, t := range r.Sends {
		r.send(end{Transfer: t, at: schedule.Src(i)})
	}
	for i, t := range r.Receives {
		r.receive(end{Transfer: t, at: schedule.Dst(i)})
	}
}

func agreed(r *routes) {
	transfers(r)
	r.rendezvous = none
}

// An end is one side of a transfer.
type end struct {
	Transfer
	key int // orders the transfers between two ranks, and is the same at both ends
	at  schedule.Span
	// counts and strides are set if the block is a box of a halo, whose cells have size bytes.
	counts, strides []int
	size            int
}

// routes has a process's ends, by the process at the other end.
type routes struct {
	*Job
	out, in    [][]end
	rendezvous rendezvousKind
}

// routed returns the plan that moves the blocks which list adds to its routes.
func routed(list func(*routes)) func(Transport, *Job, int) bool {
	return func(x Transport, p *Job, segment int) (more bool) {
		r := routes{p, make([][]end, p.Processes), make([][]end, p.Processes), byStages}
		list(&r)
		for _, all := range [...][][]end{r.out, r.in} {
			for process, ends := range all {
				var unfinished bool
				all[process], unfinished = r.cut(ends, segment)
				more = more || unfinished
			}
		}
		p.route(x, segment, r.rendezvous, &r)
		return more
	}
}

func bytesOf(ends []end) (n int) {
	for i := range ends {
		n += ends[i].Bytes
	}
	return n
}

func (r *routes) bytesTo(process int) int   { return bytesOf(r.out[process]) }
func (r *routes) bytesFrom(process int) int { return bytesOf(r.in[process]) }
func (r *routes) copyOwn(x Transport)       { copyEnds(x, r.in[r.Process], r.out[r.Process]) }

func (r *routes) pack(x Transport, to int, message schedule.Span) {
	copyEnds(x, packed(r.out[to], message), r.out[to])
}

func (r *routes) unpack(x Transport, from int, message schedule.Span) {
	copyEnds(x, r.in[from], packed(r.in[from], message))
}

func (r *routes) send(e end)    { r.out[r.holders[e.To]] = append(r.out[r.holders[e.To]], e) }
func (r *routes) receive(e end) { r.in[r.holders[e.From]] = append(r.in[r.holders[e.From]], e) }

// sendBlock adds a block of a rank's Src, if that rank is a member.
func (r *routes) sendBlock(from, block, to, key int) {
	if i, own := r.member(from); own {
		r.send(end{Transfer: Transfer{from, to, r.Bytes}, key: key, at: schedule.Src(i).Plus(block * r.Bytes)})
	}
}

// receiveBlock adds a block of a rank's Dst, if that rank is a member.
func (r *routes) receiveBlock(to, block, from, key int) {
	if i, own := r.member(to); own {
		r.receive(end{Transfer: Transfer{from, to, r.Bytes}, key: key, at: schedule.Dst(i).Plus(block * r.Bytes)})
	}
}

// cut sorts the ends that two processes share, and narrows each to its part in one segment.
func (r *routes) cut(ends []end, segment int) (narrowed []end, more bool) {
	segments := r.segmentsFor(bytesOf(ends))
	if segment >= segments {
		return nil, false
	}
	slices.SortFunc(ends, func(a, b end) int { return cmp.Or(a.From-b.From, a.To-b.To, a.key-b.key) })
	for i := range ends {
		ends[i].narrow(segment, segments)
	}
	return ends, segment+1 < segments
}

// narrow leaves the ith of so many parts. A box is cut across its longest side.
func (e *end) narrow(i, parts int) {
	if e.counts == nil {
		lo, hi := topo.Block(e.Bytes, parts, i)
		e.at, e.Bytes = e.at.Plus(lo), hi-lo
		return
	}
	dim := slices.Index(e.counts, slices.Max(e.counts))
	lo, hi := topo.Block(e.counts[dim], parts, i)
	e.at, e.Bytes = e.at.Plus(lo*e.strides[dim]*e.size), e.Bytes/e.counts[dim]*(hi-lo)
	e.counts = slices.Clone(e.counts)
	e.counts[dim] = hi - lo
}

// packed returns where these ends lie in a message.
func packed(ends []end, message schedule.Span) []end {
	ends = slices.Clone(ends)
	for i := range ends {
		e := &ends[i]
		e.at, message = message, message.Plus(e.Bytes)
		if e.counts != nil {
			e.strides = halo.Strides(e.counts)
		}
	}
	return ends
}

func copyEnds(x Transport, dsts, srcs []end) {
	var all moves
	for i, dst := range dsts {
		if src := srcs[i]; dst.counts != nil && dst.Bytes > 0 {
			all.list = append(all.list, move{dst.at, src.at, dst.Bytes, &boxShape{dst.counts, dst.strides, src.strides}})
			all.bytes += dst.Bytes
		} else {
			all.add(dst.at, src.at, dst.Bytes)
		}
	}
	all.share(x)
}

// gather takes a message from each process to the root's.
func gather(r *routes) {
	for rank := range r.facing(r.Root) {
		r.sendBlock(rank, 0, r.Root, 0)
		r.receiveBlock(r.Root, rank, rank, 0)
	}
}

// scatter takes a message to each process from the root's.
func scatter(r *routes) {
	for rank := range r.facing(r.Root) {
		r.sendBlock(r.Root, rank, rank, 0)
		r.receiveBlock(rank, 0, r.Root, 0)
	}
}

// neighbors takes a message to each process that has a neighbour.
func neighbors(r *routes, blockForEachSide bool) {
	for _, own := range r.Own {
		for side, peer := range halo.SidesOf(r.Grid, own) {
			block := 0
			if blockForEachSide {
				block = side
			}
			if peer != topo.NoRank {
				r.sendBlock(own, block, peer, halo.Opposite(side))
				r.receiveBlock(own, side, peer, side)
			}
		}
	}
}

// haloExchange takes a message to each process that has a neighbour. A box is known at both ends by the
// direction in which its receiver sees it.
func haloExchange(r *routes) {
	for i, f := range r.Faces {
		for b, n := range f.Neighbours {
			box, way := &f.Boxes[b], 0
			for _, step := range n.Direction {
				way = 3*way + step
			}
			bytes := box.Counts[0] * box.PackedStrides[0] * f.Size
			r.send(end{Transfer{r.Own[i], n.Rank, bytes}, -way, schedule.Dst(i).Plus(box.Inner * f.Size), box.Counts, f.Strides, f.Size})
			r.receive(end{Transfer{n.Rank, r.Own[i], bytes}, way, schedule.Dst(i).Plus(box.Ghosts * f.Size), box.Counts, f.Strides, f.Size})
		}
	}
}
