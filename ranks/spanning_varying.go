package ranks

import (
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file has the calls whose ranks' lengths differ, on a communicator that spans
// processes. Each takes two steps: one for the lengths, and one for the data.

// sumOf adds lengths, up to the largest uint.
func sumOf(lengths []int) (n uint) {
	for _, length := range lengths {
		n = engine.AddLengths(n, uint(length))
	}
	return n
}

func scaled(lengths []int, size int) []int {
	lengths = slices.Clone(lengths)
	for i := range lengths {
		lengths[i] *= size
	}
	return lengths
}

// parcelsIn cuts room into a block for each rank, of so many elements of this size.
func parcelsIn(room []byte, lengths []int, size int) (parcels []remote.Parcel) {
	for rank, length := range lengths {
		if n := length * size; n > 0 {
			parcels, room = append(parcels, remote.Parcel{Peer: rank, Data: room[:n]}), room[n:]
		}
	}
	return parcels
}

// parcelsOf returns a block for each rank, and their lengths.
func parcelsOf[T any](parts [][]T) (parcels []remote.Parcel, lengths []int) {
	for rank, part := range parts {
		lengths = append(lengths, len(part))
		if data := elem.Bytes(part); len(data) > 0 {
			parcels = append(parcels, remote.Parcel{Peer: rank, Data: data})
		}
	}
	return parcels, lengths
}

func gatherAcross[T any](c *Comm, dst, src []T, counts []int, root int) []T {
	lengths, size, parts := c.allCounts(len(src)), elem.Size[T](), [][]T{src}
	var room []byte
	if root == schedule.Everyone || root == c.rank {
		dst, room = extend(dst, sumOf(lengths), parts, home{at: int(sumOf(lengths[:c.rank])) * size})
	}
	var sends, receives []remote.Parcel
	if len(src)*size > 0 {
		sends = []remote.Parcel{{Peer: root, Data: elem.Bytes(src)}}
	}
	switch root {
	case schedule.Everyone:
		c.cross(remote.Entry{Algorithm: schedule.Allgather, Type: c.self.call.typ, Dst: room, Src: elem.Bytes(src), Counts: scaled(lengths, size)})
	case c.rank:
		receives = parcelsIn(room, lengths, size)
		fallthrough
	default:
		c.transfer(room, receives, sends)
	}
	copy(counts, lengths)
	return dst
}

func scatterAcross[T any](c *Comm, dst []T, src [][]T, root int) []T {
	sends, lengths := parcelsOf(src)
	own := make([]int, 1)
	crossOwn(c, schedule.Scatter, own, lengths, 1, root)
	dst, room := extend(dst, uint(own[0]), src, home{part: root})
	var receives []remote.Parcel
	if len(room) > 0 {
		receives = []remote.Parcel{{Peer: root, Data: room}}
	}
	c.transfer(room, receives, sends)
	if c.rank != root {
		c.self.call.n = own[0] // for a profile
	}
	return dst
}

func alltoallAcross[T any](c *Comm, dst []T, src [][]T, counts []int) []T {
	sends, sent := parcelsOf(src)
	lengths := make([]int, len(src))
	crossOwn(c, schedule.Alltoall, lengths, sent, 1, schedule.Everyone)
	dst, room := extend(dst, sumOf(lengths), src, home{part: noPart})
	c.transfer(room, parcelsIn(room, lengths, elem.Size[T]()), sends)
	copy(counts, lengths)
	return dst
}

// reduceScatterAcross is for a share of so many elements.
func (c *Comm) reduceScatterAcross(k *kernel.Kernel, dst, src []byte, share int) {
	now, shares := &c.self.call, c.allCounts(share)
	if total := sumOf(shares); total != uint(now.n) {
		panic(engine.UnequalShares(uint64(total), now.n))
	}
	needShareApart(dst, src, int(sumOf(shares[:c.rank]))*now.typ.Size)
	e := c.entryOf(schedule.ReduceScatter, k, dst, src)
	e.Counts = scaled(shares, now.typ.Size)
	c.cross(e)
}

// reducePartsAcross reports false, with nothing written, if no rank has a part.
func (c *Comm) reducePartsAcross(k *kernel.Kernel, dst []byte, parts []elem.Ref) (found bool) {
	e := c.entryOf(schedule.CrossedParts, k, dst, nil)
	e.Counts = c.allCounts(len(parts))
	if sumOf(e.Counts) == 0 {
		return false
	}
	for _, part := range parts {
		e.Parts = append(e.Parts, part.Bytes())
	}
	c.cross(e)
	return true
}
