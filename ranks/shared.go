package ranks

import (
	"errors"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/shm"
)

// Shared returns each rank its own handle to one zeroed, mapped array of n
// elements. Every rank closes its handle, and the array goes with the last. A
// page lands on the NUMA node of the rank that first touches it. Order the ranks'
// accesses with [Comm.Barrier] or [Allreduce]. It is MPI_Win_allocate_shared.
func Shared[T any](c *Comm, n int) (shared *shm.Buffer[T]) {
	defer c.enter(callShared, elem.TypeOf[T](), n, nil, everyone).leave()
	c.meet.Sync() // nothing is mapped until the ranks agree

	var own *shm.Buffer[T]
	defer func() {
		if shared == nil && own != nil {
			_ = own.Close() // the run has already failed
		}
	}()
	var err error
	if c.rank == 0 {
		if own, err = shm.Alloc[T](n); errors.Is(err, shm.ErrSize) || errors.Is(err, shm.ErrType) {
			reject("%w", err)
		} else if err != nil {
			panic(rejection{err})
		}
	}
	if first := bcastValue(c, own, 0); c.rank != 0 {
		if own, err = first.Share(); err != nil { // rank 0 has unwound
			panic(rejection{err})
		}
	}
	c.meet.Sync()
	return finished(c.self, own)
}
