package remote

import (
	"io"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/arrayfile"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/process/cross"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

// This file turns each call of a [comm.Backend] into steps between processes. Those of a v form are in varying.go.

var plainBytes = elem.TypeOf[byte]()

// step does one step of a blocking call.
func (m *member) step(e entry) {
	number := m.start(&e, false)
	if !m.waiter.Timed && !m.Finished(number) { // the answer has often come while the rank was sending
		m.worker.Progress()
	}
	if !m.Finished(number) {
		m.waiter.Until(func() bool { return m.Finished(number) })
	}
}

// allCounts returns every rank's number.
func (m *member) allCounts(own int) []int {
	all := make([]int, m.comm.Size())
	m.GatherToLeader(elem.Bytes(all), elem.Bytes([]int{own}))
	return all
}

// sumOf adds lengths, up to the largest uint.
func sumOf(lengths []int) (n uint) {
	for _, length := range lengths {
		n = engine.AddLengths(n, uint(length))
	}
	return n
}

func (m *member) Run(a schedule.Algorithm, d engine.Data) { m.step(entry{Form: cross.Of[a], Data: d}) }

func (m *member) Sync() { m.Run(schedule.Barrier, engine.Data{Type: plainBytes}) }

func (m *member) Same(word uint64) bool {
	extremes := []uint64{word, ^word}
	bytes := elem.Bytes(extremes)
	m.Run(schedule.Reduce, engine.Data{Type: elem.TypeOf[uint64](), Kernel: kernel.Of[uint64](combine.Max[uint64]()).Unwrap(), Dst: bytes, Src: bytes, Bytes: len(bytes), Root: schedule.Everyone})
	return extremes[0] == ^extremes[1] && word != engine.Unequal
}

func (m *member) GatherToLeader(dst, src []byte) {
	m.Run(schedule.Allgather, engine.Data{Type: plainBytes, Dst: dst, Src: src, Bytes: len(src), Root: schedule.Everyone})
}

// RunShares guesses that the shares are those of the run's last call, or else even. A right guess makes the call one step.
// A wrong one is found in the rendezvous, and two more steps then exchange the shares and reduce.
func (m *member) RunShares(a schedule.Algorithm, d engine.Data, own, claimed int) (start int) {
	rank, size := m.comm.Rank(), m.comm.Size()
	if run := m.group.node.run; m.sharesRun != run || sumOf(m.shares) != uint(d.Bytes) {
		record := d.Type.Size * d.Kernel.Width
		m.shares, m.sharesRun = make([]int, size), run
		for i := range m.shares {
			lo, hi := topo.Block(d.Bytes/record, size, i)
			m.shares[i] = (hi - lo) * record
		}
	}
	start = int(sumOf(m.shares[:rank]))
	m.step(entry{Form: cross.Of[a], Data: d, Counts: m.shares, Guessed: true, Doubts: m.shares[rank] != own || claimed >= 0 && claimed != start})
	if !m.group.misguessed {
		return start
	}
	shares := m.allCounts(own)
	if total := sumOf(shares); total != uint(d.Bytes) {
		panic(engine.UnequalShares(uint64(total)/uint64(d.Type.Size), d.Bytes/d.Type.Size))
	}
	m.shares, start = shares, int(sumOf(shares[:rank]))
	if claimed < 0 || claimed == start {
		m.step(entry{Form: cross.Of[a], Data: d, Counts: shares})
	}
	return start
}

func (m *member) RunParts(d engine.Data, table []elem.Ref) (found bool) {
	e := entry{Form: cross.Parts, Data: d, Counts: m.allCounts(len(table))}
	for _, part := range table {
		e.Parts = append(e.Parts, part.Bytes())
	}
	found = sumOf(e.Counts) > 0
	if found {
		m.step(e)
	}
	return found
}

func (m *member) NewFaces(block *halo.Block, size int) *halo.Faces {
	return m.group.NewFaces(m.comm.Rank(), block, size)
}

func (m *member) RunHalo(t *elem.Type, block []byte, h *engine.Halo) {
	m.step(entry{Form: cross.Of[schedule.Halo], Data: engine.Data{Type: t, Dst: block}, Faces: h.Faces})
}

func (m *member) Start(a schedule.Startable, d engine.Data, h *engine.Halo) (ticket uint64) {
	e := entry{Form: cross.Of[a], Data: d}
	if h != nil {
		e.Faces = h.Faces
	}
	return m.start(&e, true)
}

// Advance does no work, since the rank's progress does it.
func (m *member) Advance(ticket uint64, _ bool) bool { return m.Finished(ticket) }

func (m *member) WriteArray(layout *arrayfile.Layout, w io.WriterAt, block []byte) error {
	err := layout.WriteInRounds(w, m.comm.Rank(), block, m.comm.Engine().Scratch, m.exchange)
	if err == nil {
		m.Sync()
	}
	return err
}

func (m *member) ReadArray(layout *arrayfile.Layout, r io.ReaderAt, block []byte) error {
	return layout.ReadInRounds(r, m.comm.Rank(), block, m.comm.Engine().Scratch, m.exchange)
}

// exchange is an [arrayfile.Exchange].
func (m *member) exchange(receives, sends map[int][]byte) {
	m.step(entry{Form: cross.Transfers, Data: engine.Data{Type: plainBytes}, Receives: receives, Sends: sends})
}
