package schedule

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule/halo"
)

// Halo fills the ghosts of each rank's block, which is its Dst,
// from the inner cells of its neighbours. Each rank must PackFaces before it lends.
// The job's Bytes is the greatest width of the halo, in bytes.
//
//	lent    one phase, in which a rank copies its ghosts, and then waits only for its neighbours
//	staged  those copies with no wait, in a blocking call for which every rank [Plan.StagesFaces]
var Halo Startable = haloExchange{}

// The form depends on the faces, so to a job a halo is always lent.
type haloExchange struct{ lentOnly }

// Neighbours returns the ranks around rank, across faces, edges and corners.
func (p *Plan) Neighbours(rank int) []halo.Neighbour { return p.corners()[rank] }

// NewFaces lays out rank's block. Packing a short halo whole takes less than the wait that it saves.
func (p *Plan) NewFaces(rank int, block *halo.Block, size int) *halo.Faces {
	return halo.NewFaces(block, size, p.Tuning.Faces.Packed, rank, p.Sides(rank), p.Neighbours)
}

// StagesFaces reports whether a rank with no pointers in its block can leave all that
// its neighbours read with the rendezvous. On Ice Lake, lending is 7% quicker at 16 KiB.
func (p *Plan) StagesFaces(f *halo.Faces) bool {
	return f.Packed == f.Sent && f.Packed*f.Size <= p.Tuning.Faces.Staged
}

// PackFaces copies the packed boxes of rank's block to its Src.
func PackFaces(x Runner, mine *halo.Faces, rank int) {
	for i := range mine.Boxes {
		if b := &mine.Boxes[i]; b.Packed {
			copyBox(x, mine.Size, Src(rank).Plus(b.PackedAt*mine.Size), Dst(rank).Plus(b.Inner*mine.Size), b.Counts, b.PackedStrides, mine.Strides)
		}
	}
}

func copyBox(x Runner, size int, dst, src Span, counts, dstStrides, srcStrides []int) {
	move.SplitBox(size, counts, dstStrides, srcStrides, func(dstAt, srcAt int, rows elem.Rows) {
		x.CopyRows(dst.Plus(dstAt), src.Plus(srcAt), rows)
	})
}

func (haloExchange) Lay(j *Job) { j.Layout = Layout{Phases: 1, EndsWithAll: j.Size <= 2} }

func (haloExchange) Work(x Runner, j *Job, rank, _ int) {
	mine := x.Faces(rank)
	for i, n := range mine.Neighbours {
		theirs := x.Faces(n.Rank)
		to, from := &mine.Boxes[i], &theirs.Boxes[n.Opposite]
		data, strides := Dst(n.Rank).Plus(from.Inner*mine.Size), theirs.Strides
		if from.Packed {
			data, strides = Src(n.Rank).Plus(from.PackedAt*mine.Size), from.PackedStrides
		}
		copyBox(x, mine.Size, Dst(rank).Plus(to.Ghosts*mine.Size), data, to.Counts, mine.Strides, strides)
	}
	for _, wrap := range mine.Wraps {
		move.SplitBox(mine.Size, wrap.Counts, mine.Strides, mine.Strides, func(at, _ int, rows elem.Rows) {
			for side := range 2 {
				x.CopyRows(Dst(rank).Plus(wrap.Ghosts[side]*mine.Size+at), Dst(rank).Plus(wrap.Inner[side]*mine.Size+at), rows)
			}
		})
	}
}

func (haloExchange) Needs(needs []int, j *Job, rank, phase int) []int {
	if phase == 0 || j.Bytes == 0 {
		return needs
	}
	for _, n := range j.Neighbours(rank) {
		needs = append(needs, n.Rank)
	}
	return needs
}
