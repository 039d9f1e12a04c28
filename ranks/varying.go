package ranks

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/words"
)

// Gatherv appends all ranks' src, of any lengths, to root's dst, in rank order,
// and returns the result. Unless counts is nil it has one element for each rank,
// and is set to those lengths. The other ranks get dst back as it was, and their
// counts is ignored. It is MPI_Gatherv.
func Gatherv[T any](c *Comm, dst, src []T, counts []int, root int) []T {
	defer c.enter(callGatherv, elem.TypeOf[T](), len(src), nil, root).leave()
	c.needRank("root", root)
	c.self.call.src = elem.Bytes(src)
	return finished(c.self, exchangeVarying(c, dst, [][]T{src}, counts, route{from: everyone, to: root, parts: 1}))
}

// Allgatherv is [Gatherv] to every rank. It is MPI_Allgatherv.
func Allgatherv[T any](c *Comm, dst, src []T, counts []int) []T {
	defer c.enter(callAllgatherv, elem.TypeOf[T](), len(src), nil, everyone).leave()
	c.self.call.src = elem.Bytes(src)
	return finished(c.self, exchangeVarying(c, dst, [][]T{src}, counts, route{from: everyone, to: everyone, parts: 1}))
}

// Scatterv appends root's src[r] to rank r's dst, and returns the result. On the
// other ranks src is ignored. It is MPI_Scatterv.
func Scatterv[T any](c *Comm, dst []T, src [][]T, root int) []T {
	if c != nil && c.rank != root {
		src = nil
	}
	defer c.enter(callScatterv, elem.TypeOf[T](), total(src), nil, root).leave()
	if c.needRank("root", root); c.rank == root {
		needLen("src", len(src), len(c.ranks))
	}
	c.self.call.src = elem.Bytes(src)
	return finished(c.self, exchangeVarying(c, dst, src, nil, route{from: root, to: everyone, parts: len(c.ranks)}))
}

// Alltoallv appends every rank's src[r] to rank r's dst, in rank order, and returns
// the result. counts is as in [Gatherv]. It is MPI_Alltoallv.
func Alltoallv[T any](c *Comm, dst []T, src [][]T, counts []int) []T {
	defer c.enter(callAlltoallv, elem.TypeOf[T](), total(src), nil, everyone).leave()
	needLen("src", len(src), len(c.ranks))
	c.self.call.src = elem.Bytes(src)
	return finished(c.self, exchangeVarying(c, dst, src, counts, route{from: everyone, to: everyone, parts: len(c.ranks)}))
}

// total returns the elements in all the parts, or math.MaxInt if there are more.
func total[T any](parts [][]T) int {
	n := uint(0)
	for _, part := range parts {
		n = addLengths(n, uint(len(part)))
	}
	return int(min(n, math.MaxInt))
}

// A parcel locates what one rank has for another: in its staging, or lent.
type parcel struct {
	data  elem.Ref
	count int
}

// tableSize is the bytes in a table of parcels. It is never inline, so a reader
// need not know how much data follows it.
func tableSize(parts int) int { return max(parts*elem.Size[parcel](), meet.Inline+8) }

// exchangeVarying has each sender post a table of parcels, and each receiver
// pull its own. Each sender chooses for itself whether to stage or to lend. The
// caller holds the parts in its call.
func exchangeVarying[T any](c *Comm, dst []T, parts [][]T, counts []int, r route) []T {
	t, m := c.self.call.typ, &c.meet
	first, end := 0, len(c.ranks) // the ranks that this one receives from
	if r.from != everyone {
		first, end = r.from, r.from+1
	} else if r.to != everyone && r.to != c.rank {
		end, counts = 0, nil
	}
	if counts != nil {
		needLen("counts", len(counts), len(c.ranks))
	}
	incoming := func(rank int) parcel {
		return elem.Typed[parcel](m.Posted(rank, tableSize(r.parts)))[min(c.rank, r.parts-1)]
	}
	overlaps := func(room []byte) bool {
		return slices.ContainsFunc(parts, func(part []T) bool { return elem.Overlap(room, elem.Bytes(part)) })
	}

	if raw := elem.Bytes(counts); overlaps(raw) || elem.Overlap(raw, elem.Bytes(dst[:cap(dst)])) {
		reject("counts overlaps src, or the capacity of dst")
	}

	var flags meet.Flags
	if limit := 2 * c.self.team.small; !fits(t, min(total(parts), limit+1)*t.Size, limit) {
		flags |= meet.Lent
	}
	if end > 0 && overlaps(elem.Bytes(dst[len(dst):cap(dst)])) { // harmless, unless the result reaches that far
		flags |= meet.Doubt
	}
	c.guard.Enter()
	postParcels(c, parts, flags)
	length := uint(len(dst))
	for rank := first; rank < end; rank++ {
		length = addLengths(length, uint(incoming(rank).count))
	}
	if over, size := bits.Mul(length, uint(max(1, t.Size))); over != 0 || size > math.MaxInt {
		reject("the result would be longer than a slice can be")
	}
	at, n := len(dst), int(length)-len(dst)
	if n > 0 {
		dst = slices.Grow(dst, n)[:at+n]
	}
	if m.Flags&meet.Doubt != 0 {
		if overlaps(elem.Bytes(dst[at:])) {
			reject("the %s appended to dst would overlap src", words.Plural(n, "element"))
		}
		postParcels(c, parts, flags&^meet.Doubt)
	}

	out := elem.Bytes(dst[at:])
	for rank := first; rank < end; rank++ {
		if incoming(rank).data.Overlaps(elem.RefOf(out)) {
			panic(meet.Overlap{Peer: rank})
		}
	}
	for rank := first; rank < end; rank++ {
		c.guard.Check()
		p := incoming(rank)
		move.Copy(t, out[:p.data.Len], p.data.Bytes(), move.Pull)
		if out = out[p.data.Len:]; counts != nil {
			counts[rank] = p.count
		}
	}
	if m.Flags&meet.Lent != 0 {
		m.Sync()
	}
	c.guard.Exit()
	return dst
}

// postParcels is one rendezvous that carries the rank's table.
func postParcels[T any](c *Comm, parts [][]T, flags meet.Flags) {
	m, t, staged := &c.meet, c.self.call.typ, flags&meet.Lent == 0
	size := tableSize(len(parts))
	if staged {
		size += total(parts) * t.Size
	}
	m.Begin(flags)
	out := m.Out(&m.Steps[0], size)
	table, room := elem.Typed[parcel](out), out[tableSize(len(parts)):]
	for i, part := range parts {
		data := elem.Bytes(part)
		if staged {
			move.Copy(t, room[:len(data)], data, move.Push)
			data, room = room[:len(data)], room[len(data):]
		}
		table[i] = parcel{elem.RefOf(data), len(part)}
	}
	m.Finish(size)
}
