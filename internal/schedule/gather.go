package schedule

// Gather gives the root's Dst all the ranks' Src, in order.
//
//	staged  s stages, in which the root reads n·v in all; or, in one L3, n posts
//	lent    one phase, in which each rank writes v
//	crossed the meeting, and a message from each process to the root's
var Gather Crossable = gather{}

type gather struct{ needsAll }

func (gather) Stages(j *Job) bool {
	return !j.Unequal && j.fits(j.Size*j.Bytes, j.limits.gather)
}

func (gather) Stage(x Meeting, j *Job, seat *Seat) {
	if !j.Flat() {
		stageDoubling(x, j, seat, seat.lastStage(j.Root))
		return
	}
	if seat.Rank != j.Root {
		x.Reserve(0, j.Bytes)
		allgather{}.Post(x, j, seat.Rank)
	}
	swapAll(x, seat)
	if seat.Rank == j.Root {
		allgather{}.Collect(x, j, seat.Rank)
	}
}

func (gather) Lay(j *Job) {
	j.Layout = onePhase(j.gathered() / j.PerL3)
	j.PeersFillDst = j.Size > 1
}

// The root's peers do the copying, all at once.
func (gather) Work(x Runner, j *Job, rank, _ int) {
	start := j.blockStart(x, rank)
	x.Copy(Dst(j.Root).Plus(start), Src(rank), j.blockStart(x, rank+1)-start)
}

func (gather) Cross(x Courier, p *Passage, stretch int) bool {
	r := p.newRoutes()
	for rank := range p.facing(p.Root) {
		r.sendBlock(rank, 0, p.Root, 0)
		r.receiveBlock(p.Root, rank, rank, 0)
	}
	return r.cross(x, stretch)
}

// A Deposit is the rest of a Gatherv whose ranks have learnt where their blocks go, so
// that its meeting need not add up their lengths again. The job's Bytes is their total.
//
//	lent  one phase, in which each rank writes its block
type Deposit struct {
	needsAll
	// Block is where the rank's own lies in the root's Dst.
	Block Range
}

// Stages reports that it is always lent.
func (*Deposit) Stages(*Job) bool { return false }

// Stage is never called.
func (*Deposit) Stage(Meeting, *Job, *Seat) {}

// Lay sets the layout of a Gather.
func (*Deposit) Lay(j *Job) { j.Layout = onePhase(j.Bytes / j.PerL3) }

// Work is the task of the rank whose Block this is.
func (d *Deposit) Work(x Runner, j *Job, rank, _ int) {
	x.Copy(Dst(j.Root).Plus(d.Block.Lo), Src(rank), d.Block.Len())
}
