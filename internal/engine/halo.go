package engine

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

// RunHalo does a blocking halo exchange.
func (m *Member) RunHalo(t *elem.Type, block []byte, f *halo.Faces) {
	x, j := &m.runner, &m.job
	x.Type, x.Dst, x.haloTurn = t, block, (m.Seq+1)&1
	if m.faces[x.haloTurn] != f {
		m.faces[x.haloTurn] = f
	}
	p := m.haloProgram(f)
	lends := t.Pointers || !j.StagesFaces(f)
	if lends {
		x.kept = m.self.kept.Get(t, f.Packed*f.Size)
		m.Guard.Enter() // step: drain.halo; first, since its fence would wait for the packed lines
		m.Begin(meet.Lent)
	} else {
		x.kept = m.Begin(0).Reserve(max(f.Packed*f.Size, meet.Inline+1)) // the slot itself has no room
	}
	x.copyBoxes(p.pack)
	m.CountInSrc(f.Seal)
	m.Lend(block, nil, x.kept)
	m.Finish()
	if seals := m.Total(); seals != 0 {
		x.needFacesToFit(seals)
	}
	if !p.fits(x) {
		p.writeFetch(x)
	}
	if m.Flags&meet.Lent == 0 {
		x.copyBoxes(p.fetch)
	} else {
		m.fetchLentFaces(p, lends)
	}
	m.Release()
}

// fetchLentFaces ends an exchange in which some rank has lent its block.
func (m *Member) fetchLentFaces(p *haloProgram, entered bool) {
	if !entered {
		m.Guard.Enter() // step: drain.faces
	}
	if p.layout.EndsWithAll {
		m.runner.copyBoxes(p.fetch)
		m.reclaim() // step: drain.faces-reclaim
		return
	}
	m.BeginPhase()
	m.runner.copyBoxes(p.fetch)
	m.EndPhase()
	m.job.Bytes = p.faces.Width * p.faces.Size
	m.self.needs = schedule.Halo.Needs(m.self.needs[:0], &m.job, m.rank, 1)
	m.AwaitPhase(m.self.needs)
	m.Guard.Exit() // step: drain.faces-exit
}

// A haloProgram is the copies that schedule.Halo asks for, for one layout of the
// rank's block, and for as long as the neighbours keep theirs.
type haloProgram struct {
	faces       *halo.Faces
	theirs      []*halo.Faces // by neighbour, or nil before the first fetch
	layout      schedule.Layout
	pack, fetch []boxCopy
}

// mostHaloPrograms is enough for every layout that a halo.Cache holds.
const mostHaloPrograms = 2 * halo.Cached

func (m *Member) haloProgram(f *halo.Faces) *haloProgram {
	if p := m.lastHalo; p != nil && p.faces == f {
		return p
	}
	p := m.halos[f]
	if p == nil {
		if m.halos == nil || len(m.halos) == mostHaloPrograms {
			m.halos = map[*halo.Faces]*haloProgram{}
		}
		j := m.haloJob(f)
		scribe := boxScribe{runner: &m.runner}
		schedule.PackFaces(&scribe, j, m.rank)
		p = &haloProgram{faces: f, layout: j.Layout, pack: scribe.copies}
		m.halos[f] = p
	}
	m.lastHalo = p
	return p
}

func (m *Member) haloJob(f *halo.Faces) *schedule.Job {
	m.runner.describe(&m.job, f.Width*f.Size, schedule.Everyone)
	schedule.Halo.Lay(&m.job)
	return &m.job
}

func (p *haloProgram) fits(x *runner) bool {
	for i := range p.theirs {
		if x.group.members[p.faces.Neighbours[i].Rank].faces[x.haloTurn] != p.theirs[i] {
			return false
		}
	}
	return len(p.theirs) == len(p.faces.Neighbours)
}

func (p *haloProgram) writeFetch(x *runner) {
	p.theirs = p.theirs[:0]
	for _, n := range p.faces.Neighbours {
		p.theirs = append(p.theirs, x.Faces(n.Rank))
	}
	x.boxScribe = boxScribe{x, p.fetch[:0]}
	schedule.Halo.Work(&x.boxScribe, x.haloJob(p.faces), x.rank, 0)
	p.fetch = x.boxScribe.copies
}

// A boxScribe is a runner that writes its box copies down.
type boxScribe struct {
	*runner
	copies []boxCopy
}

func (x *boxScribe) CopyBox(dst, src schedule.Span, counts, dstStrides, srcStrides []int) {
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
