package ranks

import (
	"fmt"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/words"
	"github.com/lockstep/lockstep/topo"
)

// Allreduce sets every rank's dst to the reduction of all ranks' src, element by
// element, in the order of the one tree. dst may be src itself. Like a barrier,
// it orders all ranks' memory. It is MPI_Allreduce.
func Allreduce[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	t := elem.TypeOf[T]()
	defer c.enter(callAllreduce, t, len(src), kernelOf(op), everyone).leave()
	needLen("dst", len(dst), len(src))
	c.reduce(t, c.self.call.operator(), elem.Bytes(dst), elem.Bytes(src), everyone)
	c.self.finish()
}

// AllreduceValue returns the reduction of all ranks' v.
func AllreduceValue[T any](c *Comm, v T, op combine.Op[T]) T {
	t := elem.TypeOf[T]()
	defer c.enter(callAllreduceValue, t, 1, kernelOf(op), everyone).leave()
	buf := values[T](c.self, 1)
	buf[0] = v
	c.reduce(t, c.self.call.operator(), elem.Bytes(buf), elem.Bytes(buf), everyone)
	return finished(c.self, buf[0])
}

// Reduce is [Allreduce] for root alone, with the same bits whichever that is.
// On the other ranks dst is ignored. It is MPI_Reduce.
func Reduce[T any](c *Comm, dst, src []T, op combine.Op[T], root int) {
	t := elem.TypeOf[T]()
	defer c.enter(callReduce, t, len(src), kernelOf(op), root).leave()
	if c.needRank("root", root); c.rank == root {
		needLen("dst", len(dst), len(src))
	} else {
		dst = nil
	}
	c.reduce(t, c.self.call.operator(), elem.Bytes(dst), elem.Bytes(src), root)
	c.self.finish()
}

func (c *Comm) reduce(t *elem.Type, k *kernel.Kernel, dst, src []byte, root int) {
	needApart(dst, src, 0)
	if fits(t, len(src), c.staged) {
		c.meet.Writes(dst)
		if left, right := c.circulate(t, k, src, root); len(dst) > 0 {
			settle(t, k, dst, left, right)
		}
		return
	}
	if job := c.slices(t, k, dst, src, len(src)); root == everyone {
		job.Allreduce()
	} else {
		job.Reduce(root)
	}
	c.reclaim()
}

// settle sets dst = left ∘ right, or just left if right is nil.
func settle(t *elem.Type, k *kernel.Kernel, dst, left, right []byte) {
	if right == nil {
		move.Copy(t, dst, left, move.Push)
	} else {
		k.Apply(dst, left, right)
	}
}

// circulate is the butterfly on small data: at each stage a rank sends its
// block's result, and combines it with the sibling block's. With a root, data
// flows only towards it, and the other ranks' results mean nothing.
//
// A result is settled only where it is next needed, which saves a copy, so the
// last is left to the caller.
func (c *Comm) circulate(t *elem.Type, k *kernel.Kernel, src []byte, root int) (left, right []byte) {
	m, n, withRoot := &c.meet, len(src), c.rank == root
	m.Begin(0)
	left = src
	for i := range m.Steps {
		s, sent := &m.Steps[i], 0
		if s.Peer == topo.NoRank {
			m.Swap(s, 0)
			continue
		}
		if !withRoot {
			sent = n
		}
		if right != nil {
			out := m.Out(s, n)
			k.Apply(out, left, right)
			left, right = out, nil
		} else if sent > 0 {
			m.Put(s, t, left)
		}
		m.Swap(s, sent)
		withRoot = s.Lo <= root && root < s.Hi
		switch {
		case withRoot && c.rank != root:
		case s.Left:
			right = m.In(s, n)
		default:
			left, right = m.In(s, n), left
		}
	}
	return left, right
}

// ReduceScatter reduces as [Allreduce] does, and deals the result out in rank
// order: len(dst) is the caller's share, and the shares add up to len(src). dst
// may be the start of src. It is MPI_Reduce_scatter.
func ReduceScatter[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	t := elem.TypeOf[T]()
	defer c.enter(callReduceScatter, t, len(src), kernelOf(op), everyone).leave()
	k := c.self.call.operator()
	if !k.Whole(len(dst)) {
		reject("%w: a share of %s, in records of %d", combine.ErrLength, words.Plural(len(dst), "element"), k.Width)
	}
	if t.Size > 0 {
		c.reduceScatter(t, k, elem.Bytes(dst), elem.Bytes(src))
	} else { // there are no bytes to count, or to move
		shares := append(values[uint](c.self, 1)[:0], uint(len(dst)))
		c.reduce(elem.TypeOf[uint](), kernelOf(sumOfLengths), elem.Bytes(shares), elem.Bytes(shares), everyone)
		needShares(shares[0], uint(len(src)))
	}
	c.self.finish()
}

var sumOfLengths = combine.Func(addLengths)

// addLengths is a + b, or the greatest uint if that overflows. So a sum of
// lengths that is above math.MaxInt stays there.
func addLengths(a, b uint) uint { return a + min(b, ^a) }

func (c *Comm) reduceScatter(t *elem.Type, k *kernel.Kernel, dst, src []byte) {
	needApart(dst, src, 0)
	out := dst
	if c.rank > 0 && elem.Overlap(dst, src) { // the lower ranks' shares are still to be read there
		out = c.self.temp.get(t, len(dst))
	}
	if fits(t, len(src), c.staged) {
		c.meet.Writes(dst)
		left, right := c.circulate(t, k, src, everyone)
		hi := c.shareEnds(t, len(src))[c.rank]
		if right != nil {
			right = right[hi-len(dst) : hi]
		}
		settle(t, k, out, left[hi-len(dst):hi], right)
	} else {
		c.slices(t, k, out, src, len(src)).ReduceScatter(func() []int { return c.shareEnds(t, len(src)) })
		c.reclaim()
	}
	move.Copy(t, dst, out, move.Pull)
}

// shareEnds returns the byte at which each rank's share ends. Every rank reads
// every share, so all of them find a wrong total before any writes.
func (c *Comm) shareEnds(t *elem.Type, n int) []int {
	c.ends = c.ends[:0]
	total := uint(0)
	for rank := range c.ranks {
		total = addLengths(total, uint(c.meet.Dst(rank).Len))
		c.ends = append(c.ends, int(total))
	}
	needShares(total/uint(t.Size), uint(n/t.Size))
	return c.ends
}

func needShares(total, n uint) {
	if total != n {
		panic(disagreement(fmt.Sprintf("shares, which add up to %d elements and not %d", total, n)))
	}
}
