package ranks

import (
	"runtime"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
)

// AllreduceParts sets every rank's dst to the reduction of all ranks' parts, each as long
// as dst, by the tree of a line over all the parts in rank order. So the bits depend only
// on that sequence, and not on the grid, on the number of ranks, or on where it is cut.
//
// dst may be the caller's first part. A rank may have none, but no parts at all is
// [ErrArgument]. A dst that overlaps a peer's part is not always caught. Like [Allreduce], it orders all ranks' memory. MPI has no twin.
func AllreduceParts[T any](c *Comm, dst []T, parts [][]T, op combine.Op[T]) {
	t := elem.TypeOf[T]()
	r := c.enter(kind.AllreduceParts, t, len(dst), kernelOf(op), comm.NoRoot)
	defer r.Leave()
	r.Call.Parts = len(parts)
	k, out, table := operator(r), elem.Bytes(dst), c.core().Engine().Parts(len(parts))
	for i, part := range parts {
		in := elem.Bytes(part)
		if len(part) != len(dst) || elem.Overlap(out, in) && (i > 0 || !elem.Same(out, in)) {
			rejectPart(i, len(part), len(dst))
		}
		table[i] = elem.RefOf(in)
	}
	if !c.core().Backend().RunParts(r.Data(k, out, nil), table) {
		comm.Reject("no rank has a part")
	}
	runtime.KeepAlive(parts)
	r.Finish()
}

// rejectPart refuses a part of n elements that does not fit dst.
func rejectPart(i, n, dstLen int) { // steps: check
	if n != dstLen {
		comm.Reject("part %d has %s, and dst %d", i, words.Plural(n, "element"), dstLen)
	}
	comm.Reject("dst overlaps part %d, and may only be the first part itself", i)
}
