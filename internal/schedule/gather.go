package schedule

import "github.com/lockstep/lockstep/internal/tuning"

// Gather gives the root's Dst all the ranks' Src, in order.
//
//	staged  s stages, in which the root reads n·v in all; or, in one L3, n payloads
//	lent    one phase, in which each rank writes v
var Gather Algorithm = gather{}

type gather struct{ needsAll }

func (gather) Collective() tuning.Collective { return tuning.Gather }

func (gather) Stage(x Rendezvous, j *Job, seat *Seat) {
	if j.Doubling {
		stageDoubling(x, j, seat, seat.lastStage(j.Root))
		return
	}
	if seat.Rank != j.Root {
		x.Reserve(0, j.Bytes)
		allgather{}.Pack(x, j, seat.Rank)
	}
	swapAll(x, seat)
	if seat.Rank == j.Root {
		allgather{}.Collect(x, j, seat.Rank)
	}
}

// Lay leaves PeersFillDst unset, since a peer's block may be its own Src, which it writes as soon as it returns.
func (gather) Lay(j *Job) { j.Layout = onePhase(j.gathered() / j.PerL3) }

// The root's peers do the copying, all at once.
func (gather) Work(x Runner, j *Job, rank, _ int) {
	start := j.blockStart(x, rank)
	x.Copy(Dst(j.Root).Plus(start), Src(rank), j.blockStart(x, rank+1)-start)
}
