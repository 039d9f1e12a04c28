package cross

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

// This file routes blocks that have one sender and one receiver each.
// After the rendezvous, all that one process has for another goes as one message.

// A Transfer is a block that one rank has for another.
type Transfer struct{ From, To, Bytes int }

// transfers makes the job's transfers, in a message to each process that has a receiver. Src(i) is the ith
// of its Sends, and Dst(i) the ith of its Receives. Two ranks have at most one each way.
func transfers(r routes) {
	for i, t := range r.Sends {
		r.send(end{Transfer: t, at: schedule.Src(i)})
	}
	for i, t := range r.Receives {
		r.receive(end{Transfer: t, at: schedule.Dst(i)})
	}
}

// An end is one side of a transfer.
type end struct {
	Transfer
	key int // orders the transfers between two ranks, and is the same at both ends
	at  schedule.Span
	// box and strides are set if the block is a box of a halo.
	box     *halo.Box
	strides []int
}

// routes has a process's ends, by the process at the other end.
type routes struct {
	*Job
	out, in [][]end
}

// routed returns the form that moves the blocks which list adds to its routes.
func routed(list func(routes)) *Form {
	return &Form{func(x Transport, p *Job, segment int) bool {
		r := routes{p, make([][]end, p.Processes), make([][]end, p.Processes)}
		list(r)
		return r.cross(x, segment)
	}}
}

func (r routes) send(e end)    { r.out[r.holders[e.To]] = append(r.out[r.holders[e.To]], e) }
func (r routes) receive(e end) { r.in[r.holders[e.From]] = append(r.in[r.holders[e.From]], e) }

// sendBlock adds a block of a rank's Src, if that rank is a member.
func (r routes) sendBlock(from, block, to, key int) {
	if i, own := r.member(from); own {
		r.send(end{Transfer: Transfer{from, to, r.Bytes}, key: key, at: schedule.Src(i).Plus(block * r.Bytes)})
	}
}

// receiveBlock adds a block of a rank's Dst, if that rank is a member.
func (r routes) receiveBlock(to, block, from, key int) {
	if i, own := r.member(to); own {
		r.receive(end{Transfer: Transfer{from, to, r.Bytes}, key: key, at: schedule.Dst(i).Plus(block * r.Bytes)})
	}
}

// cross plans a segment. Each pair of processes takes as many segments as its own bytes need.
func (r routes) cross(x Transport, segment int) (more bool) {
	if segment == 0 {
		r.rendezvous(x)
	}
	cut := func(ends []end) ([]end, int) {
		ends, bytes, unfinished := r.cut(ends, segment)
		more = more || unfinished
		return ends, bytes
	}
	for i := 1; i < r.Processes; i++ {
		to := schedule.After(r.Process, i, r.Processes)
		if ends, n := cut(r.out[to]); n > 0 {
			message := x.Reserve(n)
			copyEnds(x, packed(ends, message), ends)
			x.Send(to, message, n)
		}
	}
	dsts, _ := cut(r.in[r.Process])
	srcs, _ := cut(r.out[r.Process])
	copyEnds(x, dsts, srcs)
	for i := r.Processes - 1; i > 0; i-- {
		from := schedule.After(r.Process, i, r.Processes)
		if ends, n := cut(r.in[from]); n > 0 {
			copyEnds(x, ends, packed(ends, x.Receive(from, n)))
		}
	}
	return more
}

// cut sorts the ends that two processes share, and narrows them to one segment. Boxes go whole.
func (r routes) cut(ends []end, segment int) (narrowed []end, bytes int, more bool) {
	slices.SortFunc(ends, func(a, b end) int { return cmp.Or(a.From-b.From, a.To-b.To, a.key-b.key) })
	total := 0
	for _, e := range ends {
		total += e.Bytes
	}
	segments := schedule.Ceil(total, max(1, r.Segment/min(r.Processes, schedule.MostChildren)))
	if total > 0 && ends[0].box != nil {
		segments = 1
	}
	if segment >= segments {
		return nil, 0, false
	}
	for i := range ends {
		e := &ends[i]
		lo, hi := topo.Block(e.Bytes, segments, segment)
		e.at, e.Bytes, bytes = e.at.Plus(lo), hi-lo, bytes+hi-lo
	}
	return ends, bytes, segment+1 < segments
}

// packed returns where these ends lie in a message.
func packed(ends []end, message schedule.Span) []end {
	ends = slices.Clone(ends)
	for i := range ends {
		e := &ends[i]
		e.at, message = message, message.Plus(e.Bytes)
		if e.box != nil {
			e.strides = e.box.PackedStrides
		}
	}
	return ends
}

func copyEnds(x Transport, dsts, srcs []end) {
	var all moves
	for i, dst := range dsts {
		if src := srcs[i]; dst.box != nil {
			all.list = append(all.list, move{dst.at, src.at, dst.Bytes, &boxShape{dst.box.Counts, dst.strides, src.strides}})
			all.bytes += dst.Bytes
		} else {
			all.add(dst.at, src.at, dst.Bytes)
		}
	}
	all.share(x)
}

// gather takes a message from each process to the root's.
func gather(r routes) {
	for rank := range r.facing(r.Root) {
		r.sendBlock(rank, 0, r.Root, 0)
		r.receiveBlock(r.Root, rank, rank, 0)
	}
}

// scatter takes a message to each process from the root's.
func scatter(r routes) {
	for rank := range r.facing(r.Root) {
		r.sendBlock(r.Root, rank, rank, 0)
		r.receiveBlock(rank, 0, r.Root, 0)
	}
}

// alltoall takes a message to each process.
func alltoall(r routes) {
	for _, own := range r.Own {
		for peer := range r.Grid.Size() {
			r.sendBlock(own, peer, peer, 0)
			r.receiveBlock(own, peer, peer, 0)
		}
	}
}

// neighbors takes a message to each process that has a neighbour.
func neighbors(r routes, blockForEachSide bool) {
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
func haloExchange(r routes) {
	for i, f := range r.Faces {
		for b, n := range f.Neighbours {
			box, way := &f.Boxes[b], 0
			for _, step := range n.Direction {
				way = 3*way + step
			}
			bytes := box.Counts[0] * box.PackedStrides[0] * f.Size
			r.send(end{Transfer{r.Own[i], n.Rank, bytes}, -way, schedule.Dst(i).Plus(box.Inner * f.Size), box, f.Strides})
			r.receive(end{Transfer{n.Rank, r.Own[i], bytes}, way, schedule.Dst(i).Plus(box.Ghosts * f.Size), box, f.Strides})
		}
	}
}
