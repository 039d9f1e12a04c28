package schedule

import "github.com/lockstep/lockstep/internal/tuning"

// ReduceScatter gives each rank's Dst its share of the reduction of all Src. The
// lengths of the shares are added up along with the rendezvous.
//
//	staged  s stages, in each of which a rank reads v; or k hops, and v from each child
//	lent    2k-1 phases; a rank reads v and writes v/n
var ReduceScatter Algorithm = reduceScatter{}

type reduceScatter struct{ byLevels }

func (reduceScatter) Collective() tuning.Collective { return tuning.ReduceScatter }

func (reduceScatter) Stage(x Rendezvous, j *Job, seat *Seat) {
	var top pending
	top.rendezvous(x, j, seat, j.reductions)
	top.into(x, j, Dst(seat.Rank), Range{x.ShareStart(seat.Rank), x.ShareStart(seat.Rank + 1)})
}

func (reduceScatter) Lay(j *Job) { j.layLevels(j.Bytes, j.reductions.widths, 0) }

func (reduceScatter) Work(x Runner, j *Job, rank, phase int) {
	t := j.task(rank, phase)
	if t.rising {
		t.rise(x, j.reductions.of(&t))
		return
	}
	var owner int
	var share Range
	for lo, hi := t.slice.Lo, 0; lo < t.slice.Hi && t.top(); lo = hi {
		if !share.Has(lo) {
			owner, share = x.Share(lo)
		}
		hi = min(t.pieceEnd(lo, t.tile), share.Hi)
		t.conclude(x, j.reductions.of(&t), Dst(owner).Plus(lo-share.Lo), lo, hi)
	}
}
