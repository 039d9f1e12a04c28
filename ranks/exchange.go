package ranks

import (
	"math"

	"github.com/lockstep/lockstep/internal/elem"
)

// Gather sets root's dst to all ranks' src, in rank order. Elsewhere dst is ignored. Any rank's
// src may be its own block of the root's dst, so the ranks may share one array. It is MPI_Gather.
func Gather[T any](c *Comm, dst, src []T, root int) {
	t := elem.TypeOf[T]()
	r := c.enter(callGather, t, len(src), nil, root)
	defer r.leave()
	c.needRoot(root)
	if c.rank == root {
		needGathered(c, dst, src)
	} else {
		dst = nil
	}
	c.engine.Gathers = true
	c.run(nil, elem.Bytes(dst), elem.Bytes(src))
	c.engine.Gathers = false
	if !c.spans() {
		c.engine.EndGather(root, elem.Bytes(src))
	}
	r.finish()
}

// Scatter deals root's src out to the ranks' dst, in rank order. There dst may be
// the root's own block of src, and elsewhere src is ignored. It is MPI_Scatter.
func Scatter[T any](c *Comm, dst, src []T, root int) {
	t := elem.TypeOf[T]()
	r := c.enter(callScatter, t, len(dst), nil, root)
	defer r.leave()
	c.needRoot(root)
	if c.rank == root {
		c.needBlocks("src", len(src), len(c.ranks), len(dst))
		needApart(elem.Bytes(dst), elem.Bytes(src), -root*len(dst)*t.Size)
	} else {
		src = nil
	}
	c.run(nil, elem.Bytes(dst), elem.Bytes(src))
	r.finish()
}

// Allgather is [Gather] to every rank. It is MPI_Allgather.
func Allgather[T any](c *Comm, dst, src []T) {
	if len(src) == 1 && len(dst) == 2 && elem.FitsWord[T]() {
		caller, t := c.expectWord(), elem.Known[T]()
		if t == nil { // TypeOf is not inlined
			t = elem.TypeOf[T]()
		}
		// This is gathers written out, since calling its checks takes a fifteenth of such a call.
		if c.swapsWords(t) && (!elem.Overlap(elem.Bytes(dst), elem.Bytes(src)) || &src[0] == &dst[c.rank&1]) {
			swapWord(c, caller, wordCode(callAllgather, t, 0, noRoot), (*[2]T)(dst), src)
			return
		}
	}
	t := elem.TypeOf[T]()
	if !c.takesWords() || !gathers(c, dst, src) ||
		!c.repeat(wordCode(callAllgather, t, 0, noRoot), len(src), nil, elem.First(dst), elem.First(src)) {
		allgather(c, dst, src, t)
	}
}

func allgather[T any](c *Comm, dst, src []T, t *elem.Type) {
	r := c.enter(callAllgather, t, len(src), nil, noRoot)
	defer r.leave()
	needGathered(c, dst, src)
	c.run(nil, elem.Bytes(dst), elem.Bytes(src))
	r.finish()
}

// AllgatherValue returns all ranks' v, in rank order, in a new slice.
func AllgatherValue[T any](c *Comm, v T) []T {
	t := elem.TypeOf[T]()
	r := c.enter(callAllgatherValue, t, 1, nil, noRoot)
	defer r.leave()
	all := make([]T, len(c.ranks))
	all[c.rank] = v
	c.run(nil, elem.Bytes(all), elem.Bytes(all[c.rank:][:1]))
	return finished(r, all)
}

// Iallgather starts an [Allgather]. Until it is complete src may only be read, and
// the rest of dst not touched. See [Request]. It is MPI_Iallgather.
func Iallgather[T any](c *Comm, dst, src []T) Request {
	t := elem.TypeOf[T]()
	if c.startsWords() && gathers(c, dst, src) {
		if s := c.restart(wordCode(callIallgather, t, 0, noRoot), len(src), nil, elem.First(dst), elem.First(src)); s != nil {
			return s.request()
		}
	}
	return iallgather(c, dst, src, t)
}

func iallgather[T any](c *Comm, dst, src []T, t *elem.Type) Request {
	defer c.enter(callIallgather, t, len(src), nil, noRoot).leave()
	needGathered(c, dst, src)
	return c.start(nil, elem.Bytes(dst), elem.Bytes(src))
}

func needGathered[T any](c *Comm, dst, src []T) { // steps: check
	c.needBlocks("dst", len(dst), len(c.ranks), len(src))
	needApart(elem.Bytes(dst), elem.Bytes(src), c.rank*len(src)*elem.Size[T]())
}

// gathers reports whether the buffers would pass that check.
func gathers[T any](c *Comm, dst, src []T) bool {
	return isBlocks(len(dst), len(c.ranks), len(src)) && apart(elem.Bytes(dst), elem.Bytes(src), c.rank*len(src)*elem.Size[T]())
}

// Alltoall sends block j of rank i's src to block i of rank j's dst. Both hold
// one equal block for each rank. It is MPI_Alltoall.
func Alltoall[T any](c *Comm, dst, src []T) {
	if len(src) == 2 && len(dst) == 2 && elem.FitsWord[T]() {
		caller, t := c.expectWord(), elem.Known[T]()
		if t == nil { // TypeOf is not inlined
			t = elem.TypeOf[T]()
		}
		// This is swaps written out, as in Allgather.
		if c.swapsWords(t) && !elem.Overlap(elem.Bytes(dst), elem.Bytes(src)) {
			swapWord(c, caller, wordCode(callAlltoall, t, 0, noRoot), (*[2]T)(dst), src)
			return
		}
	}
	t := elem.TypeOf[T]()
	if !c.takesWords() || !swaps(dst, src) ||
		!c.repeat(wordCode(callAlltoall, t, 0, noRoot), len(src), nil, elem.First(dst), elem.First(src)) {
		alltoall(c, dst, src, t)
	}
}

func alltoall[T any](c *Comm, dst, src []T, t *elem.Type) {
	r := c.enter(callAlltoall, t, len(src), nil, noRoot)
	defer r.leave()
	needSwapped(c, dst, src, len(c.ranks))
	c.run(nil, elem.Bytes(dst), elem.Bytes(src))
	r.finish()
}

// Ialltoall starts an [Alltoall]. Until it is complete src may only be read, and
// dst not touched. See [Request]. It is MPI_Ialltoall.
func Ialltoall[T any](c *Comm, dst, src []T) Request {
	t := elem.TypeOf[T]()
	if c.startsWords() && swaps(dst, src) {
		if s := c.restart(wordCode(callIalltoall, t, 0, noRoot), len(src), nil, elem.First(dst), elem.First(src)); s != nil {
			return s.request()
		}
	}
	return ialltoall(c, dst, src, t)
}

func ialltoall[T any](c *Comm, dst, src []T, t *elem.Type) Request {
	defer c.enter(callIalltoall, t, len(src), nil, noRoot).leave()
	needSwapped(c, dst, src, len(c.ranks))
	return c.start(nil, elem.Bytes(dst), elem.Bytes(src))
}

// needSwapped checks two buffers of so many blocks each.
func needSwapped[T any](c *Comm, dst, src []T, blocks int) { // steps: check
	c.needDivisible("src", len(src), blocks)
	needLen("dst", len(dst), len(src))
	needApart(elem.Bytes(dst), elem.Bytes(src), nowhere)
}

// swaps reports whether they would pass that check, if their length has passed it before.
func swaps[T any](dst, src []T) bool {
	return len(dst) == len(src) && !elem.Overlap(elem.Bytes(dst), elem.Bytes(src))
}

// quotient is n / d for a d that fits 32 bits. A 64-bit division takes Intel's
// older cores a tenth of a short call.
func quotient(n, d int) int {
	if uint64(n) <= math.MaxUint32 {
		return int(uint32(n) / uint32(d))
	}
	return n / d
}

// NeighborAllgather sets dst to the src of the caller's neighbours in the grid.
// dst has two blocks for each dimension: the low side, then the high. A block
// beyond an edge is left alone. It is MPI_Neighbor_allgather.
func NeighborAllgather[T any](c *Comm, dst, src []T) {
	t := elem.TypeOf[T]()
	r := c.enter(callNeighborAllgather, t, len(src), nil, noRoot)
	defer r.leave()
	c.needBlocks("dst", len(dst), 2*c.dims, len(src))
	needApart(elem.Bytes(dst), elem.Bytes(src), nowhere)
	c.run(nil, elem.Bytes(dst), elem.Bytes(src))
	r.finish()
}

// NeighborAlltoall is [NeighborAllgather] with a block of src for each side. What
// a rank sends to its low side arrives from that neighbour's high side. It is
// MPI_Neighbor_alltoall.
func NeighborAlltoall[T any](c *Comm, dst, src []T) {
	t := elem.TypeOf[T]()
	r := c.enter(callNeighborAlltoall, t, len(src), nil, noRoot)
	defer r.leave()
	needSwapped(c, dst, src, 2*c.dims)
	c.run(nil, elem.Bytes(dst), elem.Bytes(src))
	r.finish()
}
