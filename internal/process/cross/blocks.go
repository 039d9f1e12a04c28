package cross

import (
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

// This file has the forms in which each block has one sender and one receiver: see transfers.go.

// gather takes a message from each process to the root's.
func gather(x Transport, p *Job, stretch int) bool {
	r := p.newRoutes()
	for rank := range p.facing(p.Root) {
		r.sendBlock(rank, 0, p.Root, 0)
		r.receiveBlock(p.Root, rank, rank, 0)
	}
	return r.cross(x, stretch)
}

// scatter takes a message to each process from the root's.
func scatter(x Transport, p *Job, stretch int) bool {
	r := p.newRoutes()
	for rank := range p.facing(p.Root) {
		r.sendBlock(p.Root, rank, rank, 0)
		r.receiveBlock(rank, 0, p.Root, 0)
	}
	return r.cross(x, stretch)
}

// alltoall takes a message to each process.
func alltoall(x Transport, p *Job, stretch int) bool {
	r := p.newRoutes()
	for _, own := range p.Own {
		for peer := range p.Grid.Size() {
			r.sendBlock(own, peer, peer, 0)
			r.receiveBlock(own, peer, peer, 0)
		}
	}
	return r.cross(x, stretch)
}

// neighbors takes a message to each process that has a neighbour.
func neighbors(x Transport, p *Job, stretch int, blockForEachSide bool) bool {
	r := p.newRoutes()
	for _, own := range p.Own {
		for side, peer := range halo.SidesOf(p.Grid, own) {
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
	return r.cross(x, stretch)
}

// haloExchange takes a message to each process that has a neighbour. A box is known at both ends by the
// direction in which its receiver sees it.
func haloExchange(x Transport, p *Job, stretch int) bool {
	r := p.newRoutes()
	for i, f := range p.Faces {
		for b, n := range f.Neighbours {
			box, way := &f.Boxes[b], 0
			for _, step := range n.Direction {
				way = 3*way + step
			}
			bytes := box.Counts[0] * box.PackedStrides[0] * f.Size
			r.send(end{Transfer{p.Own[i], n.Rank, bytes}, -way, schedule.Dst(i).Plus(box.Inner * f.Size), box, f.Strides})
			r.receive(end{Transfer{n.Rank, p.Own[i], bytes}, way, schedule.Dst(i).Plus(box.Ghosts * f.Size), box, f.Strides})
		}
	}
	return r.cross(x, stretch)
}
