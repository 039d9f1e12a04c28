package schedule

import (
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

// NeighborAllgather gives each block of a rank's Dst the Src of the neighbour on
// that side. NeighborAlltoall gives it the block of that Src which faces the rank.
//
//	staged  s stages, and then a rank reads v from each neighbour
//	lent    one phase of the same, after which a rank waits only for its neighbours
//	crossed the meeting, and a message to each process that has a neighbour
var (
	NeighborAllgather Crossable = neighbors{}
	NeighborAlltoall  Crossable = neighbors{blockForEachSide: true}
)

type neighbors struct{ blockForEachSide bool }

// Sides returns the rank on the low and on the high side of rank in each dimension.
func (p *Plan) Sides(rank int) []int { return p.sides()[rank] }

func (a neighbors) srcBytes(j *Job) int {
	if a.blockForEachSide {
		return len(j.Sides(0)) * j.Bytes
	}
	return j.Bytes
}

// facing returns where the block that leaves by a side lies in a Src.
func (a neighbors) facing(j *Job, side int) int {
	if a.blockForEachSide {
		return side * j.Bytes
	}
	return 0
}

func opposite(side int) int { return side ^ 1 }

func (a neighbors) Stages(j *Job) bool { return j.fits(j.Bytes, j.Small) && a.srcBytes(j) <= 2*j.Small }

func (a neighbors) Stage(x Meeting, j *Job, seat *Seat) {
	rank := seat.Rank
	x.Reserve(0, a.srcBytes(j))
	x.Copy(Post(rank), Src(rank), a.srcBytes(j))
	swapAll(x, seat)
	for side, peer := range j.Sides(rank) {
		if peer != topo.NoRank {
			x.Copy(Dst(rank).Plus(side*j.Bytes), Post(peer).Plus(a.facing(j, opposite(side))), j.Bytes)
		}
	}
}

func (a neighbors) Lay(j *Job) {
	j.Layout = Layout{Phases: 1, Footprint: a.srcBytes(j) + len(j.Sides(0))*j.Bytes, EndsWithAll: j.Size <= 2}
}

func (a neighbors) Work(x Runner, j *Job, rank, _ int) {
	for side, peer := range j.Sides(rank) {
		switch {
		case peer == topo.NoRank:
		case j.Push:
			x.Copy(Dst(peer).Plus(opposite(side)*j.Bytes), Src(rank).Plus(a.facing(j, side)), j.Bytes)
		default:
			x.Copy(Dst(rank).Plus(side*j.Bytes), Src(peer).Plus(a.facing(j, opposite(side))), j.Bytes)
		}
	}
}

func (neighbors) Needs(needs []int, j *Job, rank, phase int) []int {
	for _, peer := range j.Sides(rank) {
		if phase > 0 && peer != topo.NoRank && peer != rank {
			needs = append(needs, peer)
		}
	}
	return needs
}

func (a neighbors) Cross(x Courier, p *Passage, stretch int) bool {
	r := p.newRoutes()
	for _, own := range p.Own {
		for side, peer := range halo.SidesOf(p.Grid, own) {
			block := 0
			if a.blockForEachSide {
				block = side
			}
			if peer != topo.NoRank {
				r.sendBlock(own, block, peer, opposite(side))
				r.receiveBlock(own, side, peer, side)
			}
		}
	}
	return r.cross(x, stretch)
}
