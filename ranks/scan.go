package ranks

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
)

// Scan sets rank r's dst to the reduction of src over ranks 0…r, bracketed as a
// line of r+1 ranks is, whatever c's grid. dst may be src itself. It is MPI_Scan.
func Scan[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	t := elem.TypeOf[T]()
	defer c.enter(callScan, t, len(src), kernelOf(op), everyone).leave()
	needLen("dst", len(dst), len(src))
	c.scan(t, c.self.call.operator(), elem.Bytes(dst), elem.Bytes(src), false)
	c.self.finish()
}

// Exscan is [Scan] over ranks 0…r-1. On rank 0 dst is ignored. It is MPI_Exscan.
func Exscan[T any](c *Comm, dst, src []T, op combine.Op[T]) {
	t := elem.TypeOf[T]()
	defer c.enter(callExscan, t, len(src), kernelOf(op), everyone).leave()
	if c.rank > 0 {
		needLen("dst", len(dst), len(src))
	} else {
		dst = nil
	}
	c.scan(t, c.self.call.operator(), elem.Bytes(dst), elem.Bytes(src), true)
	c.self.finish()
}

// ExscanValue returns the reduction of v over the lower ranks, and the zero
// value on rank 0. With Sum it turns counts into offsets.
func ExscanValue[T any](c *Comm, v T, op combine.Op[T]) T {
	t := elem.TypeOf[T]()
	defer c.enter(callExscanValue, t, 1, kernelOf(op), everyone).leave()
	buf := values[T](c.self, 2)
	buf[0], buf[1] = *new(T), v
	c.scan(t, c.self.call.operator(), elem.Bytes(buf[:1]), elem.Bytes(buf[1:]), true)
	return finished(c.self, buf[0])
}

func (c *Comm) scan(t *elem.Type, k *kernel.Kernel, dst, src []byte, exclusive bool) {
	needApart(dst, src, 0)
	if !c.linear && len(src) > 0 || !fits(t, len(src), c.staged) {
		c.slices(t, k, dst, src, len(src)).Scan(exclusive)
		c.reclaim()
		return
	}

	// A prefix is the left siblings that the rank meets, the nearest innermost.
	// Those are just the blocks that a reduction to the last rank sends.
	m, prefix := &c.meet, src
	m.Writes(dst)
	c.circulate(t, k, src, len(c.ranks)-1)
	if exclusive {
		prefix = nil
	}
	for i := range m.Steps {
		if s := &m.Steps[i]; !s.Left {
			settle(t, k, dst, m.In(s, len(src)), prefix)
			prefix = dst
		}
	}
	if c.rank == 0 && !exclusive {
		settle(t, k, dst, src, nil)
	}
}
