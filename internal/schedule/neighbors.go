package schedule

import (
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/topo"
)

// NeighborAllgather gives each block of a rank's Dst the Src of the neighbour on
// that side. NeighborAlltoall gives it the block of that Src which faces the rank.
//
//	staged  s stages, and then a rank reads v from each neighbour
//	lent    one phase, in which a rank copies v for each neighbour, and then waits only for its neighbours
var (
	NeighborAllgather Algorithm = neighbors{tuning.NeighborAllgather}
	NeighborAlltoall  Algorithm = neighbors{tuning.NeighborAlltoall}
)

type neighbors struct{ collective tuning.Collective }

// Sides returns the rank on the low and on the high side of rank in each dimension.
func (p *Plan) Sides(rank int) []int { return p.sides()[rank] }

func (a neighbors) srcBytes(j *Job) int { return a.facing(j, len(j.Sides(0))-1) + j.Bytes }

// facing returns where the block that leaves by a side lies in a Src.
func (a neighbors) facing(j *Job, side int) int {
	if a.collective == tuning.NeighborAlltoall {
		return side * j.Bytes
	}
	return 0
}

func (a neighbors) Collective() tuning.Collective { return a.collective }

func (a neighbors) Stage(x Rendezvous, j *Job, seat *Seat) {
	rank := seat.Rank
	x.Reserve(0, a.srcBytes(j))
	x.Copy(Payload(rank), Src(rank), a.srcBytes(j))
	swapAll(x, seat)
	for side, peer := range j.Sides(rank) {
		if peer != topo.NoRank {
			x.Copy(Dst(rank).Plus(side*j.Bytes), Payload(peer).Plus(a.facing(j, halo.Opposite(side))), j.Bytes)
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
			x.Copy(Dst(peer).Plus(halo.Opposite(side)*j.Bytes), Src(rank).Plus(a.facing(j, side)), j.Bytes)
		default:
			x.Copy(Dst(rank).Plus(side*j.Bytes), Src(peer).Plus(a.facing(j, halo.Opposite(side))), j.Bytes)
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
