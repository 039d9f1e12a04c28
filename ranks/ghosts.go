package ranks

import (
	"math"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/ghost"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// A Ghosts says which elements of a global array one rank uses, such as the nodes of its part of a mesh. It serves
// arrays of any type. Like a Comm it is for that rank alone, and lasts as long as its team. It is PETSc's PetscSF.
//
// # Neighbours
//
// Two ranks are neighbours if either uses an element that the other owns. The calls on a Ghosts are exchanges between
// neighbours, and not collectives. Every rank makes them in one order, apart from the communicator's collectives, and
// waits only for its neighbours. A call's cost follows the caller's own entries and neighbours, and never the number
// of ranks or the global length. Its messages match no receive or probe of the user's.
//
// A rank writes nothing until it has checked that all its neighbours have the same Ghosts, call, element type and
// operator. If not, that is [ErrMismatch], but other ranks may have written by then. Fills of two Ghosts may be started
// in either order, so a rank that waits for one, while its neighbour has started only the other, is [ErrDeadlock].
type Ghosts struct{ core *comm.Ghosts }

// NewGhosts makes a [Ghosts], and is collective. The ranks own consecutive runs of one global array, in rank order,
// and owned is the length of the caller's. index lists the global elements that the caller uses: any, in any
// order, with repeats and its own too. It is copied.
func NewGhosts(c *Comm, owned int, index []int) *Ghosts {
	r := c.enter(kind.NewGhosts, elem.TypeOf[int](), len(index), nil, comm.NoRoot)
	defer r.Leave()
	if owned < 0 {
		comm.Reject("owned is %d, which is negative", owned)
	}
	starts, number := c.agreeOnRuns(owned)
	for i, element := range index {
		if length := starts[c.size()]; element < 0 || element >= length {
			comm.Reject("index[%d] is %d, which is outside [0, %d)", i, element, length)
		}
	}
	uses, counts := ghost.Sort(index, starts), make([]int, c.size())
	offsets, asked := exchange(c, tuning.Alltoall, nil, uses.Offsets, counts, noPart), make([][]int, c.size())
	for rank, n := range counts {
		asked[rank], offsets = offsets[:n], offsets[n:]
	}
	return &Ghosts{c.core().NewGhosts(number, owned, uses, asked)}
}

// agreeOnRuns returns where each rank's run starts, and then the global length. It also returns a number for the Ghosts.
func (c *Comm) agreeOnRuns(owned int) (starts []int, number int) {
	type proposal struct{ owned, number int }
	own, all := elem.Bytes([]proposal{{owned, c.core().DrawGhostsNumber()}}), make([]proposal, c.size())
	c.core().Backend().Run(schedule.Allgather, engine.Data{Type: elem.TypeOf[int](), Dst: elem.Bytes(all), Src: own, Bytes: len(own), Root: schedule.Everyone})
	starts = make([]int, c.size()+1)
	for rank, p := range all {
		if p.owned > math.MaxInt-starts[rank] {
			comm.Reject("ranks 0 to %d own more than %d elements", rank, math.MaxInt)
		}
		starts[rank+1] = starts[rank] + p.owned
	}
	return starts, all[0].number
}

// FillGhosts sets dst[i] to element index[i] of the global array, of which owned is the caller's run. An element that
// is listed many times is fetched once. dst may not overlap owned. It is PetscSFBcast.
func FillGhosts[T any](g *Ghosts, dst, owned []T) {
	call, core := ghostsCall(ghost.Fill, dst, owned), g.inside()
	defer core.Enter(call.Verb, call.Type, nil).Leave()
	g.needBuffers(&call, "dst", len(dst), len(owned))
	core.Run(&call)
}

// IfillGhosts starts a [FillGhosts], and matches only its own kind. Until it is complete owned may only be read, and
// dst not touched. Once the rank's neighbours have started it, its Wait returns, even if they compute or sleep.
// It counts among the rank's pending collectives, and has their status: see [Request].
func IfillGhosts[T any](g *Ghosts, dst, owned []T) Request {
	call, core := ghostsCall(ghost.StartFill, dst, owned), g.inside()
	defer core.Enter(call.Verb, call.Type, nil).Leave()
	g.needBuffers(&call, "dst", len(dst), len(owned))
	return Request(core.Start(&call))
}

// ReduceGhosts folds every rank's src[i] into element index[i] of the global array, of which owned is the caller's run.
// The owner's value comes first, and then the rest from left to right, by rank and then by i. So contributions that keep
// one global order give the same bits on any number of ranks. src may not overlap owned, and an operator on records is
// [ErrArgument]. It is PetscSFReduce.
func ReduceGhosts[T any](g *Ghosts, owned, src []T, op combine.Op[T]) {
	call, core := ghostsCall(ghost.Reduce, owned, src), g.inside()
	r := core.Enter(call.Verb, call.Type, kernelOf(op))
	defer r.Leave()
	if width := r.Call.Op.Width; width > 1 {
		comm.Reject("%w: it takes records of %d elements; make a record one element, of an array or a struct", combine.ErrOp, width)
	}
	call.Op = operator(r)
	g.needBuffers(&call, "src", len(src), len(owned))
	core.Run(&call)
}

func ghostsCall[T any](v ghost.Verb, dst, src []T) ghost.Call {
	return ghost.Call{Verb: v, Type: elem.TypeOf[T](), Loops: ghost.LoopsOf[T]{}, Dst: elem.ViewOf(dst), Src: elem.ViewOf(src)}
}

// inside returns nil for a nil or zero g, which Enter refuses.
func (g *Ghosts) inside() *comm.Ghosts {
	if g == nil {
		return nil
	}
	return g.core
}

// needBuffers checks a call's two slices. The one with this name has an element for each of index.
func (g *Ghosts) needBuffers(call *ghost.Call, name string, used, owned int) { // steps: check
	needLen(name, used, g.core.Used)
	needLen("owned", owned, g.core.Owned)
	if elem.Overlap(call.Dst.Bytes(), call.Src.Bytes()) {
		comm.Reject("%s and owned overlap; %s", name, inPlaceHint(nowhere))
	}
}
