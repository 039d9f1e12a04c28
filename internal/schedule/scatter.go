package schedule

// Scatter deals the root's Src out to the ranks' Dst, in order.
//
//	staged  the root posts (n−1)·v; after s stages a rank reads v
//	lent    one phase, in which each rank reads v
//	crossed the meeting, and a message to each process from the root's
var Scatter Crossable = scatter{}

type scatter struct{ needsAll }

func (scatter) Stages(j *Job) bool {
	return j.fits(j.Bytes, j.Small) && j.Size*j.Bytes <= j.limits.scatter
}

func (scatter) Stage(x Meeting, j *Job, seat *Seat) {
	rank, block := seat.Rank, postedFor(j, j.Root, seat.Rank)
	if rank == j.Root {
		block = Src(rank).Plus(rank * j.Bytes)
		x.Reserve(0, (j.Size-1)*j.Bytes)
		postOthers(x, j, rank)
	}
	swapAll(x, seat)
	x.Copy(Dst(rank), block, j.Bytes)
}

func (scatter) Lay(j *Job) { j.Layout = onePhase(2 * j.Bytes) }

func (scatter) Work(x Runner, j *Job, rank, _ int) {
	x.Copy(Dst(rank), Src(j.Root).Plus(rank*j.Bytes), j.Bytes)
}

func (scatter) Cross(x Courier, p *Passage, stretch int) bool {
	r := p.newRoutes()
	for rank := range p.facing(p.Root) {
		r.sendBlock(p.Root, rank, rank, 0)
		r.receiveBlock(rank, 0, p.Root, 0)
	}
	return r.cross(x, stretch)
}
