//go:build unix

package shm

import (
	"errors"
	"math"
	"math/bits"
	"sync"

	"golang.org/x/sys/unix"
)

// The kernel gives an unmapped range to the very next mmap, so a stale slice
// would quietly write into another buffer. Closed ranges are therefore retired:
// they stay reserved and inaccessible for a while.
//
// That costs no memory, but it does count against a limit on addresses. Go's heap
// cannot reclaim them, and ends the process when it finds none. So under
// any limit nothing is retired.
const (
	maxRetiredRanges = 64
	maxRetiredBytes  = 1 << (20 + bits.UintSize/4) // 64 GiB, or 256 MiB of a 32-bit space
)

var retired retiredRanges

type retiredRanges struct {
	sync.Mutex
	ranges [][]byte // oldest first
	bytes  int
}

// add retires the pages, or unmaps them if there is no room to.
func (r *retiredRanges) add(pages []byte) error {
	if addressesAreLimited() {
		return errors.Join(munmap(pages), r.clear())
	}
	if len(pages) > maxRetiredBytes || makeInaccessible(pages) != nil {
		return munmap(pages)
	}
	r.Lock()
	defer r.Unlock()
	r.ranges = append(r.ranges, pages)
	r.bytes += len(pages)
	return r.shrinkTo(maxRetiredBytes)
}

func (r *retiredRanges) clear() error {
	r.Lock()
	defer r.Unlock()
	return r.shrinkTo(0)
}

// shrinkTo unmaps the oldest ranges. The caller holds the lock.
func (r *retiredRanges) shrinkTo(bytes int) error {
	var err error
	for len(r.ranges) > maxRetiredRanges || r.bytes > bytes {
		oldest := r.ranges[0]
		r.ranges[0] = nil // the heap may take these addresses, so no pointer may stay
		r.ranges = r.ranges[1:]
		r.bytes -= len(oldest)
		err = errors.Join(err, munmap(oldest))
	}
	return err
}

// addressesAreLimited reads the limit each time, since a limit can be set at any moment.
func addressesAreLimited() bool {
	var limit unix.Rlimit
	err := unix.Getrlimit(addressLimit, &limit)
	return err == nil && limit.Cur < math.MaxInt64 // every system's "unlimited" is at least that
}
