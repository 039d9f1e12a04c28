package ranks

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/words"
)

// Gatherv appends, as in dst = Gatherv(c, dst[:0], src, counts, root). The root's
// result is its dst and then all ranks' src, of any lengths, in rank order. Unless counts
// is nil it has one element for each rank, and is set to those lengths. The other ranks
// get dst back as it was, and their counts is ignored.
//
// The root's src may already lie where it is to go, in dst's capacity, and is then only
// read. Any other overlap with what is appended is [ErrArgument]. It is MPI_Gatherv.
func Gatherv[T any](c *Comm, dst, src []T, counts []int, root int) []T {
	r := c.enter(callGatherv, elem.TypeOf[T](), len(src), nil, root)
	defer r.leave()
	c.needRoot(root)
	return finished(r, gatherVarying(c, dst, src, counts, root))
}

// Allgatherv appends, as in dst = Allgatherv(c, dst[:0], src, counts). It is [Gatherv]
// to every rank. So if each rank has its own block of its x, Allgatherv(c, x[:0], x[lo:hi], nil)
// fills in the rest. It is MPI_Allgatherv.
func Allgatherv[T any](c *Comm, dst, src []T, counts []int) []T {
	r := c.enter(callAllgatherv, elem.TypeOf[T](), len(src), nil, noRoot)
	defer r.leave()
	return finished(r, gatherVarying(c, dst, src, counts, schedule.Everyone))
}

// Scatterv appends, as in dst = Scatterv(c, dst[:0], src, root). Rank r's result is
// its dst and then root's src[r]. On the other ranks src is ignored.
//
// The root may pass src[root][:0] as dst, and that part is then only read. Any other
// overlap with what is appended is [ErrArgument]. It is MPI_Scatterv.
func Scatterv[T any](c *Comm, dst []T, src [][]T, root int) []T {
	if c != nil && c.rank != root {
		src = nil
	}
	t := elem.TypeOf[T]()
	r := c.enter(callScatterv, t, total(src), nil, root)
	defer r.leave()
	c.needRoot(root)
	if c.rank == root {
		c.needOneForEachRank("src", len(src))
	}
	if c.spans() {
		return finished(r, scatterAcross(c, dst, src, root))
	}
	c.engine.Use(t, nil, nil, elem.Bytes(src))
	senders := schedule.Range{Lo: root, Hi: root + 1}
	offerParcels(c, dst, src, senders, c.engine.Plan().Parcels.Scatterv)
	n := c.engine.Survey(senders, c.rank)
	dst = takeParcels(c, dst, src, nil, n, home{part: root})
	if c.rank != root {
		r.call.n = int(n) // for a profile
	}
	return finished(r, dst)
}

// Alltoallv appends, as in dst = Alltoallv(c, dst[:0], src, counts). Rank r's result
// is its dst and then every rank's src[r], in rank order. counts is as in [Gatherv].
// What is appended may not overlap src. It is MPI_Alltoallv.
func Alltoallv[T any](c *Comm, dst []T, src [][]T, counts []int) []T {
	t := elem.TypeOf[T]()
	r := c.enter(callAlltoallv, t, total(src), nil, noRoot)
	defer r.leave()
	c.needOneForEachRank("src", len(src))
	needCounts(c, counts, dst, src)
	if c.spans() {
		return finished(r, alltoallAcross(c, dst, src, counts))
	}
	c.engine.Use(t, nil, nil, elem.Bytes(src))
	listParcels(c, src)
	return finished(r, takeParcels(c, dst, src, counts, c.engine.OfferAndSurvey(mayReach(dst, src)), home{part: noPart}))
}

// total returns the elements in all the parts, or math.MaxInt if there are more.
func total[T any](parts [][]T) int {
	n := uint(0)
	for _, part := range parts {
		n = engine.AddLengths(n, uint(len(part)))
	}
	return int(min(n, math.MaxInt))
}

func gatherVarying[T any](c *Comm, dst, src []T, counts []int, root int) []T {
	t, parts, senders := c.self.call.typ, [][]T{src}, schedule.Range{Hi: len(c.ranks)}
	if root != schedule.Everyone && root != c.rank {
		senders, counts = schedule.Range{}, nil
	}
	needCounts(c, counts, dst, parts)
	if c.spans() {
		return gatherAcross(c, dst, src, counts, root)
	}
	if t.Size == 0 || !c.engine.Plan().Regathers() {
		return gatherParcels(c, dst, parts, counts, senders, root)
	}

	n, before, each := c.engine.OfferCount(len(src), root, counts != nil)
	var room []byte
	if senders.Len() > 0 {
		dst, room = extend(dst, uint(n), parts, home{at: before * t.Size})
	}
	c.engine.Use(t, nil, room, elem.Bytes(src))
	c.engine.GatherCounted(n*t.Size, root)
	copy(counts, each)
	return dst
}

// gatherParcels is a Gatherv or an Allgatherv that begins by offering its one part.
func gatherParcels[T any](c *Comm, dst []T, parts [][]T, counts []int, senders schedule.Range, root int) []T {
	plan, src := c.engine.Plan(), elem.Bytes(parts[0])
	limit, addsUp := plan.Parcels.OfGather(root), plan.RegathersIfLong(root)
	c.engine.Use(c.self.call.typ, nil, nil, src)
	if addsUp {
		c.engine.Count(uint64(len(src)))
	}
	offerParcels(c, dst, parts, senders, limit)
	n := c.engine.Survey(senders, 0)
	own := home{at: c.engine.OwnOffset()}
	if !addsUp || c.engine.Total() <= uint64(limit) {
		return takeParcels(c, dst, parts, counts, n, own)
	}
	dst, room := extend(dst, n, parts, own)
	c.engine.Regather(room, src, int(min(c.engine.Total(), math.MaxInt)), root)
	c.engine.Counts(counts)
	return dst
}

// offerParcels meets the other ranks, and stages the parts if they have at most limit bytes.
//
// Parts that may be in place are lent, however short. The rank can then see that its own
// needs no copy, and its peers that they have passed the same array.
func offerParcels[T any](c *Comm, dst []T, parts [][]T, senders schedule.Range, limit int) {
	listParcels(c, parts)
	reaches := mayReach(dst, parts)
	if reaches {
		limit = 0
	}
	c.engine.Offer(limit, senders.Len() > 0 && reaches)
}

func listParcels[T any](c *Comm, parts [][]T) {
	table := c.engine.Outgoing(len(parts))
	for i, part := range parts {
		table[i] = engine.Parcel{Data: elem.RefOf(elem.Bytes(part)), Count: len(part)}
	}
}

// mayReach reports whether any part lies in dst's spare room. That is harmless, unless
// the result turns out to reach it, and it is not in place.
func mayReach[T any](dst []T, parts [][]T) bool {
	return overlapsAny(elem.Bytes(dst[len(dst):cap(dst)]), parts)
}

// A home says which of a rank's parts may be in place, and at which byte of what the call appends.
type home struct{ part, at int }

// noPart is the part of a call that has no in-place form.
const noPart = -1

// takeParcels appends to dst the n elements that a survey has found.
func takeParcels[T any](c *Comm, dst []T, parts [][]T, counts []int, n uint, own home) []T {
	dst, room := extend(dst, n, parts, own)
	c.engine.Deliver(room)
	c.engine.Counts(counts)
	return dst
}

// extend makes dst n elements longer, and also returns those. They must lie apart from
// the parts, except for one that is at home.
func extend[T any](dst []T, n uint, parts [][]T, own home) ([]T, []byte) {
	length := engine.AddLengths(uint(len(dst)), n)
	if over, size := bits.Mul(length, uint(max(1, elem.Size[T]()))); over != 0 || size > math.MaxInt {
		reject("the result would be longer than a slice can be")
	}
	at := len(dst)
	if n > 0 {
		dst = slices.Grow(dst, int(n))[:length]
	}
	room := elem.Bytes(dst[at:])
	for i, part := range parts {
		if in := elem.Bytes(part); elem.Overlap(room, in) && (i != own.part || bytesAfter(room, in) != own.at) {
			reject("the %s appended to dst would overlap %s", words.Plural(int(n), "element"), describeStray(room, parts, i, own))
		}
	}
	return dst, room
}

// describeStray names a part that overlaps the room and, if it has a home, says where that is.
func describeStray[T any](room []byte, parts [][]T, i int, own home) string {
	name, size := "src", elem.Size[T]()
	if len(parts) > 1 {
		name = fmt.Sprintf("src[%d]", i)
	}
	if i != own.part {
		return name
	}
	return fmt.Sprintf("%s, which starts at index %d of them; in place, it starts at %d",
		name, bytesAfter(room, elem.Bytes(parts[i]))/size, own.at/size)
}

func needCounts[T any](c *Comm, counts []int, dst []T, parts [][]T) {
	if counts == nil {
		return
	}
	c.needOneForEachRank("counts", len(counts))
	if raw := elem.Bytes(counts); overlapsAny(raw, parts) || elem.Overlap(raw, elem.Bytes(dst[:cap(dst)])) {
		reject("counts overlaps src, or the capacity of dst")
	}
}

func overlapsAny[T any](room []byte, parts [][]T) bool {
	return slices.ContainsFunc(parts, func(part []T) bool { return elem.Overlap(room, elem.Bytes(part)) })
}
