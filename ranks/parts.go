package ranks

import (
	"runtime"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
)

// AllreduceParts sets every rank's dst to the reduction of all ranks' parts, each as long
// as dst, by the tree of a line over all the parts in rank order. So the bits depend only
// on that sequence, and not on the grid, on the number of ranks, or on where it is cut.
//
// dst may be the caller's first part. A rank may have none, but no parts at all is
// [ErrArgument]. A dst that overlaps a peer's part is not always caught. Like [Allreduce], it orders all ranks' memory. MPI has no twin.
func AllreduceParts[T any](c *Comm, dst []T, parts [][]T, op combine.Op[T]) {
	t := elem.TypeOf[T]()
	r := c.enter(callAllreduceParts, t, len(dst), kernelOf(op), noRoot)
	defer r.leave()
	r.call.parts = len(parts)
	k, out, table := r.call.operator(), elem.Bytes(dst), c.engine.Parts(len(parts))
	for i, part := range parts {
		in := elem.Bytes(part)
		switch {
		case len(part) != len(dst):
			reject("part %d has %s, and dst %d", i, words.Plural(len(part), "element"), len(dst))
		case elem.Overlap(out, in) && (i > 0 || !elem.Same(out, in)):
			reject("dst overlaps part %d, and may only be the first part itself", i)
		}
		table[i] = elem.RefOf(in)
	}
	var found bool
	if c.spans() {
		found = c.reducePartsAcross(k, out, table)
	} else {
		found = c.engine.RunParts(engine.Data{Type: t, Kernel: k, Dst: out}, table)
	}
	if !found {
		reject("no rank has a part")
	}
	runtime.KeepAlive(parts)
	r.finish()
}
