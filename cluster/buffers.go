package cluster

import (
	"math/bits"
	"time"

	"github.com/lockstep/lockstep/cluster/internal/mpi"
)

// buffers allocates the MPI's memory, and reuses some, since a fabric may register each allocation.
type buffers struct {
	world      *mpi.World
	spare      [bits.UintSize][]mpi.Buffer // by the logarithm of their capacity
	usedBytes  int                         // the capacity of the buffers in use
	spareBytes int                         // the capacity of the spare buffers
	idleSince  time.Time                   // zero if get has been called since the last trim
}

const (
	smallestBuffer = 256
	// mostSpare is enough for full windows to and from two processes.
	mostSpare = 4 * windowBytes
	// Spare buffers are freed once none has been needed for spareTime.
	spareTime = 100 * time.Millisecond
)

// get returns n bytes that are not cleared.
func (b *buffers) get(n int) (buffer mpi.Buffer, err error) {
	class := classOf(n)
	if last := len(b.spare[class]) - 1; last >= 0 {
		buffer, b.spare[class] = b.spare[class][last], b.spare[class][:last]
		b.spareBytes -= buffer.Cap()
	} else if buffer, err = b.world.Alloc(1 << class); err != nil {
		return buffer, err
	}
	b.usedBytes += buffer.Cap()
	b.idleSince = time.Time{}
	return buffer.Resize(n), nil
}

func classOf(n int) int { return bits.Len(uint(max(n, smallestBuffer) - 1)) }

// put takes back what get returned.
func (b *buffers) put(buffer mpi.Buffer) error {
	b.usedBytes -= buffer.Cap()
	if b.spareBytes+buffer.Cap() > mostSpare {
		return b.world.Free(buffer)
	}
	class := classOf(buffer.Cap())
	b.spare[class] = append(b.spare[class], buffer)
	b.spareBytes += buffer.Cap()
	return nil
}

// trim frees the spare buffers if none has been needed for spareTime.
func (b *buffers) trim() error {
	switch {
	case b.spareBytes == 0:
	case b.idleSince.IsZero():
		b.idleSince = time.Now()
	case time.Since(b.idleSince) >= spareTime:
		return b.freeSpare()
	}
	return nil
}

func (b *buffers) freeSpare() error {
	spare := b.spare
	clear(b.spare[:])
	b.spareBytes = 0
	for _, class := range spare {
		for _, buffer := range class {
			if err := b.world.Free(buffer); err != nil {
				return err
			}
		}
	}
	return nil
}
