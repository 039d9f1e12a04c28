package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/team"
)

// A run is one process's part in agreeing on how a run ends.
type run struct {
	*Agent
	number uint64
	ctx    context.Context
	crew   *crew // or nil, in a run with no ranks
	// begun is done once the ranks may be stopped, which is after they have started, or have been refused.
	begun sync.WaitGroup
	// failed carries the process's first failure, and ended its outcome. Each is sent on once at most.
	failed chan error
	ended  chan *outcome
	// blocked says that the caller waits for over, and does not poll.
	blocked atomic.Bool
	// isOver is set, and over closed, once verdict or broken is final.
	isOver  atomic.Bool
	over    chan struct{}
	verdict verdict
	broken  error

	// Until over is closed, the agent's duty guards the rest.
	failing     bool         // the process has failed, and its ranks may be waiting for their sends
	own         *outcome     // once the ranks have stopped
	reported    bool         // own has been sent to the coordinator
	expired     bool         // the context has ended since, and the coordinator has been told
	decided     bool         // the verdict has come
	coordinator *coordinator // or nil
	watch       watch
}

// begin opens a run. The agent's goroutine finds it at its next look.
func (a *Agent) begin(ctx context.Context, ranks *crew) *run {
	r := &run{
		Agent: a, number: a.node.Begin(ranks != nil), ctx: ctx, crew: ranks,
		failed: make(chan error, 1), ended: make(chan *outcome, 1), over: make(chan struct{}),
	}
	r.begun.Add(1)
	if a.process == coordinatorProcess {
		r.coordinator = newCoordinator(a)
	}
	a.current.Store(r)
	a.noteRun()
	return r
}

// end reports the process's outcome, and waits for the verdict. returned has the errors of the process's ranks.
func (r *run) end(own outcome, returned []error) (verdict, error) {
	own.Cause = causeOf(own.failure)
	r.ended <- &own
	if r.crew == nil || own.failure != nil || !r.crew.pollUntil(r.tryTurns) {
		r.blocked.Store(true)
		r.bell.Ring()
		<-r.over
	}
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
	if errors.Is(own, context.Canceled) && !errors.Is(ended, context.Canceled) { // it comes from stopRanks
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

// tryTurns acts for the agent, unless that is at work, and reports whether the run is over.
func (r *run) tryTurns() bool {
	if r.duty.TryLock() {
		defer r.duty.Unlock()
		r.takeTurns()
	}
	return r.isOver.Load()
}

// takeTurns does all that the run can do with no poll, and returns the number of control messages
// that it has handled, and how many of those belong to sweeps. The caller holds the duty.
func (r *run) takeTurns() (handled, ofSweeps int) {
	for again := true; again && !r.isOver.Load(); again = len(r.inbox) > 0 && r.broken == nil {
		if r.broken == nil {
			for _, m := range r.turn() {
				handled++
				if m.isOfSweep() {
					ofSweeps++
				}
			}
		}
		if r.broken != nil && (r.own != nil || len(r.ended) > 0) {
			r.finish()
		}
	}
	return handled, ofSweeps
}

// turn acts on the team's news, and on the control messages that have come, which it returns.
func (r *run) turn() []control {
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
	switch {
	case r.decided && r.own != nil && r.flushed():
		r.finish()
	case broken != nil:
		r.broken = broken
		r.node.Halt()
		r.stopRanks(broken, 0)
	default:
		r.keepWatch()
	}
	return controls
}

// finish ends the agent's part in the run.
func (r *run) finish() {
	r.inbox = nil // what it has told itself since the verdict is not for the next run
	r.current.Store(nil)
	r.isOver.Store(true)
	close(r.over)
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
		// This process may end the run without a late coordinator, which must then fail it too, whenever the sender's message comes.
		if r.watch.overdue == nil && m.from != coordinatorProcess && r.coordinator == nil {
			r.send(coordinatorProcess, control{Failed: m.Overdue}) // step: overdue.relay
		}
		r.startWatch(m.Overdue)
		r.stopRanks(m.Overdue.asError(nil), 0) // step: overdue.unwind; the coordinator may not be there to say so
	}
}

// timeToReturn is how long ranks may go on once one in another process has returned an error.
// Often all return the same error after one collective, and those still inside it would be unwound first.
const timeToReturn = 20 * time.Millisecond

// stopRanks fails the process's ranks, as if their context had been cancelled.
func (r *run) stopRanks(cause error, after time.Duration) {
	if r.crew == nil {
		return
	}
	if !errors.Is(cause, context.Canceled) {
		cause = fmt.Errorf("%w: %w", context.Canceled, cause)
	}
	time.AfterFunc(after, func() {
		// A failure elsewhere must not keep the ranks from starting: they may be about to return
		// the same error, which only then has its identity in this process.
		r.begun.Wait()
		r.crew.part.Life().FailUnless(&r.isOver, &team.Failure{Cause: cause})
	})
}

// takeNews tells the coordinator of a failure in this process, and takes the outcome if there is one.
func (r *run) takeNews() {
	if len(r.ended) > 0 { // first, so that a failure which came before it is seen too
		r.own = <-r.ended
		if r.own.testsLinks {
			r.startWatch(r.own.Cause)
		}
	}
	if len(r.failed) > 0 {
		r.failing = true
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
		case !s.Still || r.crew == nil:
		case r.own == nil:
			answer.Sleepers, answer.AtRest = r.node.Team.Life().AtRest()
			answer.AtRest = answer.AtRest && answer.Sleepers > 0 // or else the run is about to begin, or to be reported
		case r.own.Cause == nil:
			answer.AtRest, answer.Unreceived = r.reported, r.node.Team.Unreceived() // step: sweep.reported
		}
	})
	return answer
}
