package wait

import "sync/atomic"

type Waiter struct {
	Calls int
	awake atomic.Bool
}

func Fence()                 {}                         // steps: fence
func (w *Waiter) Check()     {}                         // steps: guard
func (w *Waiter) Flush()     {}                         // steps: wake-up
func (w *Waiter) Enter()     { w.Calls++ }              // steps: guard
func (w *Waiter) Exit()      { w.Calls++ }              // steps: guard
func (w *Waiter) Drop() bool { w.Calls++; return true } // steps: guard
func (w *Waiter) Wake()      { w.awake.Store(true) }    // steps: wake-up; step: atomic
