package ranks

import (
	"context"
	"errors"
	"time"
)

// A runContext is what Comm.Context gives out. It has its parent's values and
// deadline, but only the run's failure or end cancels it. Were the parent to do
// so directly, a rank that saw it could finish a call before the run had failed,
// and the report would blame another.
type runContext struct {
	context.Context
	parent context.Context
}

func (c runContext) Deadline() (time.Time, bool) { return c.parent.Deadline() }

func (c runContext) Err() error {
	err := c.Context.Err()
	if err != nil && errors.Is(context.Cause(c.Context), context.DeadlineExceeded) {
		return context.DeadlineExceeded
	}
	return err
}

func (t *Team) context() context.Context {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.running {
		ctx, cancel := context.WithCancelCause(context.Background())
		cancel(ErrClosed)
		return ctx
	}
	if t.runCtx == nil {
		ctx, cancel := context.WithCancelCause(context.WithoutCancel(t.ctx))
		if t.runCtx, t.cancel = (runContext{ctx, t.ctx}), cancel; t.failure != nil {
			cancel(t.failure.cause)
		}
	}
	return t.runCtx
}
