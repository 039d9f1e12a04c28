package engine

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/topo"
)

// A Halo is one layout of the rank's block, with the copies that [schedule.Halo] makes. Those that
// fetch stay valid for as long as the neighbours keep their layouts.
type Halo struct {
	*halo.Faces
	pack, fetch []rowCopy
	own         haloEnd
	peers       []haloEnd // each neighbour once
	fetches     bool      // fetch has been recorded
}

// A haloEnd is a rank of a halo exchange: its layout when the copies were recorded, and where its buffers now are.
type haloEnd struct {
	rank          int
	faces         *halo.Faces
	block, packed uintptr
}

// A rowCopy is one schedule.Runner.CopyRows, ready to run.
type rowCopy struct {
	elem.Rows
	dst, src place
	loop     elem.RowLoop // or nil
	way      tuning.Way
}

// haloKey holds the size and a single width in full. It only hashes the shape, and any other widths.
func haloKey(shape, widths []int, size int) reuse.Key {
	key := reuse.KeyOf(uint64(size), 0, shape)
	if len(widths) == 1 {
		key.C = uint64(widths[0])
	} else {
		key.C, key.D = reuse.KeyOf(0, 0, widths).B, 1
	}
	return key
}

// FindHalo returns the halo that AddHalo has cached for a layout, or nil.
func (m *Member) FindHalo(shape, widths []int, size int) *Halo {
	if m.halos == nil {
		return nil
	}
	h := m.halos.Get(haloKey(shape, widths, size))
	if h != nil && slices.Equal(h.Shape, shape) && (len(widths) == 1 || slices.Equal(h.Widths, widths)) {
		return h
	}
	return nil
}

// NewFaces lays out the rank's block.
func (m *Member) NewFaces(block *halo.Block, size int) *halo.Faces {
	return m.job.NewFaces(m.rank, block, size)
}

// AddHalo caches a new halo with these faces, and returns it.
func (m *Member) AddHalo(f *halo.Faces) *Halo {
	h := &Halo{Faces: f, own: haloEnd{rank: m.rank}}
	if m.halos == nil {
		m.halos = new(reuse.Cache[Halo])
	}
	m.halos.Put(haloKey(f.Shape, f.Widths, f.Size), h)
	if m.group.Partial {
		return h
	}
	for _, n := range f.Neighbours {
		if h.end(n.Rank) == nil {
			h.peers = append(h.peers, haloEnd{rank: n.Rank})
		}
	}
	packing := haloRecorder{runner: &m.runner, halo: h}
	schedule.PackFaces(&packing, f, m.rank)
	h.pack = packing.copies
	slices.SortStableFunc(h.pack, func(a, b rowCopy) int { return cmp.Compare(a.src.at, b.src.at) }) // so that it goes through the block once
	return h
}

// end returns that of the rank itself or of a neighbour, or nil.
func (h *Halo) end(rank int) *haloEnd {
	if i := slices.IndexFunc(h.peers, func(e haloEnd) bool { return e.rank == rank }); i >= 0 {
		return &h.peers[i]
	}
	if rank == h.own.rank {
		return &h.own
	}
	return nil
}

// RunHalo does a blocking halo exchange.
func (m *Member) RunHalo(t *elem.Type, block []byte, h *Halo) {
	x, f := &m.runner, h.Faces
	x.Type, x.Dst, x.haloTurn = t, block, (m.Seq+1)&1
	if m.faces[x.haloTurn] != f {
		m.faces[x.haloTurn] = f
	}
	lends := !x.stages(f)
	if lends {
		x.Src = m.self.kept.Get(t, f.Packed*f.Size)
		m.Guard.Enter() // step: drain.halo; first, since its fence would wait for the packed lines
		m.Begin(meet.Lent)
		m.Lend(block, x.Src, nil)
	} else {
		x.Src = m.Send(m.Begin(0), max(f.Packed*f.Size, meet.Inline+1)) // the slot itself has no room
		m.Writes(elem.RefOf(block))
	}
	h.packFaces(x)
	m.Count(f.Seal, true)
	m.Finish()
	if seals := m.Total(); seals != 0 {
		x.needFacesToFit(seals)
	}
	if m.Flags&meet.Lent == 0 {
		h.fetchGhosts(x)
	} else {
		if !lends { // but some peer does
			m.Guard.Enter() // step: drain.faces
		}
		m.haloFetch, m.job.Bytes = haloFetch{schedule.Halo, x, h}, halo.Widest(f.Widths)*f.Size
		schedule.Halo.Lay(&m.job)
		schedule.Work(x, &m.haloFetch, &m.job, &m.Seat)
	}
	m.Release()
}

// stages reports whether a rank with these faces lets no neighbour into its block.
func (x *runner) stages(f *halo.Faces) bool { return !x.Type.Pointers && x.job.StagesFaces(f) }

// A haloFetch is [schedule.Halo] with the rank's own task recorded.
type haloFetch struct {
	schedule.Algorithm
	runner *runner
	halo   *Halo
}

func (a *haloFetch) Work(schedule.Runner, *schedule.Job, int, int) { a.halo.fetchGhosts(a.runner) }

// packFaces is [schedule.PackFaces].
func (h *Halo) packFaces(x *runner) {
	h.own.block, h.own.packed = elem.RefOf(x.Dst).Addr, elem.RefOf(x.Src).Addr
	x.copyAll(h.pack)
}

// fetchGhosts is the rank's own task, once all the faces are known to fit.
func (h *Halo) fetchGhosts(x *runner) {
	h.own.block, h.own.packed = elem.RefOf(x.Dst).Addr, elem.RefOf(x.Src).Addr
	for i := range h.peers {
		peer := &h.peers[i]
		slot := x.slot(peer.rank)
		peer.block, peer.packed = elem.RefOf(slot.Dst()).Addr, elem.RefOf(slot.Src()).Addr
		if faces := x.Faces(peer.rank); faces != peer.faces {
			peer.faces, h.fetches = faces, false
		}
	}
	if !h.fetches {
		fetching := haloRecorder{x, h, h.fetch[:0]}
		schedule.Halo.Work(&fetching, &x.job, x.rank, 0)
		h.fetch, h.fetches = fetching.copies, true
		fromPeers := h.fetch
		if wraps := slices.IndexFunc(h.fetch, func(c rowCopy) bool { return c.src.base == &h.own.block }); wraps >= 0 {
			fromPeers = h.fetch[:wraps]
		}
		slices.SortStableFunc(fromPeers, func(a, b rowCopy) int { return cmp.Compare(a.dst.at, b.dst.at) })
	}
	x.copyAll(h.fetch)
}

func (x *runner) copyAll(copies []rowCopy) {
	for i := range copies {
		x.Guard.Check()
		if c := &copies[i]; c.loop != nil && !x.Type.Pointers {
			c.loop(&c.Rows, c.dst.first(), c.src.first())
		} else {
			dstBytes, srcBytes := c.Extents()
			move.CopyRows(x.Type, c.dst.bytes(dstBytes), c.src.bytes(srcBytes), c.Rows, c.way)
		}
	}
}

// A haloRecorder is a runner that records its copies of rows, and makes none.
type haloRecorder struct {
	*runner
	halo   *Halo
	copies []rowCopy
}

func (x *haloRecorder) CopyRows(dst, src schedule.Span, rows elem.Rows) {
	c := rowCopy{Rows: rows, dst: x.place(dst), src: x.place(src), way: way(x.row, dst, rows.Len, x.rank)}
	if move.IsPlain(rows.Len, c.way) {
		c.loop = rows.Loop()
	}
	x.copies = append(x.copies, c)
}

func (x *haloRecorder) place(s schedule.Span) place {
	if s.Buffer() == schedule.InSrc {
		return place{&x.halo.end(s.Of()).packed, uintptr(s.At)}
	}
	return place{&x.halo.end(s.Of()).block, uintptr(s.At)}
}

// needFacesToFit panics at the first two ranks whose widths or faces differ, unless the seals add up to zero.
func (x *runner) needFacesToFit(seals uint64) { // steps: check
	for rank := 0; seals != 0 && rank < x.job.Size; rank++ {
		x.Guard.Check() // the first rank to find them saves the others the search
		for side, peer := range x.job.Sides(rank) {
			switch {
			case peer == topo.NoRank:
			case !x.Faces(rank).Fits(x.Faces(peer), side/2):
				panic(Misfit{rank, peer})
			case !slices.Equal(x.Faces(rank).EachWidth(), x.Faces(peer).EachWidth()):
				panic(Disagreement("width"))
			}
		}
	}
}

// A Misfit is the panic of a halo exchange in which two neighbours' faces differ.
type Misfit [2]int
