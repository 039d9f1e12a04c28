package schedule

import (
	"github.com/lockstep/lockstep/internal/schedule/halo"
)

// Halo fills the ghosts of each rank's block, which is its Dst,
// from the inner cells of its neighbours. Each rank must PackFaces before it lends.
// The job's Bytes is the width of the halo, in bytes.
//
//	lent    one phase, in which a rank copies its ghosts, and then waits only for its neighbours
//	staged  those copies with no wait, in a blocking call for which every rank [Plan.StagesFaces]
var Halo Startable = haloExchange{}

// The form depends on the faces, so to a job a halo is always lent.
type haloExchange struct{ lentOnly }

// Neighbours returns the ranks around rank, across faces, edges and corners.
func (p *Plan) Neighbours(rank int) []halo.Neighbour { return p.corners()[rank] }

// NewFaces lays out rank's block. Packing a short halo whole takes less than the wait that it saves.
func (p *Plan) NewFaces(rank int, shape []int, width, size int) *halo.Faces {
	return halo.NewFaces(shape, width, size, p.Tuning.Stage/2, rank, p.Sides(rank), p.Neighbours)
}

// StagesFaces reports whether a rank with no pointers in its block can leave all that
// its neighbours read with the rendezvous. On Ice Lake, lending is 7% quicker at 16 KiB.
func (p *Plan) StagesFaces(f *halo.Faces) bool {
	return f.Packed == f.Cells && f.Packed*f.Size <= p.Tuning.Stage
}

// PackFaces copies the packed boxes of rank's block to its Kept.
func PackFaces(x Runner, j *Job, rank int) {
	mine := x.Faces(rank)
	for i := range mine.Boxes {
		if b := &mine.Boxes[i]; b.Packed {
			x.CopyBox(Kept(rank).Plus(b.PackedAt*j.Record), Dst(rank).Plus(b.Inner*j.Record), b.Counts, b.PackedStrides, mine.Strides)
		}
	}
}

func (haloExchange) Lay(j *Job) { j.Layout = Layout{Phases: 1, EndsWithAll: j.Size <= 2} }

func (haloExchange) Work(x Runner, j *Job, rank, _ int) {
	mine := x.Faces(rank)
	for i, n := range mine.Neighbours {
		theirs := x.Faces(n.Rank)
		to, from := &mine.Boxes[i], &theirs.Boxes[n.Opposite]
		data, strides := Dst(n.Rank).Plus(from.Inner*j.Record), theirs.Strides
		if from.Packed {
			data, strides = Kept(n.Rank).Plus(from.PackedAt*j.Record), from.PackedStrides
		}
		x.CopyBox(Dst(rank).Plus(to.Ghosts*j.Record), data, to.Counts, mine.Strides, strides)
	}
}

func (haloExchange) Needs(needs []int, j *Job, rank, phase int) []int {
	if phase == 0 || j.Bytes == 0 {
		return needs
	}
	for _, n := range j.Neighbours(rank) {
		if n.Rank != rank {
			needs = append(needs, n.Rank)
		}
	}
	return needs
}
