package comm

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/ghost"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/team"
)

// unwind takes the rank out of its call, because of a panic or, if p is nil,
// a Goexit. It panics in turn, unless the goroutine is already exiting.
func (r *Rank) unwind(p any) {
	switch c := r.Call.comm; r.phase {
	case inCodedCall:
		r.Call = c.decode(c.engine.Signature.Code, int(c.engine.Signature.Len))
	case inFastWait:
		r.Call = Call{Kind: kind.Wait, comm: r.world, Root: NoRoot}
	}
	r.phase = inCall
	if r.finalState == nil {
		r.finalState = r.describe()
	}
	r.blame(p, r.finalState) // step: drain.blame

	r.Call.comm.loans.open = 0
	r.drain() // step: drain.begin
	r.engine.Pending.Acquire()
	r.dropAwaited()
	r.Call.comm.engine.Release()
	r.Finish()
	if r.gate.held {
		r.phase = leaving
		r.dismissProxy(p != nil)
	}
	if p != nil {
		panic(abort.Unwinding{})
	}
}

// drain returns once no peer is in the buffers of the rank's call, of the collectives
// that it was waiting for, or of its pending messages.
func (r *Rank) drain() { // steps: guard
	var lentTo []*abort.Guard
	if guard := &r.Call.comm.engine.Guard; guard.Drop() { // step: drain.drop-call
		lentTo = append(lentTo, guard)
	}
	for _, request := range r.awaited {
		if s := request.started; s != nil && s.exchange == nil && (s.comm.engine.Guard.Drop() || s.comm.engine.Lends(s.number)) { // step: drain.drop-task
			lentTo = append(lentTo, &s.comm.engine.Guard) // step: drain.started
		}
	}
	r.copying.Drop() // step: drain.drop-mail
	if r.box.Pending() != nil {
		lentTo = append(lentTo, &r.copying) // step: drain.mail
	}
	for _, guard := range lentTo {
		guard.Drain() // step: drain.each
	}
	if r.Call.Kind.Collective() {
		r.Call.comm.backend.Drain()
	}
	for _, request := range r.awaited {
		if s := request.started; s != nil {
			s.comm.backend.Drain()
		}
	}
	if others := r.team.place.Processes; others != nil {
		others.Drain()
	}
}

// blame fails the run because of the rank's panic or, if p is nil, its Goexit. call is nil outside a call.
func (r *Rank) blame(p any, call *diagnose.RankState) {
	t := r.team
	if t.life.Signal.Raised() {
		return
	}
	var err error
	switch p := p.(type) {
	case meet.Mismatch:
		typeOf := func(s meet.Signature) *elem.Type { return elem.ByID(uint32(s.Code >> meet.RecordShift)) }
		t.life.Fail(r.mismatch(disagreement(p.Mine, p.Theirs, typeOf(p.Mine) == typeOf(p.Theirs))))
		return
	case engine.Disagreement:
		t.life.Fail(r.mismatch(string(p)))
		return
	case engine.Misfit:
		ids := []int{r.comparing().ids[p[0]], r.comparing().ids[p[1]]}
		t.life.Fail(r.mismatch(fmt.Sprintf("face between ranks %d and %d", slices.Min(ids), slices.Max(ids))))
		return
	case rejection:
		err = fmt.Errorf("%s: %w", call.Text, p.error)
	case ghost.Mismatch:
		err = fmt.Errorf("%s: %w", call.Text, explainGhosts(p))
	case meet.Overlap:
		err = fmt.Errorf("%s: %w", call.Text,
			words.Errorf(ErrArgument, "its buffers overlap those of rank %d, and one of them writes", r.comparing().ids[p.Peer]))
	case nil:
		err = errGoexit
	case memoryFault:
		err = explainFault(p, call)
	case error:
		err = fmt.Errorf("panic: %w (at %s)", p, diagnose.Caller())
	default:
		err = fmt.Errorf("panic: %v (at %s)", p, diagnose.Caller())
	}
	t.life.Fail(&team.Failure{Cause: r.team.config.RankError(r.number, err, debug.Stack())})
}

var errGoexit = errors.New("runtime.Goexit was called")

// A memoryFault is the runtime's panic for a bad address other than nil.
type memoryFault interface {
	runtime.Error
	Addr() uintptr
}

func explainFault(p memoryFault, call *diagnose.RankState) error {
	where := "at " + diagnose.Caller()
	if call != nil {
		where = call.Text
	}
	return fmt.Errorf("%s: the memory at %#x is unmapped, as a closed or truncated shm buffer is, or is read-only: %w", where, p.Addr(), p)
}

// refuseMessage fails the run because of one of r's receives. The sender may be the
// one that calls it, so the error gets r's line only when r has unwound.
func (r *Rank) refuseMessage(m mail.Misfit) {
	cause, how := ErrArgument, "matches"
	switch m.Reason {
	case mail.OtherType:
		cause = ErrMismatch
		if m.Letter.Type == m.Request.Type.Name {
			how = "matches, with a type of another package or layout,"
		}
	case mail.TooLong:
		cause = ErrTruncated
	case mail.Overlapping:
		how = "overlaps the buffer of"
	case mail.SharedDst:
		how = "overlaps the dst of the Sendrecv that has sent"
	}
	text := fmt.Sprintf("%s %s %s", describeRequest(m.Request, peerName), how, describeLetter(m.Letter))
	if ghost.Carries(m.Request.Group) {
		cause, text = ErrMismatch, describeGhostsMisfit(m)
	}
	stack := debug.Stack()
	r.team.life.Fail(&team.Failure{
		Cause: r.team.config.RankError(r.number, words.Errorf(cause, "%s", text), stack),
		Restate: func() error {
			if r.finalState == nil { // it returned without another call
				return nil
			}
			return r.team.config.RankError(r.number, words.Errorf(cause, "at %s, %s", r.finalState.Site, text), stack)
		},
	})
}
