package engine

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

// A Halo is one layout of the rank's block, with the copies that [schedule.Halo] makes. Those that
// fetch stay valid for as long as the neighbours keep their layouts.
type Halo struct {
	*halo.Faces
	pack, fetch []boxCopy
	packs       bool          // pack has been recorded
	theirs      []*halo.Faces // by neighbour, or nil before the first fetch
}

func haloKey(shape []int, width, size int) reuse.Key {
	return reuse.KeyOf(uint64(width), uint64(size), shape)
}

// FindHalo returns the halo that AddHalo has cached for a layout, or nil.
func (m *Member) FindHalo(shape []int, width, size int) *Halo {
	if h := m.halos.Get(haloKey(shape, width, size)); h != nil && h.Size == size && slices.Equal(h.Shape, shape) {
		return h
	}
	return nil
}

// NewFaces lays out the rank's block.
func (m *Member) NewFaces(shape []int, width, size int) *halo.Faces {
	return m.job.NewFaces(m.rank, shape, width, size)
}

// AddHalo caches a new halo with these faces, and returns it.
func (m *Member) AddHalo(f *halo.Faces) *Halo {
	h := &Halo{Faces: f}
	m.halos.Put(haloKey(f.Shape, f.Width, f.Size), h)
	return h
}

// RunHalo does a blocking halo exchange.
func (m *Member) RunHalo(t *elem.Type, block []byte, h *Halo) {
	x, j, f := &m.runner, &m.job, h.Faces
	x.Type, x.Dst, x.haloTurn = t, block, (m.Seq+1)&1
	if m.faces[x.haloTurn] != f {
		m.faces[x.haloTurn] = f
	}
	if !h.packs {
		m.boxRecorder = boxRecorder{runner: x}
		schedule.PackFaces(&m.boxRecorder, m.haloJob(f), m.rank)
		h.pack, h.packs = m.boxRecorder.copies, true
	}
	lends := t.Pointers || !j.StagesFaces(f)
	if lends {
		x.kept = m.self.kept.Get(t, f.Packed*f.Size)
		m.Guard.Enter() // step: drain.halo; first, since its fence would wait for the packed lines
		m.Begin(meet.Lent)
	} else {
		x.kept = m.Begin(0).Reserve(max(f.Packed*f.Size, meet.Inline+1)) // the slot itself has no room
	}
	x.copyBoxes(h.pack)
	m.CountInSrc(f.Seal)
	m.Lend(block, nil, x.kept)
	m.Finish()
	if seals := m.Total(); seals != 0 {
		x.needFacesToFit(seals)
	}
	if !h.fits(x) {
		h.recordFetch(x)
	}
	if m.Flags&meet.Lent == 0 {
		x.copyBoxes(h.fetch)
	} else {
		if !lends { // but some peer does
			m.Guard.Enter() // step: drain.faces
		}
		m.haloFetch = haloFetch{schedule.Halo, x, h.fetch}
		schedule.Work(x, &m.haloFetch, m.haloJob(f), &m.Seat)
	}
	m.Release()
}

// A haloFetch is [schedule.Halo] with the rank's own task recorded.
type haloFetch struct {
	schedule.Algorithm
	runner *runner
	copies []boxCopy
}

func (a *haloFetch) Work(schedule.Runner, *schedule.Job, int, int) { a.runner.copyBoxes(a.copies) }

func (m *Member) haloJob(f *halo.Faces) *schedule.Job {
	m.job.Bytes, m.job.Record = f.Width*f.Size, f.Size
	schedule.Halo.Lay(&m.job)
	return &m.job
}

// fits reports whether the neighbours have the layouts for which fetch was recorded.
func (h *Halo) fits(x *runner) bool {
	for i := range h.theirs {
		if x.group.members[h.Neighbours[i].Rank].faces[x.haloTurn] != h.theirs[i] {
			return false
		}
	}
	return len(h.theirs) == len(h.Neighbours)
}

func (h *Halo) recordFetch(x *runner) {
	h.theirs = h.theirs[:0]
	for _, n := range h.Neighbours {
		h.theirs = append(h.theirs, x.Faces(n.Rank))
	}
	x.boxRecorder = boxRecorder{x, h.fetch[:0]}
	schedule.Halo.Work(&x.boxRecorder, x.haloJob(h.Faces), x.rank, 0)
	h.fetch = x.boxRecorder.copies
}

// A boxRecorder is a runner that records its box copies, and makes none.
type boxRecorder struct {
	*runner
	copies []boxCopy
}

func (x *boxRecorder) CopyBox(dst, src schedule.Span, counts, dstStrides, srcStrides []int) {
	x.copies = append(x.copies, newBoxCopy(dst, src, x.Type.Size, counts, dstStrides, srcStrides))
}

// needFacesToFit panics with the first two ranks whose faces differ, unless the seals add up to zero.
func (x *runner) needFacesToFit(seals uint64) { // steps: check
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
