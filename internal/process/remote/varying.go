package remote

import (
	"iter"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/process/cross"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// This file runs the v forms, in two steps. The first is a collective on cells of one length. A cell has a parcel's number
// of elements, and the parcel itself if that fits. The second step moves the other parcels, and sends nothing if there are none.

// cellBudget is about the most bytes of cells that one process sends another. So many cost far less than a second message.
const cellBudget = 2 << 10

const countBytes = 8

// mayFail is set in the count of a rank that may yet refuse the call, once it knows the result's length. Nobody may then write before another rendezvous.
const mayFail = 1 << 63

// varying is a member's side of a v form.
type varying struct {
	out, in []byte // the cells that it sends and receives
	cell    int    // bytes
	counts  []int  // what each sender has for it
}

func (v *varying) fits(bytes int) bool { return bytes <= v.cell-countBytes }

func countIn(cell []byte) *uint64 { return &elem.Typed[uint64](cell[:countBytes])[0] }

func (m *member) BeginExchange(e *engine.Exchange) (elements uint, own int) {
	e.Fill()
	v, size := &m.varying, m.comm.Size()
	d := engine.Data{Type: plainBytes, Root: schedule.Everyone}
	algorithm, cellsIn, share := schedule.Algorithm(schedule.Allgather), size, cellBudget/size
	switch e.Collective {
	case tuning.Scatter:
		algorithm, cellsIn, d.Root = schedule.Scatter, 1, e.Root
	case tuning.Alltoall:
		algorithm, share = schedule.Alltoall, share*m.group.Processes/size
	}
	v.cell = max(countBytes, share&^(countBytes-1))
	v.out, v.in = resized(v.out, len(e.Parcels)*v.cell), resized(v.in, cellsIn*v.cell)
	for i, p := range e.Parcels {
		cell := v.out[i*v.cell:]
		*countIn(cell) = uint64(p.Count)
		if e.MayOverlap {
			*countIn(cell) |= mayFail
		}
		if data := p.Data.Bytes(); v.fits(len(data)) {
			copy(cell[countBytes:], data)
		}
	}
	d.Dst, d.Src, d.Bytes = v.in, v.out, v.cell
	m.Run(algorithm, d)

	v.counts = resized(v.counts, e.Senders.Len())
	for i := range v.counts {
		v.counts[i] = int(*countIn(v.in[i*v.cell:]) &^ mayFail)
	}
	if rank := m.comm.Rank(); e.Senders.Has(rank) {
		own = int(sumOf(v.counts[:rank-e.Senders.Lo])) * e.Size
	}
	return sumOf(v.counts), own
}

func resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (m *member) EndExchange(e *engine.Exchange, room []byte) {
	v := &m.varying
	e.Counts = v.counts
	if e.Collective == tuning.Allgather && !v.fits(slices.Max(v.counts)*e.Size) {
		lengths := make([]int, len(v.counts))
		for i, count := range v.counts {
			lengths[i] = count * e.Size
		}
		m.step(entry{Form: cross.Of[schedule.Allgather], Data: engine.Data{Type: e.Type, Dst: room, Src: e.Parcels[0].Data.Bytes()}, Counts: lengths})
		return
	}
	var sends, receives map[int][]byte
	for i, p := range e.Parcels {
		if e.Collective == tuning.Gather {
			i = e.Root
		}
		v.listUnlessItFits(&sends, i, p.Data.Bytes())
	}
	for i, place := range v.places(room, e.Size) {
		v.listUnlessItFits(&receives, e.Senders.Lo+i, place)
	}
	// Even with no parcels, this step checks room against the neighbours', before anything is written there.
	second := entry{Form: cross.Agreed, Data: engine.Data{Type: plainBytes, Dst: room}, Receives: receives, Sends: sends}
	if e.Collective == tuning.Allgather {
		second.Src = e.Parcels[0].Data.Bytes()
	}
	for cell := range slices.Chunk(v.in, v.cell) {
		if *countIn(cell)&mayFail != 0 {
			second.Form = cross.Transfers
		}
	}
	m.step(second)
	for i, place := range v.places(room, e.Size) {
		if v.fits(len(place)) {
			copy(place, v.in[i*v.cell+countBytes:])
		}
	}
}

// places yields where each sender's parcel goes in the result, given the size of an element.
func (v *varying) places(room []byte, size int) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for i, count := range v.counts {
			if !yield(i, room[:count*size]) {
				return
			}
			room = room[count*size:]
		}
	}
}

func (v *varying) listUnlessItFits(parcels *map[int][]byte, peer int, data []byte) {
	if v.fits(len(data)) {
		return
	}
	if *parcels == nil {
		*parcels = map[int][]byte{}
	}
	(*parcels)[peer] = data
}
