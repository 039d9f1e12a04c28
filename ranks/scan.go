package ranks

import (
	"reflect"
	"sync"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/snapshot"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/schedule"
)

// Scan sets rank r's dst to the reduction of src over ranks 0…r, bracketed as a
// line of r+1 ranks is, whatever c's grid. dst may be src itself. It is MPI_Scan.
//
// A scan uses a partial result more than once, so op must not write what its operands
// refer to, such as a map: see [combine.Func]. One that does is [ErrArgument], and dst
// is left as it was. To find that, a scan of such elements calls op on one rank at
// a time, and hashes what they refer to, which is slow: for speed, scan indices or
// arrays. Results may share memory with each other and with the inputs.
func Scan[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	k := kernelOf(op)
	if t := elem.Known[T](); t != nil && k.Code != 0 && c.core().Repeat(codeOf(kind.Scan, t, k.Code, comm.NoRoot), elem.ViewOf(dst), elem.ViewOf(src), k.ForCollectives) {
		return
	}
	r := c.enter(kind.Scan, elem.TypeOf[T](), len(src), k, comm.NoRoot)
	defer r.Leave()
	needLen("dst", len(dst), len(src))
	scan(c, schedule.Scan, dst, src)
	r.Finish()
}

// Exscan is [Scan] over ranks 0…r-1. On rank 0 dst is ignored. It is MPI_Exscan.
func Exscan[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	if c.is(0) {
		dst = nil
	}
	k := kernelOf(op)
	if t := elem.Known[T](); t != nil && k.Code != 0 && c.core().Repeat(codeOf(kind.Exscan, t, k.Code, comm.NoRoot), elem.ViewOf(dst), elem.ViewOf(src), k.ForCollectives) {
		return
	}
	r := c.enter(kind.Exscan, elem.TypeOf[T](), len(src), k, comm.NoRoot)
	defer r.Leave()
	if c.rank() > 0 {
		needLen("dst", len(dst), len(src))
	}
	scan(c, schedule.Exscan, dst, src)
	r.Finish()
}

// ExscanValue returns the reduction of v over the lower ranks, and the zero
// value on rank 0. With Sum it turns counts into offsets.
func ExscanValue[T any](c *Comm, v T, op combine.Op[T]) T {
	r := c.enter(kind.ExscanValue, elem.TypeOf[T](), 1, kernelOf(op), comm.NoRoot)
	defer r.Leave()
	buf := values[T](r, 2)
	buf[0], buf[1] = *new(T), v
	scan(c, schedule.Exscan, buf[:1], buf[1:])
	return comm.Finished(r, buf[0])
}

// scan does the rank's call, which is a scan by this algorithm.
func scan[T any](c *Comm, a schedule.Algorithm, dst, src []T) {
	if r := c.core().Self(); r.Call.Type.Pointers && c.size() > 1 && len(src) > 0 && snapshot.Refers(reflect.TypeFor[T]()) {
		scanReferences(c, a, dst, src)
	} else {
		reduce(r, a, elem.Bytes(dst), elem.Bytes(src))
	}
}

// The rest of this file is the scan of elements that refer to other memory. A scan's partial results are
// both its answers and its next operands, so an operator that writes that memory spoils them.
//
// One snapshot covers all operands and results, and is compared at the end. So memory
// that many of them lead to is hashed twice in a scan, and not twice in each step. A small one
// around each step also finds a write that a later one would undo, and stops most scans at once.

// The bytes that those two snapshots cover.
const scanBudget, stepBudget = 64 << 20, 16 << 10

// A scanWatch is shared by the ranks of one scan.
type scanWatch struct {
	// mu is held for each step. A map that one rank wrote while another read it would end the process.
	mu  sync.Mutex
	all *snapshot.Snapshot // nil once it has been compared
}

var firstWatch = combine.Func(func(a, _ *scanWatch) *scanWatch { return a })

// compareOnce is an operator because a rank that fails waits until its peers are out of
// one. So no deferred call writes the operands while they are being read.
var compareOnce = combine.Func(func(w, _ *scanWatch) *scanWatch {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.all != nil {
		needUnchanged(w.all)
		w.all = nil
	}
	return w
})

// scanReferences does the rank's call, which is a scan of elements that hold pointers.
func scanReferences[T any](c *Comm, a schedule.Algorithm, dst, src []T) {
	r := c.core().Self()
	k := operator(r)
	needApart(elem.Bytes(dst), elem.Bytes(src), 0)
	shared := make([]*scanWatch, 1)
	if c.rank() == 0 {
		shared[0] = &scanWatch{all: snapshot.New(scanBudget)}
	}
	allreduceOwn(c, shared, firstWatch)
	w := shared[0]

	// No rank writes dst or returns until the comparison, since the operands may lead to anything that it has.
	results := make([]T, len(dst))
	r.Run(a, watched[T](w, k), elem.Bytes(results), elem.Bytes(src))
	c.core().Engine().Writes(elem.RefOf(elem.Bytes(dst)))
	c.core().Backend().Sync()
	allreduceOwn(c, shared, compareOnce)
	copy(dst, results)
}

// watched returns k with each of its steps covered by w.
func watched[T any](w *scanWatch, k *kernel.Kernel) *kernel.Kernel {
	wrapped := *k
	wrapped.Plain = func(dst, a, b []byte) {
		w.mu.Lock()
		defer w.mu.Unlock()
		step := snapshot.New(stepBudget)
		snapshot.Add(step, elem.Typed[T](a), elem.Typed[T](b))
		snapshot.Add(w.all, elem.Typed[T](a), elem.Typed[T](b))
		k.Plain(dst, a, b)
		needUnchanged(step)
		snapshot.Add(w.all, elem.Typed[T](dst))
	}
	return &wrapped
}

func needUnchanged(s *snapshot.Snapshot) { // steps: check
	if s.Changed() {
		comm.Reject("%w: it wrote to memory that an operand refers to, which a scan uses again; have it copy the operand, as by maps.Clone, and change the copy", combine.ErrOp)
	}
}
