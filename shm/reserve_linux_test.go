package shm

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"
)

func TestReservingEndsThoughSignalsUndoEveryLongCall(t *testing.T) {
	const size = 9<<20 + 5
	for _, betweenSignals := range []int{size, 1 << 20, 100_000, smallestChunk} {
		reserved, interrupted := 0, 0
		err := inChunks(size, usualChunk, func(offset, length int) error {
			switch {
			case offset != reserved || length > usualChunk || interrupted > 20:
				t.Fatalf("asked for %d bytes at %d, with %d reserved, after %d signals", length, offset, reserved, interrupted)
			case length > betweenSignals:
				interrupted++
				return unix.EINTR
			}
			reserved += length
			return nil
		})
		if err != nil || reserved != size {
			t.Errorf("with %d bytes between signals, %d of %d are reserved: %v", betweenSignals, reserved, size, err)
		}
	}
}

func TestReservingStopsAtAFullDisk(t *testing.T) {
	calls := 0
	err := inChunks(3*usualChunk, usualChunk, func(int, int) error {
		calls++
		return unix.ENOSPC
	})
	if !errors.Is(err, unix.ENOSPC) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}
