package schedule

import "github.com/lockstep/lockstep/internal/tuning"

// Alltoall copies block b of rank a's Src to block a of rank b's Dst.
//
//	staged, eager   a rank writes v for each other rank, and reads v from each
//	lent            one phase, in which a rank copies n·v; for thin blocks, see transpose.go
var Alltoall Startable = alltoall{}

type alltoall struct{ noClimb }

func (alltoall) Collective() tuning.Collective { return tuning.Alltoall }

func (a alltoall) Stage(x Rendezvous, j *Job, seat *Seat) { stageEager(a, x, j, seat) }

func (alltoall) PayloadBytes(j *Job, _ int) int { return (j.Size - 1) * j.Bytes }

func (alltoall) Pack(x Runner, j *Job, rank int) { packOthers(x, j, rank) }

// packOthers packs a Src of n blocks, but for rank's own. It leaves no gap, since a
// payload's whole room is prefetched for the next call.
func packOthers(x Runner, j *Job, rank int) {
	own := Range{rank * j.Bytes, (rank + 1) * j.Bytes}
	x.Copy(Payload(rank), Src(rank), own.Lo)
	x.Copy(Payload(rank).Plus(own.Lo), Src(rank).Plus(own.Hi), j.Size*j.Bytes-own.Hi)
}

// packedFor returns where packOthers on one rank has put the block of another.
func packedFor(j *Job, from, to int) Span {
	if to > from {
		return Payload(from).Plus((to - 1) * j.Bytes)
	}
	return Payload(from).Plus(to * j.Bytes)
}

func (alltoall) Collect(x Runner, j *Job, rank int) {
	own := rank * j.Bytes
	for i := 1; i < j.Size && j.Bytes > 0; i++ {
		from := After(rank, i, j.Size)
		x.Copy(Dst(rank).Plus(from*j.Bytes), packedFor(j, from, rank), j.Bytes)
	}
	x.Copy(Dst(rank).Plus(own), Src(rank).Plus(own), j.Bytes)
}

func (alltoall) Lay(j *Job) {
	if j.Transpose {
		j.layTranspose()
		return
	}
	j.Layout = onePhase(2 * j.Size * j.Bytes)
	j.PeersFillDst = j.Size > 1
}

func (alltoall) Work(x Runner, j *Job, rank, phase int) {
	if j.Transpose {
		j.joinRows(x, rank, phase)
		return
	}
	for i := range j.Size {
		from, to := j.exchange(rank, i)
		x.Copy(Dst(to).Plus(from*j.Bytes), Src(from).Plus(to*j.Bytes), j.Bytes)
	}
}

func (alltoall) Needs(needs []int, j *Job, rank, phase int) []int {
	if j.Transpose {
		return j.rowNeeds(needs, rank, phase)
	}
	return needsAll{}.Needs(needs, j, rank, phase)
}
