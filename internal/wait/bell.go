package wait

import (
	"sync/atomic"
	"time"
)

// A Bell ends the pauses of one goroutine that polls, and is locked to its thread.
type Bell struct {
	rung    chan struct{} // has room for one ring
	napping atomic.Uint32 // 1 while the owner may be blocked in the kernel
	timer   *time.Timer
}

// TimerPause is the shortest pause for which Go's timers are exact enough. A shorter
// one blocks the thread in the kernel, and so keeps its processor from other goroutines.
const TimerPause = time.Millisecond

// NewBell returns a bell that has not been rung.
func NewBell() *Bell { return &Bell{rung: make(chan struct{}, 1), timer: time.NewTimer(0)} }

// Ring ends the current pause, or else the next.
func (b *Bell) Ring() {
	select {
	case b.rung <- struct{}{}:
	default:
	}
	if b.napping.Swap(0) != 0 {
		endNap(&b.napping)
	}
}

// Pause waits for at most d, and reports whether the bell has been rung.
func (b *Bell) Pause(d time.Duration) (rung bool) {
	if _, bubbled := Clock(); bubbled { // its clock moves only while every goroutine sleeps in Go's own way
		return b.sleep(max(d, time.Microsecond))
	}
	if d >= TimerPause || d > 0 && !canNap {
		return b.sleep(d)
	}
	return b.nap(d)
}

func (b *Bell) nap(d time.Duration) (rung bool) {
	b.napping.Store(1)
	if d > 0 && len(b.rung) == 0 {
		napWhile(&b.napping, 1, d)
	}
	b.napping.Store(0)
	select {
	case <-b.rung:
		return true
	default:
		return false
	}
}

func (b *Bell) sleep(d time.Duration) (rung bool) {
	b.timer.Reset(d)
	select {
	case <-b.rung:
		b.timer.Stop()
		return true
	case <-b.timer.C:
		return false
	}
}
