package agent

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/lockstep/lockstep/internal/remote"
)

// A run is one process's part in agreeing on how a run ends.
type run struct {
	*Agent
	ctx  context.Context
	stop func(cause error)
	// The team sends on each of these once at most.
	failed chan error
	ended  chan account
	// over is closed once verdict or broken is set.
	over    chan struct{}
	verdict verdict
	broken  error

	// Only the goroutine uses the rest.
	own      *account // once the ranks have stopped
	reported bool     // that
	expired  bool     // the context has ended since, and the chair has been told
	decided  bool     // the verdict has come
	chair    *chair   // or nil
}

func newRun(ctx context.Context, a *Agent, stop func(error)) *run {
	r := &run{Agent: a, ctx: ctx, stop: stop, failed: make(chan error, 1), ended: make(chan account, 1), over: make(chan struct{})}
	if a.process == chairProcess {
		r.chair = newChair(a)
	}
	return r
}

// attend is the goroutine's work, from the run's start to its verdict.
func (r *run) attend() {
	defer close(r.over)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	r.broken = r.serve(r.turn, func() bool { return r.own != nil || r.node.Host != nil && r.node.Sleeping() })
	r.inbox = nil // what it has told itself since the verdict is not for the next run
	if r.broken != nil {
		r.node.Halt()
		r.stop(r.broken)
		if r.own == nil {
			<-r.ended
		}
	}
}

// turn acts on the notes that have come, and on the team's news. It reports whether the run is over.
func (r *run) turn(notes []note) bool {
	r.takeNews()
	for _, n := range notes {
		switch {
		case n.Stop != nil:
			r.stop(n.Stop.asError(nil, ""))
		case n.Probe:
			r.tell(chairProcess, note{Pulse: new(r.pulse())})
		case n.Verdict != nil:
			r.verdict, r.decided = *n.Verdict, true
		default:
			r.chair.hear(n)
		}
	}
	if r.own != nil && !r.reported {
		r.report()
	}
	if r.chair != nil && !r.decided {
		r.chair.act(r.pulse)
	}
	return r.decided
}

// takeNews tells the chair of a failure in this process, and takes the account if there is one.
func (r *run) takeNews() {
	if len(r.ended) > 0 { // first, so that a failure which came before it is seen too
		r.own = new(<-r.ended)
	}
	if len(r.failed) > 0 {
		r.tell(chairProcess, note{Failed: causeOf(<-r.failed)})
	}
	if r.own != nil && r.own.Cause == nil && !r.expired && r.ctx.Err() != nil { // no rank is left to see that
		r.expired = true
		r.tell(chairProcess, note{Failed: causeOf(r.ctx.Err())})
	}
}

// report sends the account, once the process has nothing more to send. Until the verdict
// every process polls, so no send is then left waiting for one that has gone away.
func (r *run) report() {
	r.node.Look(func(s remote.State) {
		if s.Flushed {
			r.own.Balance += s.Balance
			r.own.Traffic, r.reported = s.Traffic, true
		}
	})
	if r.reported {
		r.tell(chairProcess, note{Account: r.own})
	}
}

// pulse returns the process's answer to a probe.
func (r *run) pulse() (p pulse) {
	r.node.Look(func(s remote.State) {
		p.Traffic = s.Traffic
		switch {
		case !s.Still:
		case r.own == nil:
			p.Sleepers, p.AtRest = r.node.AtRest()
			p.AtRest = p.AtRest && p.Sleepers > 0 // or else the run is about to begin, or to be reported
		case r.own.Cause == nil:
			p.AtRest, p.Unreceived = r.reported, r.node.Unreceived()
		}
	})
	return p
}

// poll takes in a frame, and reports whether anything has happened. It may copy a user's
// memory, and if that has been unmapped the run fails, and not the process.
func (a *Agent) poll() (busy bool) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			a.node.Abandon(fmt.Errorf("the memory at %#x, which a pending call uses, is unmapped or read-only", p.Addr()))
		default:
			a.node.Abandon(fmt.Errorf("panic while working for a pending call: %v\n%s", p, debug.Stack()))
		}
	}()
	return a.worker.Poll()
}
