package agent

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A closer closes a team or a job, once, but not in the way of a panic.
//
// Go prints a panic only after the deferred calls. A deferred Close that waited for the other
// processes would hold that up, and as soon as one of them exited, the launcher would kill this
// one with its panic unprinted. So such a Close tells them nothing, and returns. If the program
// recovers, the closing is done by the next call that needs it, or after a while.
type closer struct {
	do     func() error
	panics int // that were under way when the team or job was opened, and so are not in the way
	putOff atomic.Bool
	once   sync.Once
}

// timeToPanic is long enough for a program's other deferred calls.
const timeToPanic = 5 * time.Second

func newCloser(do func() error) *closer { return &closer{do: do, panics: countPanics()} }

func (c *closer) close() error {
	if countPanics() <= c.panics {
		return c.finish()
	}
	c.putOff.Store(true)
	time.AfterFunc(timeToPanic, func() { _ = c.finish() }) // nobody is left to take an error
	return nil                                             // and one from here might be fatal before the panic
}

// finish returns once the closing is over. Only the call that does it returns its error.
func (c *closer) finish() (err error) {
	c.once.Do(func() { err = c.do() })
	return err
}

// countPanics returns how many panics are running deferred calls on this goroutine. Unlike
// recover it works at any depth, and leaves them as they are.
func countPanics() (n int) {
	var callers [256]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if frame.Function == "runtime.gopanic" {
			n++
		}
	}
	return n
}
