package cluster

import (
	"math/bits"
	"time"

	"github.com/lockstep/lockstep/cluster/internal/mpi"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// A buffer is room for one message in the MPI's memory. It is a [wire.Buffer] if the message's body is long.
type buffer struct {
	memory  mpi.Buffer // cut to the message's length
	holders int        // its user, and each send
	carrier *carrier
}

func (b *buffer) Bytes() []byte { return b.memory.Bytes()[headRoom:] }

func (b *buffer) Send(to int, head *wire.Head, done func()) error {
	if b.holders == 1 { // with more, an earlier send has written this head, and the MPI may be reading it
		putHead(b.memory.Bytes(), head, len(b.Bytes()))
	}
	o, _, err := b.carrier.outboxFor(to)
	if err != nil {
		return err
	}
	b.holders++
	o.waiting.push(departure{buffer: b, done: done})
	return b.carrier.fill(o)
}

// Release makes no call of the MPI.
func (b *buffer) Release() {
	if b.holders--; b.holders == 0 {
		all, class := &b.carrier.buffers, classOf(b.memory.Cap())
		all.spare[class] = append(all.spare[class], b)
		all.usedBytes -= b.memory.Cap()
		all.spareBytes += b.memory.Cap()
	}
}

// buffers allocates the MPI's memory, and reuses it, since a fabric may register each allocation.
type buffers struct {
	carrier    *carrier
	spare      [bits.UintSize][]*buffer // by the logarithm of their capacity
	usedBytes  int                      // the capacity of the buffers in use
	spareBytes int                      // the capacity of the spare buffers
	idleSince  time.Time                // zero if get has been called since the last trim
}

const (
	smallestBuffer = 256
	// Once sharedBytes are in use, each process is sent one message at a time, and bodies wait in Go's memory.
	// Spare buffers are freed rather than let a new one take the total beyond that.
	sharedBytes = 16 << 20
	// Spare buffers are freed once none has been needed for spareTime.
	spareTime = 100 * time.Millisecond
)

func (b *buffers) crowded() bool { return b.usedBytes >= sharedBytes }

// get returns a buffer of n bytes that are not cleared.
func (b *buffers) get(n int) (got *buffer, err error) {
	class := classOf(n)
	if last := len(b.spare[class]) - 1; last >= 0 {
		got, b.spare[class] = b.spare[class][last], b.spare[class][:last]
		b.spareBytes -= got.memory.Cap()
	} else if got, err = b.allocate(class); err != nil {
		return nil, err
	}
	b.usedBytes += got.memory.Cap()
	b.idleSince = time.Time{}
	got.memory, got.holders = got.memory.Resize(n), 1
	return got, nil
}

func classOf(n int) int { return bits.Len(uint(max(n, smallestBuffer) - 1)) }

func (b *buffers) allocate(class int) (*buffer, error) {
	if err := b.freeSpare(sharedBytes - b.usedBytes); err != nil { // no spare one has this size, so they make way
		return nil, err
	}
	memory, err := b.carrier.world.Alloc(1 << class)
	return &buffer{memory: memory, carrier: b.carrier}, err
}

// trim frees the spare buffers if none has been needed for spareTime.
func (b *buffers) trim() error {
	switch {
	case b.spareBytes == 0:
	case b.idleSince.IsZero():
		b.idleSince = time.Now()
	case time.Since(b.idleSince) >= spareTime:
		return b.freeSpare(0)
	}
	return nil
}

// freeSpare frees spare buffers, until they have so many bytes at most.
func (b *buffers) freeSpare(most int) error {
	for class := range b.spare {
		for spare := &b.spare[class]; len(*spare) > 0 && b.spareBytes > most; *spare = (*spare)[:len(*spare)-1] {
			memory := (*spare)[len(*spare)-1].memory
			if err := b.carrier.world.Free(memory); err != nil {
				return err
			}
			b.spareBytes -= memory.Cap()
		}
	}
	return nil
}
