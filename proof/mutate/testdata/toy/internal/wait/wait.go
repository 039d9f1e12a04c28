package wait

import "sync/atomic"

type Waiter struct {
	Calls int
	awake atomic.Bool
}

func Fence()                 {}
func (w *Waiter) Check()     {}
func (w *Waiter) Flush()     {}
func (w *Waiter) Enter()     { w.Calls++ }
func (w *Waiter) Exit()      { w.Calls++ }
func (w *Waiter) Drop() bool { w.Calls++; return true }
func (w *Waiter) Wake()      { w.awake.Store(true) }
