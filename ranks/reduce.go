package ranks

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/words"
)

// Allreduce sets every rank's dst to the reduction of all ranks' src, element by
// element, in the order of the one tree. dst may be src itself. Like a barrier,
// it orders all ranks' memory. It is MPI_Allreduce.
func Allreduce[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	t, k := elem.TypeOf[T](), kernelOf(op)
	r := c.enter(callAllreduce, t, len(src), k, noRoot)
	defer r.leave()
	needLen("dst", len(dst), len(src))
	if len(src) == 1 && joinsWords[T](k) && c.engine.Aligned {
		dst[0] = elem.FromWord[T](c.engine.Word(elem.ToWord(src[0]), k.Word, elem.RefOf(elem.Bytes(dst))))
	} else {
		c.reduce(t, r.call.operator(), elem.Bytes(dst), elem.Bytes(src), schedule.Everyone)
	}
	r.finish()
}

// AllreduceValue returns the reduction of all ranks' v.
func AllreduceValue[T any](c *Comm, v T, op combine.Op[T]) T {
	t, k := elem.TypeOf[T](), kernelOf(op)
	r := c.enter(callAllreduceValue, t, 1, k, noRoot)
	defer r.leave()
	if joinsWords[T](k) && c.engine.Aligned {
		return finished(r, elem.FromWord[T](c.engine.Word(elem.ToWord(v), k.Word, elem.Ref{})))
	}
	buf := values[T](r, 1)
	buf[0] = v
	c.reduce(t, r.call.operator(), elem.Bytes(buf), elem.Bytes(buf), schedule.Everyone)
	return finished(r, buf[0])
}

// Iallreduce starts an [Allreduce], and gives the same bits. Until it is complete
// src may only be read, and dst not touched. It orders every rank's writes before
// its start with every rank's reads after its completion. A rank's op is called
// only inside that rank's calls. See [Request]. It is MPI_Iallreduce.
func Iallreduce[T any](c *Comm, dst, src []T, op combine.Op[T]) Request {
	t, k := elem.TypeOf[T](), kernelOf(op)
	r := c.enter(callIallreduce, t, len(src), k, noRoot)
	defer r.leave()
	needLen("dst", len(dst), len(src))
	if len(src) == 1 && joinsWords[T](k) && c.engine.StartsWords() {
		return c.startWord(elem.ToWord(src[0]), k.Word, elem.Bytes(dst))
	}
	needApart(elem.Bytes(dst), elem.Bytes(src), 0)
	return c.start(schedule.Reduce, r.call.operator(), elem.Bytes(dst), elem.Bytes(src), len(src)*t.Size, schedule.Everyone)
}

// Reduce is [Allreduce] for root alone, with the same bits whichever that is.
// On the other ranks dst is ignored. It is MPI_Reduce.
func Reduce[T any](c *Comm, dst, src []T, op combine.Op[T], root int) {
	t, k := elem.TypeOf[T](), kernelOf(op)
	r := c.enter(callReduce, t, len(src), k, root)
	defer r.leave()
	c.needRank("root", root)
	if c.rank == root {
		needLen("dst", len(dst), len(src))
	} else {
		dst = nil
	}
	if len(src) == 1 && joinsWords[T](k) && c.engine.Aligned {
		word := c.engine.Word(elem.ToWord(src[0]), k.Word, elem.RefOf(elem.Bytes(dst)))
		if c.rank == root {
			dst[0] = elem.FromWord[T](word)
		}
	} else {
		c.reduce(t, r.call.operator(), elem.Bytes(dst), elem.Bytes(src), root)
	}
	r.finish()
}

// joinsWords reports whether k can join two values of T in registers. Such a value
// is a number or a boolean, so two of them are either the same memory or apart.
func joinsWords[T any](k *kernel.Kernel) bool { return elem.FitsWord[T]() && k != nil && k.Word != nil }

func (c *Comm) reduce(t *elem.Type, k *kernel.Kernel, dst, src []byte, root int) {
	needApart(dst, src, 0)
	c.run(schedule.Reduce, t, k, dst, src, len(src), root)
}

// ReduceScatter reduces as [Allreduce] does, and deals the result out in rank
// order: len(dst) is the caller's share, and the shares add up to len(src). dst
// may be the start of src. It is MPI_Reduce_scatter.
func ReduceScatter[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	t := elem.TypeOf[T]()
	r := c.enter(callReduceScatter, t, len(src), kernelOf(op), noRoot)
	defer r.leave()
	k := r.call.operator()
	if !k.Whole(len(dst)) {
		reject("%w: a share of %s, in records of %d", combine.ErrLength, words.Plural(len(dst), "element"), k.Width)
	}
	if t.Size > 0 {
		c.reduceScatter(t, k, elem.Bytes(dst), elem.Bytes(src))
	} else {
		c.needEmptyShares(len(dst), len(src))
	}
	r.finish()
}

func (c *Comm) reduceScatter(t *elem.Type, k *kernel.Kernel, dst, src []byte) {
	needApart(dst, src, 0)
	out := dst
	if c.rank > 0 && elem.Overlap(dst, src) { // the lower ranks' shares are still to be read there
		out = c.self.temp.Get(t, len(dst))
	}
	c.engine.Use(t, k, out, src)
	c.engine.RunShares(schedule.ReduceScatter, len(src), len(dst), schedule.Everyone)
	move.Copy(t, dst, out, move.Pull)
}

// needEmptyShares checks shares whose elements have no bytes to count, or to move.
func (c *Comm) needEmptyShares(own, n int) {
	total := append(values[uint](c.self, 1)[:0], uint(own))
	c.reduce(elem.TypeOf[uint](), kernelOf(sumOfLengths), elem.Bytes(total), elem.Bytes(total), schedule.Everyone)
	if total[0] != uint(n) {
		panic(engine.UnequalShares(uint64(total[0]), n))
	}
}

var sumOfLengths = combine.Func(engine.AddLengths)
