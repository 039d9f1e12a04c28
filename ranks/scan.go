package ranks

import (
	"reflect"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/snapshot"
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
	r := c.enter(kind.Scan, elem.TypeOf[T](), len(src), kernelOf(op), comm.NoRoot)
	defer r.Leave()
	needLen("dst", len(dst), len(src))
	scan(c, schedule.Scan, dst, src)
	r.Finish()
}

// Exscan is [Scan] over ranks 0…r-1. On rank 0 dst is ignored. It is MPI_Exscan.
func Exscan[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	r := c.enter(kind.Exscan, elem.TypeOf[T](), len(src), kernelOf(op), comm.NoRoot)
	defer r.Leave()
	if c.rank() > 0 {
		needLen("dst", len(dst), len(src))
	} else {
		dst = nil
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

// scan does the rank's call.
func scan[T any](c *Comm, a schedule.Algorithm, dst, src []T) {
	if r := c.core().Self(); r.Call.Type.Pointers && c.size() > 1 && len(src) > 0 && snapshot.Refers(reflect.TypeFor[T]()) {
		scanReferences(c, a, dst, src)
	} else {
		reduce(r, a, elem.Bytes(dst), elem.Bytes(src))
	}
}
