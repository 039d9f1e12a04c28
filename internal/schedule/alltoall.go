package schedule

// Alltoall copies block b of rank a's Src to block a of rank b's Dst.
//
//	staged, posted  a rank writes v for each other rank, and reads v from each
//	lent            one phase, in which a rank copies n·v; for thin blocks, see transpose.go
//	crossed         the meeting, and a message to each process
var Alltoall Startable = alltoall{}

type alltoall struct{ noClimb }

func (a alltoall) Stages(j *Job) bool {
	_, posts := a.Posts(j, 0)
	return posts || j.swapsBlocks()
}

func (a alltoall) Stage(x Meeting, j *Job, seat *Seat) { stagePosted(a, x, j, seat) }

func (alltoall) Posts(j *Job, _ int) (bytes int, ok bool) {
	return (j.Size - 1) * j.Bytes, !j.transposes() && j.fits(j.Bytes, j.Small) && j.Size*j.Bytes <= j.limits.alltoall
}

func (alltoall) Post(x Runner, j *Job, rank int) { postOthers(x, j, rank) }

// postOthers posts a Src of n blocks, but for rank's own. It leaves no gap, since a
// post's whole room is prefetched for the next call.
func postOthers(x Runner, j *Job, rank int) {
	own := Range{rank * j.Bytes, (rank + 1) * j.Bytes}
	if rank > 0 {
		x.Copy(Post(rank), Src(rank), own.Lo)
	}
	if rank < j.Size-1 {
		x.Copy(Post(rank).Plus(own.Lo), Src(rank).Plus(own.Hi), j.Size*j.Bytes-own.Hi)
	}
}

// postedFor returns where postOthers on one rank has put the block of another.
func postedFor(j *Job, from, to int) Span {
	if to > from {
		return Post(from).Plus((to - 1) * j.Bytes)
	}
	return Post(from).Plus(to * j.Bytes)
}

func (alltoall) Collect(x Runner, j *Job, rank int) {
	own := rank * j.Bytes
	for i := 1; i < j.Size && j.Bytes > 0; i++ {
		from := after(rank, i, j.Size)
		x.Copy(Dst(rank).Plus(from*j.Bytes), postedFor(j, from, rank), j.Bytes)
	}
	x.Copy(Dst(rank).Plus(own), Src(rank).Plus(own), j.Bytes)
}

func (alltoall) Lay(j *Job) {
	if j.transposes() {
		j.layTranspose()
		return
	}
	j.Layout = onePhase(2 * j.Size * j.Bytes)
	j.PeersFillDst = j.Size > 1
}

func (alltoall) Work(x Runner, j *Job, rank, phase int) {
	if j.transposes() {
		j.joinRows(x, rank, phase)
		return
	}
	for i := range j.Size {
		from, to := j.exchange(rank, i, j.Push)
		x.Copy(Dst(to).Plus(from*j.Bytes), Src(from).Plus(to*j.Bytes), j.Bytes)
	}
}

func (alltoall) Needs(needs []int, j *Job, rank, phase int) []int {
	if j.transposes() {
		return j.rowNeeds(needs, rank, phase)
	}
	return needsAll{}.Needs(needs, j, rank, phase)
}

func (alltoall) Cross(x Courier, p *Passage, stretch int) bool {
	r := p.newRoutes()
	for _, own := range p.Own {
		for peer := range p.Grid.Size() {
			r.sendBlock(own, peer, peer, 0)
			r.receiveBlock(own, peer, peer, 0)
		}
	}
	return r.cross(x, stretch)
}
