package ranks

import (
	"math"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/topo"
)

// Gather sets root's dst to all ranks' src, in rank order. There src may be the
// root's own block of dst, and elsewhere dst is ignored. It is MPI_Gather.
func Gather[T any](c *Comm, dst, src []T, root int) {
	t := elem.TypeOf[T]()
	defer c.enter(callGather, t, len(src), nil, root).leave()
	if c.needRank("root", root); c.rank == root {
		needBlocks("dst", len(dst), len(c.ranks), len(src))
		needApart(elem.Bytes(dst), elem.Bytes(src), root*len(src)*t.Size)
	} else {
		dst = nil
	}
	c.exchange(t, elem.Bytes(dst), elem.Bytes(src), &route{from: everyone, to: root, block: len(src) * t.Size, parts: 1})
	c.self.finish()
}

// Scatter deals root's src out to the ranks' dst, in rank order. There dst may be
// the root's own block of src, and elsewhere src is ignored. It is MPI_Scatter.
func Scatter[T any](c *Comm, dst, src []T, root int) {
	t := elem.TypeOf[T]()
	defer c.enter(callScatter, t, len(dst), nil, root).leave()
	if c.needRank("root", root); c.rank == root {
		needBlocks("src", len(src), len(c.ranks), len(dst))
		needApart(elem.Bytes(dst), elem.Bytes(src), -root*len(dst)*t.Size)
	} else {
		src = nil
	}
	c.exchange(t, elem.Bytes(dst), elem.Bytes(src), &route{from: root, to: everyone, block: len(dst) * t.Size, parts: len(c.ranks)})
	c.self.finish()
}

// Allgather is [Gather] to every rank. It is MPI_Allgather.
func Allgather[T any](c *Comm, dst, src []T) {
	t := elem.TypeOf[T]()
	defer c.enter(callAllgather, t, len(src), nil, everyone).leave()
	needBlocks("dst", len(dst), len(c.ranks), len(src))
	c.allgather(t, elem.Bytes(dst), elem.Bytes(src))
	c.self.finish()
}

// AllgatherValue returns all ranks' v, in rank order, in a new slice.
func AllgatherValue[T any](c *Comm, v T) []T {
	t := elem.TypeOf[T]()
	defer c.enter(callAllgatherValue, t, 1, nil, everyone).leave()
	all := make([]T, len(c.ranks))
	all[c.rank] = v
	c.allgather(t, elem.Bytes(all), elem.Bytes(all[c.rank:][:1]))
	return finished(c.self, all)
}

// Alltoall sends block j of rank i's src to block i of rank j's dst. Both hold
// one equal block for each rank. It is MPI_Alltoall.
func Alltoall[T any](c *Comm, dst, src []T) {
	t := elem.TypeOf[T]()
	defer c.enter(callAlltoall, t, len(src), nil, everyone).leave()
	block := quotient(len(src), len(c.ranks))
	needBlocks("src", len(src), len(c.ranks), block)
	needLen("dst", len(dst), len(src))
	needApart(elem.Bytes(dst), elem.Bytes(src), nowhere)
	c.exchange(t, elem.Bytes(dst), elem.Bytes(src), &route{from: everyone, to: everyone, block: block * t.Size, parts: len(c.ranks)})
	c.self.finish()
}

// NeighborAllgather sets dst to the src of the caller's neighbours in the grid.
// dst has two blocks for each dimension: the low side, then the high. A block
// beyond an edge is left alone. It is MPI_Neighbor_allgather.
func NeighborAllgather[T any](c *Comm, dst, src []T) {
	t := elem.TypeOf[T]()
	defer c.enter(callNeighborAllgather, t, len(src), nil, everyone).leave()
	sides := c.neighbours()
	needBlocks("dst", len(dst), len(sides), len(src))
	needApart(elem.Bytes(dst), elem.Bytes(src), nowhere)
	c.exchange(t, elem.Bytes(dst), elem.Bytes(src), &route{from: everyone, to: everyone, block: len(src) * t.Size, parts: 1, sides: sides})
	c.self.finish()
}

// NeighborAlltoall is [NeighborAllgather] with a block of src for each side. What
// a rank sends to its low side arrives from that neighbour's high side. It is
// MPI_Neighbor_alltoall.
func NeighborAlltoall[T any](c *Comm, dst, src []T) {
	t := elem.TypeOf[T]()
	defer c.enter(callNeighborAlltoall, t, len(src), nil, everyone).leave()
	sides := c.neighbours()
	block := quotient(len(src), max(1, len(sides)))
	needBlocks("src", len(src), len(sides), block)
	needLen("dst", len(dst), len(src))
	needApart(elem.Bytes(dst), elem.Bytes(src), nowhere)
	c.exchange(t, elem.Bytes(dst), elem.Bytes(src), &route{from: everyone, to: everyone, block: block * t.Size, parts: len(sides), sides: sides})
	c.self.finish()
}

// quotient is n / d for a d that fits 32 bits. A 64-bit division takes Intel's
// older cores a tenth of a short call.
func quotient(n, d int) int {
	if uint64(n) <= math.MaxUint32 {
		return int(uint32(n) / uint32(d))
	}
	return n / d
}

// neighbours returns the rank on the low and the high side in each dimension.
// The result is never nil.
func (c *Comm) neighbours() []int {
	if c.sides == nil {
		c.sides = []int{}
		for dim := range c.grid.Dims() {
			low, high := c.Shift(dim, 1)
			c.sides = append(c.sides, low, high)
		}
	}
	return c.sides
}

// A route says which blocks an exchange moves.
type route struct {
	from, to int   // a root, or everyone
	block    int   // bytes
	parts    int   // blocks in a sender's src: 1, or one for each receiver
	sides    []int // if not nil, ranks deal only with these neighbours
}

// exchange moves the blocks of a route, each once.
func (c *Comm) exchange(t *elem.Type, dst, src []byte, r *route) {
	m := &c.meet
	if size := r.block * r.parts; fits(t, r.block, c.self.team.small) && size <= 2*c.self.team.small {
		sent := len(src)
		if c.rank == r.to {
			sent = 0
		}
		m.Writes(dst)
		m.Begin(0)
		m.Put(&m.Steps[0], t, src[:sent])
		m.Finish(sent)
		for i := range c.edges(r, false) {
			peer, from, to := c.edge(r, false, i)
			theirs := src
			if peer == topo.NoRank {
				continue
			}
			if peer != c.rank {
				theirs = m.Posted(peer, size)
			}
			move.Copy(t, dst[to:][:r.block], theirs[from:][:r.block], move.Pull)
		}
		return
	}

	// A root's peers do the copying, all at once. Otherwise the CPU decides.
	push := r.to != everyone || r.from == everyone && move.PreferPush
	stream := move.Beyond(len(c.ranks) * (len(dst) + len(src)))
	c.lend(dst, src)
	m.Sync()
	// A piece that goes to many is read from memory only once.
	for lo, piece := 0, max(1, kernel.Chunk/2/t.Size)*t.Size; lo < r.block; lo += piece {
		n := min(piece, r.block-lo)
		for i := range c.edges(r, push) {
			c.guard.Check()
			peer, from, to := c.edge(r, push, i)
			out, in, way := dst, src, move.Pull
			switch {
			case peer == topo.NoRank:
				continue
			case peer == c.rank:
			case push:
				out, way = m.Dst(peer).Bytes(), move.Push
			default:
				in = m.Src(peer)
			}
			if stream {
				way = move.Stream
			}
			move.Copy(t, out[to+lo:][:n], in[from+lo:][:n], way)
		}
	}
	c.reclaim()
}

// ends returns the route's end that the rank is acting as, and the other.
func (r *route) ends(sending bool) (own, other int) {
	if sending {
		return r.from, r.to
	}
	return r.to, r.from
}

// edges returns how many blocks the rank sends, or else how many it receives.
func (c *Comm) edges(r *route, sending bool) int {
	switch own, other := r.ends(sending); {
	case r.sides != nil:
		return len(r.sides)
	case other != everyone:
		return 1
	case own == everyone || own == c.rank:
		return len(c.ranks)
	}
	return 0
}

// edge returns the other end of one of those blocks, which may be NoRank, and
// the block's offsets in the sender's src and the receiver's dst.
func (c *Comm) edge(r *route, sending bool, i int) (peer, from, to int) {
	if _, peer = r.ends(sending); peer == everyone {
		// Each rank starts from its own place, so that all do not fall on one.
		if peer = c.rank + 1 + i; peer >= len(c.ranks) {
			peer -= len(c.ranks)
		}
	}
	from, to = c.rank, peer // each end files a block under the other
	if r.sides != nil {
		peer, from, to = r.sides[i], i^1, i
	}
	if sending {
		from, to = to, from
	}
	if r.parts == 1 {
		from = 0
	}
	if r.from != everyone {
		to = 0
	}
	return peer, from * r.block, to * r.block
}

func (c *Comm) allgather(t *elem.Type, dst, src []byte) {
	block := len(src)
	needApart(dst, src, c.rank*block)
	if !fits(t, len(dst), c.self.team.small) {
		c.exchange(t, dst, src, &route{from: everyone, to: everyone, block: block, parts: 1})
		return
	}

	// Blocks double at each stage, so that a rank reads log n peers and not n.
	m, left, right := &c.meet, src, []byte(nil)
	m.Writes(dst)
	m.Begin(0)
	for i := range m.Steps {
		s := &m.Steps[i]
		if s.Peer == topo.NoRank {
			m.Swap(s, 0)
			continue
		}
		out := m.Out(s, len(left)+len(right))
		move.Copy(t, out[:len(left)], left, move.Push)
		if right != nil {
			move.Copy(t, out[len(left):], right, move.Push)
		}
		m.Swap(s, len(out))
		if left, right = out, m.In(s, (s.Hi-s.Lo)*block-len(out)); !s.Left {
			left, right = right, left
		}
	}
	move.Copy(t, dst[:len(left)], left, move.Pull)
	move.Copy(t, dst[len(left):], right, move.Pull)
}
