package ranks

import (
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/shm"
)

// Shared returns each rank its own handle to one zeroed, mapped array of n
// elements. Every rank closes its handle, and the array goes with the last. A
// page lands on the NUMA node of the rank that first touches it. Order the ranks'
// accesses with [Comm.Barrier] or [Allreduce]. It is MPI_Win_allocate_shared.
func Shared[T any](c *Comm, n int) (shared *shm.Buffer[T]) {
	r := c.enter(kind.Shared, elem.TypeOf[T](), n, nil, comm.NoRoot)
	defer r.Leave()
	c.core().NeedSharedMemory()
	c.core().Backend().Sync() // nothing is mapped until the ranks agree

	// Rank 0 makes every handle. If the call fails, each rank closes those that it has.
	var handles []*shm.Buffer[T]
	defer func() {
		for i := 0; shared == nil && i < len(handles); i++ {
			_ = handles[i].Close() // the run has already failed
		}
	}()
	if c.rank() == 0 {
		handles = allocShared[T](n, c.size())
	}
	told := append(values[[]*shm.Buffer[T]](r, 1)[:0], handles)
	dst, src := c.bcastBuffers(elem.ViewOf(told), 0)
	c.core().Backend().Run(schedule.Bcast, engine.Data{Type: elem.TypeOf[[]*shm.Buffer[T]](), Dst: dst.Bytes(), Src: src.Bytes(), Bytes: dst.Len + src.Len})
	all := told[0]
	if c.rank() > 0 {
		handles = all[c.rank():][:1]
	}
	c.core().Backend().Sync() // until then, rank 0 answers for them all
	return comm.Finished(r, all[c.rank()])
}

func allocShared[T any](n, count int) []*shm.Buffer[T] {
	first, err := shm.Alloc[T](n)
	if errors.Is(err, shm.ErrSize) || errors.Is(err, shm.ErrType) {
		err = fmt.Errorf("%w: %w", ErrArgument, err)
	}
	comm.Need(err)
	handles := []*shm.Buffer[T]{first}
	for len(handles) < count {
		another, _ := first.Share() // only a closed handle refuses
		handles = append(handles, another)
	}
	return handles
}
