package ranks

import (
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
)

// Gather sets root's dst to all ranks' src, in rank order. Elsewhere dst is ignored. Any rank's
// src may be its own block of the root's dst, so the ranks may share one array. It is MPI_Gather.
func Gather[T any](c *Comm, dst, src []T, root int) {
	r := c.enter(kind.Gather, elem.TypeOf[T](), len(src), nil, root)
	defer r.Leave()
	c.needRoot(root)
	if c.rank() == root {
		needGathered(c, dst, src)
	} else {
		dst = nil
	}
	r.Gather(elem.Bytes(dst), elem.Bytes(src))
	r.Finish()
}

// Scatter deals root's src out to the ranks' dst, in rank order. There dst may be
// the root's own block of src, and elsewhere src is ignored. It is MPI_Scatter.
func Scatter[T any](c *Comm, dst, src []T, root int) {
	if !c.is(root) {
		src = nil
	}
	if t := elem.Known[T](); t != nil && uint(root) < MaxRanks && c.core().Repeat(codeOf(kind.Scatter, t, 0, root), elem.ViewOf(dst), elem.ViewOf(src), nil) {
		return
	}
	r := c.enter(kind.Scatter, elem.TypeOf[T](), len(dst), nil, root)
	defer r.Leave()
	c.needRoot(root)
	if c.rank() == root {
		c.needBlocks("src", len(src), c.size(), len(dst))
		needApart(elem.Bytes(dst), elem.Bytes(src), -root*len(dst)*elem.Size[T]())
	}
	r.Run(schedule.Scatter, nil, elem.Bytes(dst), elem.Bytes(src))
	r.Finish()
}

// Allgather is [Gather] to every rank. It is MPI_Allgather.
func Allgather[T any](c *Comm, dst, src []T) {
	if len(src) == 1 && len(dst) == 2 && elem.FitsWord[T]() {
		caller, t := c.core().ExpectWord(), elem.Known[T]()
		if t == nil { // TypeOf is not inlined
			t = elem.TypeOf[T]()
		}
		if c.swapsWords(t) && (!elem.Overlap(elem.Bytes(dst), elem.Bytes(src)) || &src[0] == &dst[c.rank()&1]) {
			comm.SwapWord(c.core(), caller, codeOf(kind.Allgather, t, 0, comm.NoRoot), (*[2]T)(dst), src)
			return
		}
	}
	if t := elem.Known[T](); t != nil && c.core().Repeat(codeOf(kind.Allgather, t, 0, comm.NoRoot), elem.ViewOf(dst), elem.ViewOf(src), nil) {
		return
	}
	r := c.enter(kind.Allgather, elem.TypeOf[T](), len(src), nil, comm.NoRoot)
	defer r.Leave()
	needGathered(c, dst, src)
	r.Run(schedule.Allgather, nil, elem.Bytes(dst), elem.Bytes(src))
	r.Finish()
}

// AllgatherValue returns all ranks' v, in rank order, in a new slice. Strings are as in [BcastValue].
func AllgatherValue[T any](c *Comm, v T) []T {
	r := c.enter(kind.AllgatherValue, elem.TypeOf[T](), 1, nil, comm.NoRoot)
	defer r.Leave()
	all := make([]T, c.size())
	if c.core().CopiesString() {
		c.core().AllgatherString(elem.Cast[[]string](all), elem.Cast[string](v))
		return comm.Finished(r, all)
	}
	all[c.rank()] = v
	r.Run(schedule.Allgather, nil, elem.Bytes(all), elem.Bytes(all[c.rank():][:1]))
	return comm.Finished(r, all)
}

// Iallgather starts an [Allgather]. Until it is complete src may only be read, and
// the rest of dst not touched. See [Request]. It is MPI_Iallgather.
func Iallgather[T any](c *Comm, dst, src []T) Request {
	if t := elem.Known[T](); t != nil {
		if request, started := c.core().Restart(codeOf(kind.Iallgather, t, 0, comm.NoRoot), elem.ViewOf(dst), elem.ViewOf(src), nil); started {
			return Request(request)
		}
	}
	r := c.enter(kind.Iallgather, elem.TypeOf[T](), len(src), nil, comm.NoRoot)
	defer r.Leave()
	needGathered(c, dst, src)
	return start(r, schedule.Allgather, nil, elem.Bytes(dst), elem.Bytes(src))
}

func needGathered[T any](c *Comm, dst, src []T) { // steps: check
	c.needBlocks("dst", len(dst), c.size(), len(src))
	needApart(elem.Bytes(dst), elem.Bytes(src), c.rank()*len(src)*elem.Size[T]())
}

// Alltoall sends block j of rank i's src to block i of rank j's dst. Both hold
// one equal block for each rank. It is MPI_Alltoall.
func Alltoall[T any](c *Comm, dst, src []T) {
	if len(src) == 2 && len(dst) == 2 && elem.FitsWord[T]() {
		caller, t := c.core().ExpectWord(), elem.Known[T]()
		if t == nil { // TypeOf is not inlined
			t = elem.TypeOf[T]()
		}
		if c.swapsWords(t) && !elem.Overlap(elem.Bytes(dst), elem.Bytes(src)) {
			comm.SwapWord(c.core(), caller, codeOf(kind.Alltoall, t, 0, comm.NoRoot), (*[2]T)(dst), src)
			return
		}
	}
	if t := elem.Known[T](); t != nil && c.core().Repeat(codeOf(kind.Alltoall, t, 0, comm.NoRoot), elem.ViewOf(dst), elem.ViewOf(src), nil) {
		return
	}
	r := c.enter(kind.Alltoall, elem.TypeOf[T](), len(src), nil, comm.NoRoot)
	defer r.Leave()
	needSwapped(c, dst, src, c.size())
	r.Run(schedule.Alltoall, nil, elem.Bytes(dst), elem.Bytes(src))
	r.Finish()
}

// Ialltoall starts an [Alltoall]. Until it is complete src may only be read, and
// dst not touched. See [Request]. It is MPI_Ialltoall.
func Ialltoall[T any](c *Comm, dst, src []T) Request {
	if t := elem.Known[T](); t != nil {
		if request, started := c.core().Restart(codeOf(kind.Ialltoall, t, 0, comm.NoRoot), elem.ViewOf(dst), elem.ViewOf(src), nil); started {
			return Request(request)
		}
	}
	r := c.enter(kind.Ialltoall, elem.TypeOf[T](), len(src), nil, comm.NoRoot)
	defer r.Leave()
	needSwapped(c, dst, src, c.size())
	return start(r, schedule.Alltoall, nil, elem.Bytes(dst), elem.Bytes(src))
}

// swapsWords reports whether c's exchanges of one element take the one-word path, if the element fits a word.
func (c *Comm) swapsWords(t *elem.Type) bool {
	return c.takesWords() && c.size() == 2 && !t.Pointers
}

// needSwapped checks two buffers of so many blocks each.
func needSwapped[T any](c *Comm, dst, src []T, blocks int) { // steps: check
	c.needDivisible("src", len(src), blocks)
	needLen("dst", len(dst), len(src))
	needApart(elem.Bytes(dst), elem.Bytes(src), nowhere)
}

// NeighborAllgather sets dst to the src of the caller's neighbours in the grid.
// dst has two blocks for each dimension: the low side, then the high. A block
// beyond an edge is left alone. It is MPI_Neighbor_allgather.
func NeighborAllgather[T any](c *Comm, dst, src []T) {
	if t := elem.Known[T](); t != nil && c.core().Repeat(codeOf(kind.NeighborAllgather, t, 0, comm.NoRoot), elem.ViewOf(dst), elem.ViewOf(src), nil) {
		return
	}
	r := c.enter(kind.NeighborAllgather, elem.TypeOf[T](), len(src), nil, comm.NoRoot)
	defer r.Leave()
	c.needBlocks("dst", len(dst), 2*c.core().Dims(), len(src))
	needApart(elem.Bytes(dst), elem.Bytes(src), nowhere)
	r.Run(schedule.NeighborAllgather, nil, elem.Bytes(dst), elem.Bytes(src))
	r.Finish()
}

// NeighborAlltoall is [NeighborAllgather] with a block of src for each side. What
// a rank sends to its low side arrives from that neighbour's high side. It is
// MPI_Neighbor_alltoall.
func NeighborAlltoall[T any](c *Comm, dst, src []T) {
	if t := elem.Known[T](); t != nil && c.core().Repeat(codeOf(kind.NeighborAlltoall, t, 0, comm.NoRoot), elem.ViewOf(dst), elem.ViewOf(src), nil) {
		return
	}
	r := c.enter(kind.NeighborAlltoall, elem.TypeOf[T](), len(src), nil, comm.NoRoot)
	defer r.Leave()
	needSwapped(c, dst, src, 2*c.core().Dims())
	r.Run(schedule.NeighborAlltoall, nil, elem.Bytes(dst), elem.Bytes(src))
	r.Finish()
}
