package ranks

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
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
	t := elem.TypeOf[T]()
	defer c.enter(callScan, t, len(src), kernelOf(op), noRoot).leave()
	needLen("dst", len(dst), len(src))
	if t.Pointers {
		scanReferences(c, dst, src)
	} else {
		c.reduce(c.self.call.operator(), elem.Bytes(dst), elem.Bytes(src))
	}
	c.self.finish()
}

// Exscan is [Scan] over ranks 0…r-1. On rank 0 dst is ignored. It is MPI_Exscan.
func Exscan[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	t := elem.TypeOf[T]()
	defer c.enter(callExscan, t, len(src), kernelOf(op), noRoot).leave()
	if c.rank > 0 {
		needLen("dst", len(dst), len(src))
	} else {
		dst = nil
	}
	if t.Pointers {
		scanReferences(c, dst, src)
	} else {
		c.reduce(c.self.call.operator(), elem.Bytes(dst), elem.Bytes(src))
	}
	c.self.finish()
}

// ExscanValue returns the reduction of v over the lower ranks, and the zero
// value on rank 0. With Sum it turns counts into offsets.
func ExscanValue[T any](c *Comm, v T, op combine.Op[T]) T {
	t := elem.TypeOf[T]()
	defer c.enter(callExscanValue, t, 1, kernelOf(op), noRoot).leave()
	buf := values[T](c.self, 2)
	buf[0], buf[1] = *new(T), v
	if t.Pointers {
		scanReferences(c, buf[:1], buf[1:])
	} else {
		c.reduce(c.self.call.operator(), elem.Bytes(buf[:1]), elem.Bytes(buf[1:]))
	}
	return finished(c.self, buf[0])
}
