package ranks

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/schedule"
)

// Allreduce sets every rank's dst to the reduction of all ranks' src, element by
// element, in the order of the one tree. dst may be src itself. Like a barrier,
// it orders all ranks' memory. It is MPI_Allreduce.
func Allreduce[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	if len(src) == 1 && len(dst) == 1 && elem.FitsWord[T]() {
		caller := c.core().ExpectWord()
		k, t := kernelOf(op), elem.Known[T]()
		if t == nil { // another rank may know it by now, and all must take the same path
			t = elem.TypeOf[T]()
		}
		if c.reducesWords(k) {
			c.core().WordOfSlices(caller, codeOf(kind.Allreduce, t, k.Code, comm.NoRoot), k.Word, elem.ViewOf(dst), elem.ViewOf(src))
			return
		}
	}
	k := kernelOf(op)
	if t := elem.Known[T](); t != nil && k.Code != 0 && c.core().Repeat(codeOf(kind.Allreduce, t, k.Code, comm.NoRoot), elem.ViewOf(dst), elem.ViewOf(src), k.ForCollectives) {
		return
	}
	r := c.enter(kind.Allreduce, elem.TypeOf[T](), len(src), k, comm.NoRoot)
	defer r.Leave()
	needLen("dst", len(dst), len(src))
	reduce(r, schedule.Reduce, elem.Bytes(dst), elem.Bytes(src))
	r.Finish()
}

// AllreduceValue returns the reduction of all ranks' v.
func AllreduceValue[T any](c *Comm, v T, op combine.Op[T]) T {
	caller := c.core().ExpectWord()
	k, t := kernelOf(op), elem.Known[T]()
	if t == nil { // as in Allreduce
		t = elem.TypeOf[T]()
	}
	if elem.FitsWord[T]() && c.reducesWords(k) {
		return elem.FromWord[T](c.core().Word(caller, codeOf(kind.AllreduceValue, t, k.Code, comm.NoRoot), elem.ToWord(v), k.Word))
	}
	return allreduceValue(c, v, t, k)
}

func allreduceValue[T any](c *Comm, v T, t *elem.Type, k *kernel.Kernel) T {
	r := c.enter(kind.AllreduceValue, t, 1, k, comm.NoRoot)
	defer r.Leave()
	buf := values[T](r, 1)
	buf[0] = v
	reduce(r, schedule.Reduce, elem.Bytes(buf), elem.Bytes(buf))
	return comm.Finished(r, buf[0])
}

// Iallreduce starts an [Allreduce], and gives the same bits. Until it is complete
// src may only be read, and dst not touched. It orders every rank's writes before
// its start with every rank's reads after its completion. A rank's op is called
// only inside that rank's calls. See [Request]. It is MPI_Iallreduce.
func Iallreduce[T any](c *Comm, dst, src []T, op combine.Op[T]) Request {
	k, t := kernelOf(op), elem.Known[T]()
	if t != nil && len(src) == 1 && len(dst) == 1 && elem.FitsWord[T]() && k.Word != nil && c.startsWords() {
		return Request(c.core().StartWord(codeOf(kind.Iallreduce, t, k.Code, comm.NoRoot), k.Word, elem.ViewOf(dst), elem.ViewOf(src)))
	}
	if t != nil && k.Code != 0 {
		if request, started := c.core().Restart(codeOf(kind.Iallreduce, t, k.Code, comm.NoRoot), elem.ViewOf(dst), elem.ViewOf(src), k.ForCollectives); started {
			return Request(request)
		}
	}
	r := c.enter(kind.Iallreduce, elem.TypeOf[T](), len(src), k, comm.NoRoot)
	defer r.Leave()
	needLen("dst", len(dst), len(src))
	needApart(elem.Bytes(dst), elem.Bytes(src), 0)
	return start(r, schedule.Reduce, operator(r), elem.Bytes(dst), elem.Bytes(src))
}

// Reduce is [Allreduce] for root alone, with the same bits whichever that is.
// On the other ranks dst is ignored. It is MPI_Reduce.
func Reduce[T any](c *Comm, dst, src []T, op combine.Op[T], root int) {
	var caller uint64
	if len(src) == 1 {
		caller = c.core().ExpectWord()
	}
	t, k, isRoot := elem.TypeOf[T](), kernelOf(op), c.is(root)
	if !isRoot {
		dst = nil
	}
	if len(src) == 1 && (len(dst) == 1 || !isRoot) && elem.FitsWord[T]() && c.reducesWords(k) && c.hasRank(root) {
		c.core().WordOfSlices(caller, codeOf(kind.Reduce, t, k.Code, root), k.Word, elem.ViewOf(dst), elem.ViewOf(src))
		return
	}
	if k.Code != 0 && uint(root) < MaxRanks && c.core().Repeat(codeOf(kind.Reduce, t, k.Code, root), elem.ViewOf(dst), elem.ViewOf(src), k.ForCollectives) {
		return
	}
	r := c.enter(kind.Reduce, t, len(src), k, root)
	defer r.Leave()
	c.needRoot(root)
	if isRoot {
		needLen("dst", len(dst), len(src))
	}
	reduce(r, schedule.Reduce, elem.Bytes(dst), elem.Bytes(src))
	r.Finish()
}

// reduce does the rank's call, whose dst may be its src, with its operator.
func reduce(r *comm.Rank, a schedule.Algorithm, dst, src []byte) {
	k := operator(r)
	needApart(dst, src, 0)
	r.Run(a, k, dst, src)
}
