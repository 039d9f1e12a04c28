package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/halo"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/topo"
)

// Faces returns the layout of the rank's block for a shape that suits the grid.
func (m *Member) Faces(shape []int, width int, t *elem.Type) *halo.Faces {
	f := m.layouts.Find(shape, width, t.Size)
	if f == nil {
		f = halo.NewFaces(shape, width, t.Size, m.rank, m.job.Sides(m.rank), m.job.Neighbours)
		m.layouts.Add(f)
	}
	return f
}

// RunHalo does a blocking halo exchange on the block given to Use.
func (m *Member) RunHalo(f *halo.Faces) {
	x, j := &m.runner, &m.job
	x.describe(j, f.Width*f.Size, schedule.Everyone)
	schedule.Halo.Lay(j)
	x.haloTurn = (m.Seq + 1) & 1
	if m.faces[x.haloTurn] != f {
		m.faces[x.haloTurn] = f
	}
	x.kept = m.self.kept.Get(x.Type, f.Packed*f.Size)
	schedule.PackFaces(x, j, m.rank)
	m.Count(f.Seal)
	m.lend(x.kept)
	x.needFacesToFit(m.Total())
	m.work(schedule.Halo)
	m.Release()
}

// needFacesToFit panics with the first two ranks whose faces differ, unless the seals add up to zero.
func (x *runner) needFacesToFit(seals uint64) {
	for rank := 0; seals != 0 && rank < x.job.Size; rank++ {
		x.Guard.Check() // the first rank to find them saves the others the search
		for side, peer := range x.job.Sides(rank) {
			if peer != topo.NoRank && !x.Faces(rank).Fits(x.Faces(peer), side/2) {
				panic(Misfit{rank, peer})
			}
		}
	}
}

// A Misfit is the panic of a halo exchange in which two neighbours' faces differ.
type Misfit [2]int
