package ranks

import (
	"fmt"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file is what the typed calls share. Each enters its call, defers Leave, checks its arguments,
// passes its buffers on as bytes, and finishes. Most first try a fast path of package comm.

// enter is [comm.Comm.Enter].
func (c *Comm) enter(k kind.Kind, t *elem.Type, n int, op *kernel.Kernel, root int) *comm.Rank {
	return c.core().Enter(k, t, n, op, root)
}

// call returns the call that the rank has entered.
func (c *Comm) call() *comm.Call { return &c.core().Self().Call }

// The next five functions forward to package comm. Generic code in a user's package can inline them only from here.

func (c *Comm) takesWords() bool                   { return c.core().TakesWords() }
func (c *Comm) startsWords() bool                  { return c.core().StartsWords() }
func (c *Comm) reducesWords(k *kernel.Kernel) bool { return c.core().ReducesWords(k) }
func (c *Comm) hasRank(rank int) bool              { return c.core().HasRank(rank) }
func codeOf(k kind.Kind, t *elem.Type, opcode int32, root int) uint64 {
	return comm.Code(k, t, opcode, root)
}

// is reports whether c is that of this rank. It may be asked before a call has checked c.
func (c *Comm) is(rank int) bool { return c != nil && c.rank() == rank }

// kernelOf never returns nil.
func kernelOf[T any](op combine.Op[T]) *kernel.Kernel {
	if op != nil {
		if k := kernel.Of[T](op()).Unwrap(); k != nil {
			return k
		}
	}
	return &nilOperator
}

var nilOperator = kernel.Kernel{Err: fmt.Errorf("%w: nil", combine.ErrOp)}

// isWord reports whether a T can travel in a register.
func isWord[T any](t *elem.Type) bool { return elem.FitsWord[T]() && !t.Pointers }

// values returns n elements of scratch, where a value can be lent without escaping.
func values[T any](r *comm.Rank, n int) []T {
	return elem.TypedN[T](r.Scratch(elem.TypeOf[T](), n*elem.Size[T]()), n)
}

// start starts the rank's call by an algorithm, and finishes the starting.
func start(r *comm.Rank, a schedule.Startable, k *kernel.Kernel, dst, src []byte) Request {
	return Request(r.Start(a, r.Data(k, dst, src), nil))
}

// allreduceOwn reduces, in place, data that the call has made for itself. All its steps of this sort must be alike.
func allreduceOwn[T any](c *Comm, data []T, op combine.Op[T]) {
	allreduceByKernel(c, data, kernelOf(op))
}

func allreduceByKernel[T any](c *Comm, data []T, k *kernel.Kernel) {
	bytes := elem.Bytes(data)
	c.core().Backend().Run(schedule.Reduce, engine.Data{Type: elem.TypeOf[T](), Kernel: k, Dst: bytes, Src: bytes, Bytes: len(bytes), Root: schedule.Everyone})
}
