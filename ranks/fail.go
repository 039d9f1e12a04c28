package ranks

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/words"
)

// unwind takes the rank out of its call, because of a panic or, if p is nil,
// a Goexit. It panics in turn, unless the goroutine is already exiting.
func (r *rank) unwind(p any) {
	if r.lastWords == nil {
		r.lastWords = r.describe()
	}
	r.blame(p)

	// Peers may be in the buffers of this call, and in those of pending messages.
	guard := &r.call.comm.guard
	lent := guard.Drop()
	r.copying.Drop()
	if lent {
		guard.Drain()
	}
	if r.box.Pending() != nil {
		r.copying.Drain()
	}
	r.call.awaited = nil
	r.finish()
	if p != nil {
		panic(abort.Unwinding{})
	}
}

// blame fails the run because of the rank's panic or, if p is nil, its Goexit.
func (r *rank) blame(p any) {
	t := r.team
	if t.life.Signal.Raised() {
		return
	}
	var err error
	switch p := p.(type) {
	case meet.Mismatch:
		t.life.Fail(r.call.comm.mismatch(difference(p.Mine, p.Theirs)))
		return
	case disagreement:
		t.life.Fail(r.call.comm.mismatch(string(p)))
		return
	case rejection:
		err = fmt.Errorf("%s: %w", r.lastWords.text, p.error)
	case meet.Overlap:
		err = fmt.Errorf("%s: %w", r.lastWords.text,
			words.Errorf(ErrArgument, "its buffers overlap those of rank %d, and one of them writes", r.call.comm.ranks[p.Peer].ID))
	case mail.Misfit:
		err = misfit(p, r.lastWords.site)
	case nil:
		err = errGoexit
	case memoryFault:
		err = r.explainFault(p)
	case error:
		err = fmt.Errorf("panic: %w (at %s)", p, caller())
	default:
		err = fmt.Errorf("panic: %v (at %s)", p, caller())
	}
	t.life.Fail(&team.Failure{Cause: &RankError{r.ID, err, debug.Stack()}})
}

// A memoryFault is the runtime's panic for a bad address other than nil.
type memoryFault interface {
	runtime.Error
	Addr() uintptr
}

func (r *rank) explainFault(p memoryFault) error {
	where := "at " + caller()
	if r.phase == inCall {
		where = r.lastWords.text
	}
	return fmt.Errorf("%s: the memory at %#x is unmapped, as a closed or truncated shm buffer is, or is read-only: %w", where, p.Addr(), p)
}

// A disagreement is the panic of a rank that has compared arguments that the
// signature has no room for. It says what they differ on.
type disagreement string

func (c *Comm) mismatch(what string) *team.Failure {
	began := c.began
	return &team.Failure{Cause: words.Errorf(ErrMismatch, "ranks disagree on the %s", what), Report: func() string {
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
	return words.Errorf(kind, "at %s, %s %s %s", site, describeRequest(m.Request), how, describeLetter(m.Letter))
}

// Unbalanced describes the messages that a finished run has left.
func (w *work) Unbalanced() *team.Failure {
	var lines []string
	for _, r := range w.ranks {
		for _, letter := range r.box.Unreceived() {
			lines = append(lines, fmt.Sprintf("rank %d never received %s", r.ID, describeLetter(letter)))
		}
	}
	return &team.Failure{Cause: words.Errorf(ErrUnfinished, "%s left", words.Plural(len(lines), "message")), Report: func() string { return indent(lines) }}
}
