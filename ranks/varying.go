package ranks

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/words"
)

// Gatherv appends all ranks' src, of any lengths, to root's dst, in rank order,
// and returns the result. Unless counts is nil it has one element for each rank,
// and is set to those lengths. The other ranks get dst back as it was, and their
// counts is ignored. It is MPI_Gatherv.
func Gatherv[T any](c *Comm, dst, src []T, counts []int, root int) []T {
	r := c.enter(callGatherv, elem.TypeOf[T](), len(src), nil, root)
	defer r.leave()
	c.needRoot(root)
	return finished(r, gatherVarying(c, dst, src, counts, root))
}

// Allgatherv is [Gatherv] to every rank. It is MPI_Allgatherv.
func Allgatherv[T any](c *Comm, dst, src []T, counts []int) []T {
	r := c.enter(callAllgatherv, elem.TypeOf[T](), len(src), nil, noRoot)
	defer r.leave()
	return finished(r, gatherVarying(c, dst, src, counts, schedule.Everyone))
}

// Scatterv appends root's src[r] to rank r's dst, and returns the result. On the
// other ranks src is ignored. It is MPI_Scatterv.
func Scatterv[T any](c *Comm, dst []T, src [][]T, root int) []T {
	if c != nil && c.rank != root {
		src = nil
	}
	t := elem.TypeOf[T]()
	r := c.enter(callScatterv, t, total(src), nil, root)
	defer r.leave()
	c.needRoot(root)
	if c.rank == root {
		needLen("src", len(src), len(c.ranks))
	}
	c.engine.Use(t, nil, nil, elem.Bytes(src))
	senders := schedule.Range{Lo: root, Hi: root + 1}
	offerParcels(c, dst, src, senders, c.engine.Plan().Parcels.Scatterv)
	return finished(r, takeParcels(c, dst, src, nil, c.engine.Survey(senders, c.rank)))
}

// Alltoallv appends every rank's src[r] to rank r's dst, in rank order, and returns
// the result. counts is as in [Gatherv]. It is MPI_Alltoallv.
func Alltoallv[T any](c *Comm, dst []T, src [][]T, counts []int) []T {
	t := elem.TypeOf[T]()
	r := c.enter(callAlltoallv, t, total(src), nil, noRoot)
	defer r.leave()
	needLen("src", len(src), len(c.ranks))
	needCounts(c, counts, dst, src)
	c.engine.Use(t, nil, nil, elem.Bytes(src))
	listParcels(c, src)
	return finished(r, takeParcels(c, dst, src, counts, c.engine.OfferAndSurvey(mayReach(dst, src))))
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
	if t.Size == 0 || !c.engine.Plan().Regathers() {
		return gatherParcels(c, dst, parts, counts, senders, root)
	}

	n, each := c.engine.OfferCount(len(src), root, counts != nil)
	var room []byte
	if senders.Len() > 0 {
		dst, room = extend(dst, uint(n), parts)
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
	if !addsUp || c.engine.Total() <= uint64(limit) {
		return takeParcels(c, dst, parts, counts, c.engine.Survey(senders, 0))
	}
	dst, room := extend(dst, c.engine.Survey(senders, 0), parts)
	c.engine.Regather(room, src, int(min(c.engine.Total(), math.MaxInt)), root)
	c.engine.Counts(counts)
	return dst
}

// offerParcels meets the other ranks, and stages the parts if they have at most limit bytes.
func offerParcels[T any](c *Comm, dst []T, parts [][]T, senders schedule.Range, limit int) {
	listParcels(c, parts)
	c.engine.Offer(limit, senders.Len() > 0 && mayReach(dst, parts))
}

func listParcels[T any](c *Comm, parts [][]T) {
	table := c.engine.Outgoing(len(parts))
	for i, part := range parts {
		table[i] = engine.Parcel{Data: elem.RefOf(elem.Bytes(part)), Count: len(part)}
	}
}

// mayReach reports whether any part lies in dst's spare room. That is harmless, unless
// the result turns out to reach it.
func mayReach[T any](dst []T, parts [][]T) bool {
	return overlapsAny(elem.Bytes(dst[len(dst):cap(dst)]), parts)
}

// takeParcels appends to dst the n elements that a survey has found.
func takeParcels[T any](c *Comm, dst []T, parts [][]T, counts []int, n uint) []T {
	dst, room := extend(dst, n, parts)
	c.engine.Deliver(room)
	c.engine.Counts(counts)
	return dst
}

// extend makes dst n elements longer, and also returns those, which must lie apart from the parts.
func extend[T any](dst []T, n uint, parts [][]T) ([]T, []byte) {
	length := engine.AddLengths(uint(len(dst)), n)
	if over, size := bits.Mul(length, uint(max(1, elem.Size[T]()))); over != 0 || size > math.MaxInt {
		reject("the result would be longer than a slice can be")
	}
	at := len(dst)
	if n > 0 {
		dst = slices.Grow(dst, int(n))[:length]
	}
	room := elem.Bytes(dst[at:])
	if overlapsAny(room, parts) {
		reject("the %s appended to dst would overlap src", words.Plural(int(n), "element"))
	}
	return dst, room
}

func needCounts[T any](c *Comm, counts []int, dst []T, parts [][]T) {
	if counts == nil {
		return
	}
	needLen("counts", len(counts), len(c.ranks))
	if raw := elem.Bytes(counts); overlapsAny(raw, parts) || elem.Overlap(raw, elem.Bytes(dst[:cap(dst)])) {
		reject("counts overlaps src, or the capacity of dst")
	}
}

func overlapsAny[T any](room []byte, parts [][]T) bool {
	return slices.ContainsFunc(parts, func(part []T) bool { return elem.Overlap(room, elem.Bytes(part)) })
}
