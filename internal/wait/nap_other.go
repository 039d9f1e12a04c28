//go:build !linux

package wait

import (
	"sync/atomic"
	"time"
)

// Only Linux pins ranks, so no other system locks them to threads.
const canNap = false

func napWhile(*atomic.Uint32, uint32, time.Duration) {}
func endNap(*atomic.Uint32)                          {} // steps: wake-up
