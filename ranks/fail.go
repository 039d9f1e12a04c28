package ranks

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/meet"
)

// A failure is why a run ended.
type failure struct {
	cause error
	// report, if not nil, says what the ranks were doing. Each rank describes
	// itself as it unwinds, which costs a run that works nothing, so report is
	// called only once all have stopped.
	report func() string
}

func (f *failure) error() error {
	if f.report == nil {
		return f.cause
	}
	return fmt.Errorf("%w%s", f.cause, f.report())
}

// fail ends the run with f, unless it has already failed.
func (t *Team) fail(f *failure) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running && t.ctx.Err() != nil { // the context came first, and f probably of it
		t.failLocked(t.expiry())
	}
	t.failLocked(f)
}

func (t *Team) failLocked(f *failure) {
	if !t.running || t.failure != nil {
		return
	}
	t.failure = f
	t.signal.Raise()
	if t.cancel != nil {
		t.cancel(f.cause)
	}
	for _, r := range t.ranks {
		r.waiter.Wake()
	}
}

// expire fails a run whose context has ended, if it is still the current one.
func (t *Team) expire(generation uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running && t.generation.Load() == generation {
		t.failLocked(t.expiry())
	}
}

func (t *Team) expiry() *failure {
	return &failure{contextError(t.ctx), func() string { return report(t.ranks, true) }}
}

func contextError(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
		return fmt.Errorf("%w: %w", ctx.Err(), cause)
	}
	return context.Cause(ctx)
}

// unwind takes the rank out of its call, because of a panic or, if p is nil,
// a Goexit. It panics in turn, unless the goroutine is already exiting.
func (r *rank) unwind(p any) {
	if r.lastWords == nil {
		r.lastWords = r.describe()
	}
	r.blame(p)
	r.guard.Drain()
	r.call.awaited = nil
	r.close()
	if p != nil {
		panic(abort.Unwinding{})
	}
}

// blame fails the run because of the rank's panic or, if p is nil, its Goexit.
func (r *rank) blame(p any) {
	t := r.team
	if t.signal.Raised() {
		return
	}
	var err error
	switch p := p.(type) {
	case meet.Mismatch:
		t.fail(r.call.comm.mismatch(difference(p.Mine, p.Theirs)))
		return
	case disagreement:
		t.fail(r.call.comm.mismatch(string(p)))
		return
	case rejection:
		err = fmt.Errorf("%s: %w", r.lastWords.text, p.error)
	case meet.Overlap:
		err = fmt.Errorf("%s: %w", r.lastWords.text,
			errorf(ErrArgument, "its buffers overlap those of rank %d, and one of them writes", r.call.comm.ranks[p.Peer].id))
	case mail.Misfit:
		err = misfit(p, r.lastWords.site)
	case nil:
		err = errGoexit
	case error:
		err = fmt.Errorf("panic: %w (at %s)", p, caller())
	default:
		err = fmt.Errorf("panic: %v (at %s)", p, caller())
	}
	t.fail(&failure{cause: &RankError{r.id, err, debug.Stack()}})
}

// A disagreement is the panic of a rank that has compared arguments that the
// signature has no room for. It says what they differ on.
type disagreement string

func (c *Comm) mismatch(what string) *failure {
	began := c.began
	return &failure{errorf(ErrMismatch, "ranks disagree on the %s", what), func() string {
		for rank, r := range c.ranks {
			if w := r.lastWords; w != nil && w.group == c.group && c.comms[rank].began < began {
				r.lastWords = &lastWords{text: "had not arrived"} // it was cut short in the call before
			}
		}
		return report(c.ranks, false)
	}}
}

func misfit(m mail.Misfit, site string) error {
	kind := [...]error{mail.OtherType: ErrMismatch, mail.TooLong: ErrTruncated, mail.Overlapping: ErrArgument}[m.Reason]
	how := "matches"
	if m.Reason == mail.Overlapping {
		how = "overlaps the buffer of"
	}
	return errorf(kind, "at %s, %s %s %s", site, describeRequest(m.Request), how, describeLetter(m.Letter))
}

// misused stops a call on a rank that cannot take one. The caller may be a
// stranger, so nothing of the rank's is changed.
func (r *rank) misused(k kind) {
	where := fmt.Sprintf("%v at %s", k, caller())
	if r.phase == betweenRuns {
		panic(errorf(ErrClosed, "%s: the Comm of rank %d is used outside a run", where, r.id))
	}
	r.accuse(errorf(ErrArgument, "%s: the rank is already in a call, so an operator or a second goroutine is using its Comm", where))
}

// accuse fails the run in the rank's name, from any goroutine, and unwinds.
func (r *rank) accuse(err error) {
	r.team.fail(&failure{cause: &RankError{r.id, err, debug.Stack()}})
	panic(err) // which says more than Unwinding to a goroutine that nobody recovers
}

// unreceived describes the messages that a finished run has left.
func (t *Team) unreceived() *failure {
	var lines []string
	for _, r := range t.ranks {
		for _, letter := range r.box.Unreceived() {
			lines = append(lines, fmt.Sprintf("rank %d never received %s", r.id, describeLetter(letter)))
		}
	}
	return &failure{errorf(ErrUnfinished, "%s left", plural(len(lines), "message")), func() string { return indent(lines) }}
}
