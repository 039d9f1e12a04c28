package ranks

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/schedule"
)

// Allreduce sets every rank's dst to the reduction of all ranks' src, element by
// element, in the order of the one tree. dst may be src itself. Like a barrier,
// it orders all ranks' memory. It is MPI_Allreduce.
func Allreduce[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	if len(src) == 1 && len(dst) == 1 && elem.FitsWord[T]() {
		caller := c.expectWord()
		k, t, size := kernelOf(op), elem.Known[T](), elem.Size[T]()
		if t == nil { // another rank may know it by now, and all must take the same path
			t = elem.TypeOf[T]()
		}
		if c.reducesWords(k) {
			c.wordOfSlices(caller, wordCode(callAllreduce, t, k.Code, noRoot), k.Word, elem.First(dst), elem.First(src), size, size)
		} else {
			c.allreduce(t, k, elem.One(&dst[0]), elem.One(&src[0]), 1, 1)
		}
		return
	}
	k, t := kernelOf(op), elem.Known[T]()
	if t == nil || !plainReduction(dst, src, k) || !c.takesWords() ||
		!c.repeat(wordCode(callAllreduce, t, k.Code, noRoot), len(src), k.ForCollectives, elem.First(dst), elem.First(src)) {
		c.allreduce(elem.TypeOf[T](), k, elem.Bytes(dst), elem.Bytes(src), len(dst), len(src))
	}
}

// plainReduction reports whether a reduction has good buffers and a built-in operator.
func plainReduction[T any](dst, src []T, k *kernel.Kernel) bool {
	return k != nil && k.Code != 0 && len(dst) == len(src) && !elem.Shifted(dst, src, len(src)*elem.Size[T]())
}

func (c *Comm) allreduce(t *elem.Type, k *kernel.Kernel, dst, src []byte, dstLen, srcLen int) {
	r := c.enter(callAllreduce, t, srcLen, k, noRoot)
	defer r.leave()
	needLen("dst", dstLen, srcLen)
	c.reduce(r.call.operator(), dst, src)
	r.finish()
}

// AllreduceValue returns the reduction of all ranks' v.
func AllreduceValue[T any](c *Comm, v T, op combine.Op[T]) T {
	caller := c.expectWord()
	k := kernelOf(op)
	if t := elem.Known[T](); t != nil && elem.FitsWord[T]() && c.reducesWords(k) {
		return elem.FromWord[T](c.word(caller, wordCode(callAllreduceValue, t, k.Code, noRoot), elem.ToWord(v), k.Word))
	}
	return allreduceValue(c, v, k)
}

func allreduceValue[T any](c *Comm, v T, k *kernel.Kernel) T {
	t := elem.TypeOf[T]()
	if elem.FitsWord[T]() && c.reducesWords(k) { // only the type was not known, as in Allreduce
		return elem.FromWord[T](c.word(c.expectWord(), wordCode(callAllreduceValue, t, k.Code, noRoot), elem.ToWord(v), k.Word))
	}
	r := c.enter(callAllreduceValue, t, 1, k, noRoot)
	defer r.leave()
	buf := values[T](r, 1)
	buf[0] = v
	c.reduce(r.call.operator(), elem.Bytes(buf), elem.Bytes(buf))
	return finished(r, buf[0])
}

// Iallreduce starts an [Allreduce], and gives the same bits. Until it is complete
// src may only be read, and dst not touched. It orders every rank's writes before
// its start with every rank's reads after its completion. A rank's op is called
// only inside that rank's calls. See [Request]. It is MPI_Iallreduce.
func Iallreduce[T any](c *Comm, dst, src []T, op combine.Op[T]) Request {
	k := kernelOf(op)
	if t := elem.Known[T](); t != nil && len(src) == 1 && len(dst) == 1 && elem.FitsWord[T]() && k != nil && k.Word != nil && c.startsWords() {
		return c.startWord(wordCode(callIallreduce, t, k.Code, noRoot), k.Word, elem.First(dst), elem.First(src), elem.Size[T](), elem.Size[T]())
	} else if t != nil && plainReduction(dst, src, k) && c.startsWords() {
		if s := c.restart(wordCode(callIallreduce, t, k.Code, noRoot), len(src), k.ForCollectives, elem.First(dst), elem.First(src)); s != nil {
			return s.request()
		}
	}
	return iallreduce(c, dst, src, k)
}

func iallreduce[T any](c *Comm, dst, src []T, k *kernel.Kernel) Request {
	t := elem.TypeOf[T]()
	r := c.enter(callIallreduce, t, len(src), k, noRoot)
	defer r.leave()
	needLen("dst", len(dst), len(src))
	needApart(elem.Bytes(dst), elem.Bytes(src), 0)
	return c.start(r.call.operator(), elem.Bytes(dst), elem.Bytes(src))
}

// Reduce is [Allreduce] for root alone, with the same bits whichever that is.
// On the other ranks dst is ignored. It is MPI_Reduce.
func Reduce[T any](c *Comm, dst, src []T, op combine.Op[T], root int) {
	var caller uint64
	if len(src) == 1 {
		caller = c.expectWord()
	}
	t, k := elem.TypeOf[T](), kernelOf(op)
	isRoot := c != nil && c.rank == root
	if !isRoot {
		dst = nil
	}
	if len(src) == 1 && (len(dst) == 1 || !isRoot) && elem.FitsWord[T]() && c.reducesWords(k) && c.hasRank(root) {
		c.wordOfSlices(caller, wordCode(callReduce, t, k.Code, root), k.Word, elem.First(dst), elem.First(src), len(dst)*elem.Size[T](), elem.Size[T]())
		return
	}
	checked := dst
	if !isRoot {
		checked = src
	}
	if !plainReduction(checked, src, k) || !c.takesWords() || !c.hasRank(root) ||
		!c.repeat(wordCode(callReduce, t, k.Code, root), len(src), k.ForCollectives, elem.First(dst), elem.First(src)) {
		c.reduceTo(t, k, elem.Bytes(dst), elem.Bytes(src), len(dst), len(src), root)
	}
}

func (c *Comm) reduceTo(t *elem.Type, k *kernel.Kernel, dst, src []byte, dstLen, srcLen, root int) {
	r := c.enter(callReduce, t, srcLen, k, root)
	defer r.leave()
	c.needRoot(root)
	if c.rank == root {
		needLen("dst", dstLen, srcLen)
	}
	c.reduce(r.call.operator(), dst, src)
	r.finish()
}

// reduce is run for a call whose dst may be its src.
func (c *Comm) reduce(k *kernel.Kernel, dst, src []byte) {
	needApart(dst, src, 0)
	c.run(k, dst, src)
}

// allreduceOwn reduces, in place, data that the call has made for itself.
func allreduceOwn[T any](c *Comm, data []T, op combine.Op[T]) {
	bytes := elem.Bytes(data)
	if c.spans() {
		c.cross(remote.Entry{Algorithm: schedule.Reduce, Type: elem.TypeOf[T](), Kernel: kernelOf(op), Dst: bytes, Src: bytes, Bytes: len(bytes), Root: schedule.Everyone})
		return
	}
	c.engine.Run(schedule.Reduce, engine.Data{Type: elem.TypeOf[T](), Kernel: kernelOf(op), Dst: bytes, Src: bytes}, len(bytes), schedule.Everyone)
}

// ReduceScatter reduces as [Allreduce] does, and deals the result out in rank
// order: len(dst) is the caller's share, and the shares add up to len(src). dst
// may be the start of src, or the share's own place in it. It is MPI_Reduce_scatter.
func ReduceScatter[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	t := elem.TypeOf[T]()
	r := c.enter(callReduceScatter, t, len(src), kernelOf(op), noRoot)
	defer r.leave()
	k := r.call.operator()
	if !k.Whole(len(dst)) {
		reject("%w: a share of %s, in records of %d", combine.ErrLength, words.Plural(len(dst), "element"), k.Width)
	}
	switch {
	case c.spans():
		c.reduceScatterAcross(k, elem.Bytes(dst), elem.Bytes(src), len(dst))
	case t.Size > 0:
		c.reduceScatter(t, k, elem.Bytes(dst), elem.Bytes(src))
	default:
		c.needEmptyShares(len(dst), len(src))
	}
	r.finish()
}

func (c *Comm) reduceScatter(t *elem.Type, k *kernel.Kernel, dst, src []byte) {
	switch c.rank { // only these two can tell where their shares start, before the ranks have met
	case 0:
		needShareApart(dst, src, 0)
	case len(c.ranks) - 1:
		needShareApart(dst, src, len(src)-len(dst))
	}
	out := dst
	if c.rank > 0 && elem.Overlap(dst, src) { // the other ranks' shares are still to be read there
		out = c.self.temp.Get(t, len(dst))
	}
	c.engine.Use(t, k, out, src)
	start := c.engine.RunShares(schedule.ReduceScatter, len(src), len(dst), schedule.Everyone)
	needShareApart(dst, src, start)
	move.Copy(t, dst, out, move.Pull)
}

// needShareApart checks the dst of a share that starts at this byte of src.
func needShareApart(dst, src []byte, start int) { // steps: check
	if !elem.Same(dst, src) {
		needApart(dst, src, -start)
	}
}

// needEmptyShares checks shares whose elements have no bytes to count, or to move.
func (c *Comm) needEmptyShares(own, n int) { // steps: check
	total := append(values[uint](c.self, 1)[:0], uint(own))
	allreduceOwn(c, total, sumOfLengths)
	if total[0] != uint(n) {
		panic(engine.UnequalShares(uint64(total[0]), n))
	}
}

var sumOfLengths = combine.Func(engine.AddLengths)
