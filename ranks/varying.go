package ranks

import (
	"fmt"
	"math"
	"math/bits"
	"runtime"
	"slices"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// Gatherv returns all ranks' src, of any lengths, in rank order, as in dst = Gatherv(c, dst[:0], src, counts, root).
// The root's dst must be empty, and only lends its capacity: a result that does not fit is a new slice. Unless counts
// is nil it has one element for each rank, and is set to those lengths. The other ranks
// get dst back as it was, and their counts is ignored.
//
// The root's src may already lie where it is to go, in dst's capacity, and is then only
// read. Any other overlap with the result is [ErrArgument]. It is MPI_Gatherv.
func Gatherv[T any](c *Comm, dst, src []T, counts []int, root int) []T {
	r := c.enter(kind.Gatherv, elem.TypeOf[T](), len(src), nil, root)
	defer r.Leave()
	c.needRoot(root)
	return comm.Finished(r, gatherVarying(c, tuning.Gather, dst, src, counts))
}

// Allgatherv is [Gatherv] to every rank, as in dst = Allgatherv(c, dst[:0], src, counts).
// So if each rank has its own block of its x, Allgatherv(c, x[:0], x[lo:hi], nil)
// fills in the rest. It is MPI_Allgatherv.
func Allgatherv[T any](c *Comm, dst, src []T, counts []int) []T {
	r := c.enter(kind.Allgatherv, elem.TypeOf[T](), len(src), nil, comm.NoRoot)
	defer r.Leave()
	return comm.Finished(r, gatherVarying(c, tuning.Allgather, dst, src, counts))
}

// Scatterv returns root's src[r] on rank r, as in dst = Scatterv(c, dst[:0], src, root).
// dst must be empty, and only lends its capacity. On the other ranks src is ignored.
//
// The root may pass src[root][:0] as dst, and that part is then only read. Any other
// overlap with a result is [ErrArgument]. It is MPI_Scatterv.
func Scatterv[T any](c *Comm, dst []T, src [][]T, root int) []T {
	if !c.is(root) {
		src = nil
	}
	r := c.enter(kind.Scatterv, elem.TypeOf[T](), total(src), nil, root)
	defer r.Leave()
	c.needRoot(root)
	c.needEmpty(len(dst))
	if c.rank() == root {
		c.needOneForEachRank("src", len(src))
	}
	dst = exchange(c, tuning.Scatter, dst, src, nil, root)
	if c.rank() != root {
		r.Call.N = len(dst) // for a profile
	}
	return comm.Finished(r, dst)
}

// Alltoallv returns every rank's src[r] on rank r, in rank order, as in dst = Alltoallv(c, dst[:0], src, counts).
// dst and counts are as in [Gatherv]. The result may not overlap src. It is MPI_Alltoallv.
func Alltoallv[T any](c *Comm, dst []T, src [][]T, counts []int) []T {
	r := c.enter(kind.Alltoallv, elem.TypeOf[T](), total(src), nil, comm.NoRoot)
	defer r.Leave()
	c.needEmpty(len(dst))
	c.needOneForEachRank("src", len(src))
	needCounts(c, counts, dst, src)
	return comm.Finished(r, exchange(c, tuning.Alltoall, dst, src, counts, noPart))
}

// total returns the elements in all the parts, or math.MaxInt if there are more.
func total[T any](parts [][]T) int {
	n := uint(0)
	for _, part := range parts {
		n = engine.AddLengths(n, uint(len(part)))
	}
	return int(min(n, math.MaxInt))
}

func gatherVarying[T any](c *Comm, how tuning.Collective, dst, src []T, counts []int) []T {
	parts := [][]T{src}
	if how == tuning.Gather && c.call().Root != c.rank() {
		counts = nil
	} else {
		c.needEmpty(len(dst))
	}
	needCounts(c, counts, dst, parts)
	return exchange(c, how, dst, parts, counts, 0)
}

// exchange does the rank's v form. Of its parts, only the one with this index may be in place.
func exchange[T any](c *Comm, how tuning.Collective, dst []T, parts [][]T, counts []int, inPlace int) []T {
	e := c.core().Engine().NewExchange(len(parts))
	for i, part := range parts {
		e.Parcels[i] = engine.Parcel{Data: elem.RefOf(elem.Bytes(part)), Count: len(part)}
	}
	return deliver(c, e, how, dst, parts, counts, inPlace)
}

// deliver exchanges e's parcels. Those of them that lie in the caller's memory are the parts.
func deliver[T any](c *Comm, e *engine.Exchange, how tuning.Collective, dst []T, parts [][]T, counts []int, inPlace int) []T {
	now, capacity := c.call(), elem.Bytes(dst[:cap(dst)])
	// A part in dst's capacity is harmless, unless the result turns out to reach it, and it is not in place.
	e.Varying = schedule.Varying{
		Collective: how, Root: now.JobRoot(), Size: now.Type.Size, Pointers: now.Type.Pointers,
		WantsCounts: counts != nil, MayOverlap: overlapsAny(capacity, parts), Unsorted: e.Items.Sort != nil,
	}
	e.FindSenders(c.rank(), c.size())
	e.Type, e.Capacity = now.Type, elem.RefOf(capacity)
	if e.Senders.Len() == 0 {
		e.Capacity = elem.Ref{}
	}
	n, at := c.core().Backend().BeginExchange(e)
	dst, room := extend(dst, n, parts, home{inPlace, at})
	c.core().Backend().EndExchange(e, room)
	copy(counts, e.Counts)
	runtime.KeepAlive(parts)
	return dst
}

// A home says which of a rank's parts may be in place, and at which byte of the result.
type home struct{ part, at int }

// noPart is the part of a call that has no in-place form.
const noPart = -1

// extend returns an empty dst with n elements, and their bytes. They must lie apart from
// the parts, except for one that is at home. The dst of a rank that receives nothing may have any length.
func extend[T any](dst []T, n uint, parts [][]T, own home) ([]T, []byte) {
	if n == 0 {
		return dst, nil
	}
	dst = grow(dst, n)[:n]
	room := elem.Bytes(dst)
	for i, part := range parts {
		if in := elem.Bytes(part); elem.Overlap(room, in) && (i != own.part || bytesAfter(room, in) != own.at) {
			comm.Reject("the result, of %s, would overlap %s", words.Plural(int(n), "element"), describeStray(room, parts, i, own))
		}
	}
	return dst, room
}

// grow returns dst with the capacity for n more elements.
func grow[T any](dst []T, n uint) []T {
	if over, size := bits.Mul(engine.AddLengths(uint(len(dst)), n), uint(max(1, elem.Size[T]()))); over != 0 || size > math.MaxInt {
		comm.Reject("the result would be longer than a slice can be")
	}
	if len(dst) == 0 && n > uint(cap(dst)) { // Grow would copy all of its capacity
		return slices.Grow([]T(nil), max(int(n), cap(dst)+cap(dst)/4))
	}
	return slices.Grow(dst, int(n))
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
	comm.Reject("dst has %s, and must be empty; pass dst[:0] and keep the result, as in dst = %v(c, dst[:0], …)", words.Plural(n, "element"), c.call().Kind)
}

func needCounts[T any](c *Comm, counts []int, dst []T, parts [][]T) { // steps: check
	if counts == nil {
		return
	}
	c.needOneForEachRank("counts", len(counts))
	if raw := elem.Bytes(counts); overlapsAny(raw, parts) || elem.Overlap(raw, elem.Bytes(dst[:cap(dst)])) {
		comm.Reject("counts overlaps src, or the capacity of dst")
	}
}

func overlapsAny[T any](room []byte, parts [][]T) bool {
	return slices.ContainsFunc(parts, func(part []T) bool { return elem.Overlap(room, elem.Bytes(part)) })
}
