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
		k, t, size := kernelOf(op), elem.Known[T](), elem.Size[T]()
		if t == nil { // another rank may know it by now, and all must take the same path
			t = elem.TypeOf[T]()
		}
		if c.reducesWords(k) {
			c.core().WordOfSlices(caller, codeOf(kind.Allreduce, t, k.Code, comm.NoRoot), k.Word, elem.First(dst), elem.First(src), size, size)
		} else {
			c.allreduce(t, k, elem.One(&dst[0]), elem.One(&src[0]), 1, 1)
		}
		return
	}
	k, t := kernelOf(op), elem.Known[T]()
	if t == nil || !plainReduction(dst, src, k) ||
		!c.core().Repeat(codeOf(kind.Allreduce, t, k.Code, comm.NoRoot), len(src), k.ForCollectives, elem.First(dst), elem.First(src)) {
		c.allreduce(elem.TypeOf[T](), k, elem.Bytes(dst), elem.Bytes(src), len(dst), len(src))
	}
}

// plainReduction reports whether a reduction has good buffers and a built-in operator.
func plainReduction[T any](dst, src []T, k *kernel.Kernel) bool {
	return k != nil && k.Code != 0 && len(dst) == len(src) && !elem.Shifted(dst, src, len(src)*elem.Size[T]())
}

func (c *Comm) allreduce(t *elem.Type, k *kernel.Kernel, dst, src []byte, dstLen, srcLen int) {
	r := c.enter(kind.Allreduce, t, srcLen, k, comm.NoRoot)
	defer r.Leave()
	needLen("dst", dstLen, srcLen)
	reduce(r, schedule.Reduce, dst, src)
	r.Finish()
}

// AllreduceValue returns the reduction of all ranks' v.
func AllreduceValue[T any](c *Comm, v T, op combine.Op[T]) T {
	caller := c.core().ExpectWord()
	k := kernelOf(op)
	if t := elem.Known[T](); t != nil && elem.FitsWord[T]() && c.reducesWords(k) {
		return elem.FromWord[T](c.core().Word(caller, codeOf(kind.AllreduceValue, t, k.Code, comm.NoRoot), elem.ToWord(v), k.Word))
	}
	return allreduceValue(c, v, k)
}

func allreduceValue[T any](c *Comm, v T, k *kernel.Kernel) T {
	t := elem.TypeOf[T]()
	if elem.FitsWord[T]() && c.reducesWords(k) { // only the type was not known, as in Allreduce
		return elem.FromWord[T](c.core().Word(c.core().ExpectWord(), codeOf(kind.AllreduceValue, t, k.Code, comm.NoRoot), elem.ToWord(v), k.Word))
	}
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
	k := kernelOf(op)
	if t := elem.Known[T](); t != nil && len(src) == 1 && len(dst) == 1 && elem.FitsWord[T]() && k != nil && k.Word != nil && c.startsWords() {
		return Request(c.core().StartWord(codeOf(kind.Iallreduce, t, k.Code, comm.NoRoot), k.Word, elem.First(dst), elem.First(src), elem.Size[T](), elem.Size[T]()))
	} else if t != nil && plainReduction(dst, src, k) {
		if request, started := c.core().Restart(codeOf(kind.Iallreduce, t, k.Code, comm.NoRoot), len(src), k.ForCollectives, elem.First(dst), elem.First(src)); started {
			return Request(request)
		}
	}
	return iallreduce(c, dst, src, k)
}

func iallreduce[T any](c *Comm, dst, src []T, k *kernel.Kernel) Request {
	t := elem.TypeOf[T]()
	r := c.enter(kind.Iallreduce, t, len(src), k, comm.NoRoot)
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
	t, k := elem.TypeOf[T](), kernelOf(op)
	isRoot := c != nil && c.rank() == root
	if !isRoot {
		dst = nil
	}
	if len(src) == 1 && (len(dst) == 1 || !isRoot) && elem.FitsWord[T]() && c.reducesWords(k) && c.hasRank(root) {
		c.core().WordOfSlices(caller, codeOf(kind.Reduce, t, k.Code, root), k.Word, elem.First(dst), elem.First(src), len(dst)*elem.Size[T](), elem.Size[T]())
		return
	}
	checked := dst
	if !isRoot {
		checked = src
	}
	if !plainReduction(checked, src, k) || !c.takesWords() || !c.hasRank(root) ||
		!c.core().Repeat(codeOf(kind.Reduce, t, k.Code, root), len(src), k.ForCollectives, elem.First(dst), elem.First(src)) {
		c.reduceTo(t, k, elem.Bytes(dst), elem.Bytes(src), len(dst), len(src), root)
	}
}

func (c *Comm) reduceTo(t *elem.Type, k *kernel.Kernel, dst, src []byte, dstLen, srcLen, root int) {
	r := c.enter(kind.Reduce, t, srcLen, k, root)
	defer r.Leave()
	c.needRoot(root)
	if c.rank() == root {
		needLen("dst", dstLen, srcLen)
	}
	reduce(r, schedule.Reduce, dst, src)
	r.Finish()
}

// reduce does the rank's call, whose dst may be its src, with its operator.
func reduce(r *comm.Rank, a schedule.Algorithm, dst, src []byte) {
	k := operator(r)
	needApart(dst, src, 0)
	r.Run(a, k, dst, src)
}
