package schedule

// ReduceScatter gives each rank's Dst its share of the reduction of all Src. The
// lengths of the shares are added up along with the meeting.
//
//	staged  s stages, in each of which a rank reads v; or k hops, and v from each child
//	lent    2k-1 phases; a rank reads v and writes v/n
//	crossed as Reduce to everyone; Counts has the bytes of each rank's share
var ReduceScatter Crossable = reduceScatter{}

type reduceScatter struct{ byLevels }

func (reduceScatter) Stages(j *Job) bool { return j.fits(j.Bytes, j.limits.reduceScatter) }

func (reduceScatter) Stage(x Meeting, j *Job, seat *Seat) {
	var top pending
	top.meet(x, j, seat, j.reductions, seat.Wide && j.Bytes <= j.limits.scatterByHops)
	top.into(x, j, Dst(seat.Rank), Range{x.ShareStart(seat.Rank), x.ShareStart(seat.Rank + 1)})
}

func (reduceScatter) Lay(j *Job) { j.layLevels(j.Bytes, j.reductions.widths, 0) }

func (reduceScatter) Work(x Runner, j *Job, rank, phase int) {
	t := j.task(rank, phase)
	if t.rising {
		t.rise(x, j.reductions)
		return
	}
	var owner int
	var share Range
	for lo, hi := t.slice.Lo, 0; lo < t.slice.Hi && t.top(); lo = hi {
		if !share.Has(lo) {
			owner, share = x.Share(lo)
		}
		hi = min(t.pieceEnd(lo, t.tile), share.Hi)
		t.conclude(x, j.reductions, owner, lo-share.Lo, lo, hi)
	}
}

func (reduceScatter) Cross(x Courier, p *Passage, stretch int) bool {
	f, more := p.newForest(x, p.Grid.Dims(), p.runs, stretch)
	starts := startsOf(p.Counts)
	f.reduce(Everyone, func(bytes Range, data Span) {
		var all moves
		for i, rank := range p.Own {
			part := bytes.within(Range{starts[rank], starts[rank+1]})
			all.add(Dst(i).Plus(part.Lo-starts[rank]), data.Plus(part.Lo-bytes.Lo), part.Len())
		}
		all.share(x)
	})
	return more
}
