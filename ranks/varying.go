package ranks

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
)

// Gatherv returns all ranks' src, of any lengths, in rank order, as in dst = Gatherv(c, dst[:0], src, counts, root).
// The root's dst must be empty, and only lends its capacity: a result that does not fit is a new slice. Unless counts
// is nil it has one element for each rank, and is set to those lengths. The other ranks
// get dst back as it was, and their counts is ignored.
//
// The root's src may already lie where it is to go, in dst's capacity, and is then only
// read. Any other overlap with the result is [ErrArgument]. It is MPI_Gatherv.
func Gatherv[T any](c *Comm, dst, src []T, counts []int, root int) []T {
	r := c.enter(callGatherv, elem.TypeOf[T](), len(src), nil, root)
	defer r.leave()
	c.needRoot(root)
	return finished(r, gatherVarying(c, dst, src, counts, root))
}

// Allgatherv is [Gatherv] to every rank, as in dst = Allgatherv(c, dst[:0], src, counts).
// So if each rank has its own block of its x, Allgatherv(c, x[:0], x[lo:hi], nil)
// fills in the rest. It is MPI_Allgatherv.
func Allgatherv[T any](c *Comm, dst, src []T, counts []int) []T {
	r := c.enter(callAllgatherv, elem.TypeOf[T](), len(src), nil, noRoot)
	defer r.leave()
	return finished(r, gatherVarying(c, dst, src, counts, schedule.Everyone))
}

// Scatterv returns root's src[r] on rank r, as in dst = Scatterv(c, dst[:0], src, root).
// dst must be empty, and only lends its capacity. On the other ranks src is ignored.
//
// The root may pass src[root][:0] as dst, and that part is then only read. Any other
// overlap with a result is [ErrArgument]. It is MPI_Scatterv.
func Scatterv[T any](c *Comm, dst []T, src [][]T, root int) []T {
	if c != nil && c.rank != root {
		src = nil
	}
	t := elem.TypeOf[T]()
	r := c.enter(callScatterv, t, total(src), nil, root)
	defer r.leave()
	c.needRoot(root)
	c.needEmpty(len(dst))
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

// Alltoallv returns every rank's src[r] on rank r, in rank order, as in dst = Alltoallv(c, dst[:0], src, counts).
// dst and counts are as in [Gatherv]. The result may not overlap src. It is MPI_Alltoallv.
func Alltoallv[T any](c *Comm, dst []T, src [][]T, counts []int) []T {
	t := elem.TypeOf[T]()
	r := c.enter(callAlltoallv, t, total(src), nil, noRoot)
	defer r.leave()
	c.needEmpty(len(dst))
	c.needOneForEachRank("src", len(src))
	needCounts(c, counts, dst, src)
	if c.spans() {
		return finished(r, alltoallAcross(c, dst, src, counts))
	}
	c.engine.Use(t, nil, nil, elem.Bytes(src))
	listParcels(c, dst, src)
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
	} else {
		c.needEmpty(len(dst))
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
	reaches := mayReach(dst, parts)
	if reaches {
		limit = 0
	}
	if senders.Len() == 0 { // the rank receives nothing
		dst, reaches = nil, false
	}
	listParcels(c, dst, parts)
	c.engine.Offer(limit, reaches)
}

func listParcels[T any](c *Comm, dst []T, parts [][]T) {
	table := c.engine.Outgoing(len(parts), elem.RefOf(elem.Bytes(dst[:cap(dst)])))
	for i, part := range parts {
		table[i] = engine.Parcel{Data: elem.RefOf(elem.Bytes(part)), Count: len(part)}
	}
}

// mayReach reports whether any part lies in dst's capacity. That is harmless, unless
// the result turns out to reach it, and it is not in place.
func mayReach[T any](dst []T, parts [][]T) bool {
	return overlapsAny(elem.Bytes(dst[:cap(dst)]), parts)
}

// A home says which of a rank's parts may be in place, and at which byte of the result.
type home struct{ part, at int }

// noPart is the part of a call that has no in-place form.
const noPart = -1

// takeParcels returns the n elements that a survey has found.
func takeParcels[T any](c *Comm, dst []T, parts [][]T, counts []int, n uint, own home) []T {
	dst, room := extend(dst, n, parts, own)
	c.engine.Deliver(room)
	c.engine.Counts(counts)
	return dst
}

// extend returns an empty dst with n elements, and their bytes. They must lie apart from
// the parts, except for one that is at home. The dst of a rank that receives nothing may have any length.
func extend[T any](dst []T, n uint, parts [][]T, own home) ([]T, []byte) {
	if n == 0 {
		return dst, nil
	}
	if over, size := bits.Mul(n, uint(max(1, elem.Size[T]()))); over != 0 || size > math.MaxInt {
		reject("the result would be longer than a slice can be")
	}
	dst = slices.Grow(dst, int(n))[:n]
	room := elem.Bytes(dst)
	for i, part := range parts {
		if in := elem.Bytes(part); elem.Overlap(room, in) && (i != own.part || bytesAfter(room, in) != own.at) {
			reject("the result, of %s, would overlap %s", words.Plural(int(n), "element"), describeStray(room, parts, i, own))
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
	return fmt.Sprintf("%s, which starts at index %d of it; in place, it starts at %d",
		name, bytesAfter(room, elem.Bytes(parts[i]))/size, own.at/size)
}

// needEmpty refuses the dst that MPI would fill, whose caller is unlikely to look at the result.
func (c *Comm) needEmpty(n int) { // steps: check
	if n > 0 {
		c.rejectFull(n)
	}
}

func (c *Comm) rejectFull(n int) { // steps: check
	reject("dst has %s, and must be empty; pass dst[:0] and keep the result, as in dst = %v(c, dst[:0], …)", words.Plural(n, "element"), c.self.call.kind)
}

func needCounts[T any](c *Comm, counts []int, dst []T, parts [][]T) { // steps: check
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
