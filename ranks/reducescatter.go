package ranks

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// ReduceScatter reduces as [Allreduce] does, and deals the result out in rank
// order: len(dst) is the caller's share, and the shares add up to len(src). dst
// may be the start of src, or the share's own place in it. It is MPI_Reduce_scatter.
func ReduceScatter[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	t := elem.TypeOf[T]()
	r := c.enter(kind.ReduceScatter, t, len(src), kernelOf(op), comm.NoRoot)
	defer r.Leave()
	k := operator(r)
	if !k.Whole(len(dst)) {
		comm.Reject("%w: a share of %s, in records of %d", combine.ErrLength, words.Plural(len(dst), "element"), k.Width)
	}
	if t.Size > 0 {
		c.reduceScatter(r, k, elem.Bytes(dst), elem.Bytes(src))
	} else {
		c.needEmptyShares(r, len(dst), len(src))
	}
	r.Finish()
}

func (c *Comm) reduceScatter(r *comm.Rank, k *kernel.Kernel, dst, src []byte) {
	switch c.rank() { // only these two can tell where their shares start, before the rendezvous
	case 0:
		needShareApart(dst, src, 0)
	case c.size() - 1:
		needShareApart(dst, src, len(src)-len(dst))
	}
	out, claimed := dst, -1
	if elem.Overlap(dst, src) && !elem.Same(dst, src) {
		claimed = max(0, bytesAfter(src, dst))
	}
	if c.rank() > 0 && elem.Overlap(dst, src) { // the other ranks' shares are still to be read there
		out = r.Scratch(r.Call.Type, len(dst))
	}
	at := c.core().Backend().RunShares(schedule.ReduceScatter, r.Data(k, out, src), len(dst), claimed)
	needShareApart(dst, src, at)
	move.Copy(r.Call.Type, dst, out, tuning.Plain)
}

// needShareApart checks the dst of a share that starts at this byte of src.
func needShareApart(dst, src []byte, start int) { // steps: check
	if !elem.Same(dst, src) {
		needApart(dst, src, -start)
	}
}

// needEmptyShares checks shares whose elements have no bytes to count, or to move.
func (c *Comm) needEmptyShares(r *comm.Rank, own, n int) { // steps: check
	total := append(values[uint](r, 1)[:0], uint(own))
	allreduceOwn(c, total, sumOfLengths)
	if total[0] != uint(n) {
		panic(engine.UnequalShares(uint64(total[0]), n))
	}
}

var sumOfLengths = combine.Func(engine.AddLengths)
