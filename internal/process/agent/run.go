package agent

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/team"
)

// A run is one process's part in agreeing on how a run ends.
type run struct {
	*Agent
	number uint64
	ctx    context.Context
	// stop fails the process's ranks. It is nil in a run that has none.
	stop func(cause error)
	// failed carries the process's first failure, and ended its outcome. Each is sent on once at most.
	failed chan error
	ended  chan outcome
	// over is closed once verdict or broken is set.
	over    chan struct{}
	verdict verdict
	broken  error

	// Until over is closed, only the agent's goroutine uses the rest.
	own         *outcome     // once the ranks have stopped
	reported    bool         // own has been sent to the coordinator
	expired     bool         // the context has ended since, and the coordinator has been told
	decided     bool         // the verdict has come
	coordinator *coordinator // or nil
	watch       watch
}

// begin opens a run, and has the agent's goroutine attend it.
func (a *Agent) begin(ctx context.Context, stop func(error)) *run {
	r := &run{
		Agent: a, number: a.node.Begin(stop != nil), ctx: ctx, stop: stop,
		failed: make(chan error, 1), ended: make(chan outcome, 1), over: make(chan struct{}),
	}
	if a.process == coordinatorProcess {
		r.coordinator = newCoordinator(a)
	}
	a.order(r.attend)
	return r
}

// end passes the process's outcome to the agent's goroutine, and waits for the verdict. returned has the errors of the process's ranks.
func (r *run) end(own outcome, returned []error) (verdict, error) {
	own.Cause = causeOf(own.failure)
	r.ended <- own
	r.node.Ring()
	<-r.over
	r.node.End()
	switch {
	case r.broken != nil:
		return verdict{}, &failure{r.whyBroken(own.failure), "", returned}
	case r.verdict.Cause != nil:
		return r.verdict, &failure{r.verdict.Cause.asError(own.failure), r.verdict.Report, returned}
	}
	return r.verdict, nil
}

// whyBroken returns the cause of a run that has no verdict: the process's own failure, the end
// of a context, and what has broken. It leaves out any that those before it include.
func (r *run) whyBroken(own error) error {
	ended := r.ctx.Err()
	if errors.Is(own, context.Canceled) && !errors.Is(ended, context.Canceled) { // r.stop cancelled it
		own = nil
	}
	if ended == nil && r.watch.overdue != nil {
		ended = r.watch.overdue.asError(nil)
	}
	var all error
	for _, err := range []error{own, ended, r.broken} {
		switch {
		case all == nil:
			all = err
		case err != nil && !errors.Is(all, err):
			all = fmt.Errorf("%w; %w", all, err)
		}
	}
	return all
}

// attend is the work of the agent's goroutine, from the run's start to its verdict.
func (r *run) attend() {
	defer close(r.over)
	r.serve(r.turn, func() bool { return r.own != nil || r.stop == nil || r.someRankSleeps() })
	r.inbox = nil // what it has told itself since the verdict is not for the next run
	if r.broken != nil {
		r.node.Halt()
		r.stopRanks(r.broken, 0)
		if r.own == nil {
			<-r.ended
		}
	}
}

// turn acts on the control messages that have come, and on the team's news.
func (r *run) turn() (active, over bool) {
	controls, broken := r.takeControls(r.number)
	r.takeNews()
	for _, m := range controls {
		r.handle(m)
	}
	if r.own != nil && !r.reported && !r.decided {
		r.report()
	}
	if r.coordinator != nil && !r.decided {
		r.coordinator.act(r.status)
	}
	if r.decided && r.own != nil && r.flushed() {
		return true, true
	}
	r.broken = broken
	r.keepWatch()
	return len(controls)+len(r.inbox) > 0, broken != nil
}

func (r *run) handle(m control) {
	switch {
	case m.foreignVersion != nil && m.from == coordinatorProcess:
		r.verdict, r.decided = verdict{Cause: r.otherVersion(m), Closed: true}, true
	case m.pong != unknown:
		r.watch.answer(m.from, m.pong)
	case m.Stop != nil && m.Stop.OfRank && m.Stop.Stack == nil:
		r.stopRanks(m.Stop.asError(nil), timeToReturn)
	case m.Stop != nil:
		r.stopRanks(m.Stop.asError(nil), 0)
	case m.Probe:
		r.send(coordinatorProcess, control{Status: new(r.status())})
	case m.Verdict != nil:
		r.verdict, r.decided = *m.Verdict, true
	case r.coordinator != nil:
		r.coordinator.handle(m)
	}
	if m.Overdue != nil {
		r.startWatch(m.Overdue)
		r.stopRanks(m.Overdue.asError(nil), 0) // the coordinator may not be there to say so
	}
}

// timeToReturn is how long ranks may go on once one in another process has returned an error.
// Often all return the same error after one collective, and those still inside it would be unwound first.
const timeToReturn = 20 * time.Millisecond

func (r *run) stopRanks(cause error, after time.Duration) {
	if r.stop != nil {
		time.AfterFunc(after, func() { r.stop(cause) })
	}
}

// takeNews tells the coordinator of a failure in this process, and takes the outcome if there is one.
func (r *run) takeNews() {
	if len(r.ended) > 0 { // first, so that a failure which came before it is seen too
		r.own = new(<-r.ended)
		if r.own.testsLinks {
			r.startWatch(r.own.Cause)
		}
	}
	if len(r.failed) > 0 {
		r.send(coordinatorProcess, control{Failed: causeOf(<-r.failed)})
	}
	if r.own != nil && r.own.Cause == nil && !r.expired && r.ctx.Err() != nil { // no rank is left to see that
		r.expired = true
		r.send(coordinatorProcess, control{Failed: causeOf(r.ctx.Err())})
	}
}

// report sends the outcome, once the process has nothing more to send.
func (r *run) report() {
	if r.own.testsLinks && r.watch.those(func(p peer) bool { return p.progress == unknown }) != nil {
		return
	}
	r.node.Look(func(s remote.State) {
		if s.Flushed {
			r.own.Balance += s.Balance
			r.own.Traffic, r.reported = s.Traffic, true
		}
	})
	if r.reported {
		r.node.Unreported.Store(false)
		r.send(coordinatorProcess, control{Outcome: r.own})
	}
}

// status returns the process's answer to a probe.
func (r *run) status() (answer status) {
	r.node.Look(func(s remote.State) {
		answer.Traffic = s.Traffic
		switch {
		case !s.Still || r.stop == nil:
		case r.own == nil:
			answer.Sleepers, answer.AtRest = r.node.Team.Life().AtRest()
			answer.AtRest = answer.AtRest && answer.Sleepers > 0 // or else the run is about to begin, or to be reported
		case r.own.Cause == nil:
			answer.AtRest, answer.Unreceived = r.reported, r.node.Team.Unreceived()
		}
	})
	return answer
}

// poll takes in a frame, and reports whether anything has happened. It may copy a user's
// memory, and if that has been unmapped the run fails, and not the process.
func (a *Agent) poll() (busy bool) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			a.node.Team.Life().Fail(&team.Failure{Cause: fmt.Errorf("the memory at %#x, which a pending call uses, is unmapped or read-only", p.Addr())})
		default:
			a.node.Team.Life().Fail(&team.Failure{Cause: fmt.Errorf("panic while working for a pending call: %v\n%s", p, debug.Stack())})
		}
	}()
	return a.worker.Poll()
}

func (r *run) someRankSleeps() bool {
	return slices.ContainsFunc(r.node.Team.Life().Ranks(), func(rank *team.Rank) bool { return rank.Waiter.Asleep() })
}
