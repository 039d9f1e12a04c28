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
	"github.com/lockstep/lockstep/internal/tuning"
)

// This file turns each call of a [comm.Backend] into steps between processes. A call whose ranks'
// lengths may differ takes two: one for the lengths, and one for the data.

var plainBytes = elem.TypeOf[byte]()

// step does one step of a blocking call.
func (m *member) step(e entry) {
	number := m.start(&e, false)
	if !m.waiter.Timed { // the answer has often come while the rank was sending
		m.worker.Progress()
	}
	if !m.Finished(number) {
		m.waiter.Until(func() bool { return m.Finished(number) })
	}
}

// stepOn does a step on numbers that the call has made for itself, with one number in a block.
func (m *member) stepOn(a schedule.Algorithm, dst, src []int, root int) []int {
	m.Run(a, engine.Data{Type: plainBytes, Dst: elem.Bytes(dst), Src: elem.Bytes(src), Bytes: elem.Size[int](), Root: root})
	return dst
}

// allCounts returns every rank's number.
func (m *member) allCounts(own int) []int {
	return m.stepOn(schedule.Allgather, make([]int, m.comm.Size()), []int{own}, schedule.Everyone)
}

// transfer sends and receives blocks whose lengths both ends know. room, unless it
// is nil, holds all the receives, and is checked against the neighbours'.
func (m *member) transfer(room []byte, receives, sends map[int][]byte) {
	m.step(entry{Form: cross.Transfers, Data: engine.Data{Type: plainBytes, Dst: room}, Receives: receives, Sends: sends})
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

func (m *member) RunShares(a schedule.Algorithm, d engine.Data, own, claimed int) (start int) {
	shares := m.allCounts(own)
	if total := sumOf(shares); total != uint(d.Bytes) {
		panic(engine.UnequalShares(uint64(total)/uint64(d.Type.Size), d.Bytes/d.Type.Size))
	}
	start = int(sumOf(shares[:m.comm.Rank()]))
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

func (m *member) BeginExchange(e *engine.Exchange) (elements uint, own int) {
	e.Fill()
	sent := make([]int, len(e.Parcels))
	for i, p := range e.Parcels {
		sent[i] = p.Count
	}
	switch e.Collective {
	case tuning.Scatter:
		m.lengths = m.stepOn(schedule.Scatter, make([]int, 1), sent, e.Root)
	case tuning.Alltoall:
		m.lengths = m.stepOn(schedule.Alltoall, make([]int, len(sent)), sent, schedule.Everyone)
	default:
		m.lengths = m.allCounts(sent[0])[:e.Senders.Len()]
	}
	if rank := m.comm.Rank(); e.Senders.Has(rank) {
		own = int(sumOf(m.lengths[:rank-e.Senders.Lo])) * e.Size
	}
	return sumOf(m.lengths), own
}

func (m *member) EndExchange(e *engine.Exchange, room []byte) {
	bytes, receives, sends, rest := make([]int, len(m.lengths)), map[int][]byte{}, map[int][]byte{}, room
	for i, length := range m.lengths {
		bytes[i] = length * e.Size
		receives[e.Senders.Lo+i], rest = rest[:bytes[i]], rest[bytes[i]:]
	}
	for rank, p := range e.Parcels {
		sends[rank] = p.Data.Bytes()
	}
	switch e.Collective {
	case tuning.Allgather:
		m.step(entry{Form: cross.Of[schedule.Allgather], Data: engine.Data{Type: e.Type, Dst: room, Src: sends[0]}, Counts: bytes})
	case tuning.Gather:
		m.transfer(room, receives, map[int][]byte{e.Root: sends[0]})
	default:
		m.transfer(room, receives, sends)
	}
	e.Counts = m.lengths
}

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
func (m *member) exchange(receives, sends map[int][]byte) { m.transfer(nil, receives, sends) }
