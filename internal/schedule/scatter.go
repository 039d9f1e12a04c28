package schedule

import "github.com/lockstep/lockstep/internal/tuning"

// Scatter deals the root's Src out to the ranks' Dst, in order.
//
//	staged  the root sends (n−1)·v; after s stages a rank reads v
//	lent    one phase, in which each rank reads v
var Scatter Algorithm = scatter{}

type scatter struct{ needsAll }

func (scatter) Collective() tuning.Collective { return tuning.Scatter }

func (scatter) Stage(x Rendezvous, j *Job, seat *Seat) {
	rank, block := seat.Rank, packedFor(j, j.Root, seat.Rank)
	if rank == j.Root {
		block = Src(rank).Plus(rank * j.Bytes)
		x.Reserve(0, (j.Size-1)*j.Bytes)
		packOthers(x, j, rank)
	}
	swapAll(x, seat)
	x.Copy(Dst(rank), block, j.Bytes)
}

func (scatter) Lay(j *Job) { j.Layout = onePhase(2 * j.Bytes) }

func (scatter) Work(x Runner, j *Job, rank, _ int) {
	x.Copy(Dst(rank), Src(j.Root).Plus(rank*j.Bytes), j.Bytes)
}
