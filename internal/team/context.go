package team

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// Context returns a context with the values and the deadline of the run's, which
// only the run's failure or end cancels. If the run's context cancelled it directly,
// a rank that saw it could finish a call before the run had failed, and the report
// would blame another.
func (t *Team) Context() context.Context {
	if c := t.runContext.Load(); c != nil {
		return c.child
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.running {
		return EndedContext()
	}
	if t.runContext.Load() == nil {
		c := newRunContext(t.ctx)
		if t.failure != nil {
			c.end(t.failure.Cause)
		}
		t.runContext.Store(c)
	}
	return t.runContext.Load().child
}

// EndedContext returns the context of a run that is over.
func EndedContext() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	cancel(ErrClosed)
	return ctx
}

// A runContext is the parent of the one context that ranks get. A cancel function
// can only give context.Canceled, but a context takes any error from a parent of
// another type, and passes it on to all that are derived from it.
type runContext struct {
	context.Context // it has the values, and records the cause
	setCause        context.CancelCauseFunc
	run             context.Context
	done            chan struct{}
	ended           atomic.Bool

	child       context.Context
	cancelChild func()
}

func newRunContext(run context.Context) *runContext {
	c := &runContext{run: run, done: make(chan struct{})}
	c.Context, c.setCause = context.WithCancelCause(context.WithoutCancel(run))
	child, cancel := context.WithCancel(c)
	_ = cancel // runContext.end cancels the child
	c.child = child
	return c
}

func (c *runContext) Deadline() (time.Time, bool) { return c.run.Deadline() }
func (c *runContext) Done() <-chan struct{}       { return c.done }

func (c *runContext) Err() error {
	switch {
	case !c.ended.Load():
		return nil
	case errors.Is(context.Cause(c.Context), context.DeadlineExceeded):
		return context.DeadlineExceeded
	}
	return context.Canceled
}

// AfterFunc is how package context attaches the child without a goroutine.
func (c *runContext) AfterFunc(cancel func()) (stop func() bool) {
	c.cancelChild = cancel
	return func() bool { return false }
}

// end cancels the context, unless it has ended. The caller holds the team's lock.
func (c *runContext) end(cause error) {
	if c.ended.Load() {
		return
	}
	c.setCause(cause)
	c.ended.Store(true)
	close(c.done)
	c.cancelChild()
}
