// Package agent is the one goroutine that a joined process has of its own. It starts and
// ends the carrier, polls it while no rank does, and agrees with the other processes' agents
// on the team and on the outcome of each run.
//
// The agent of process 0 is the chair, and the others exchange notes only with it. A run that
// works costs one note from each, and one to each. See chair.go.
package agent

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/lockstep/lockstep/internal/remote"
	"github.com/lockstep/lockstep/internal/wire"
	"github.com/lockstep/lockstep/ranks"
)

// An Agent is a [remote.Agent].
type Agent struct {
	// Tests change these two before Join.
	Version uint32
	// Patience is the time between two looks for a deadlock of the whole team.
	Patience time.Duration

	carrier wire.Carrier
	orders  chan func() // for the goroutine, which does one at a time
	run     *run        // the latest

	// Join sets these, and then only the goroutine uses the last two.
	node               *remote.Node
	process, processes int
	roster             roster // in the chair
	worker             remote.Worker
	inbox              []note // those that it has sent to itself
}

// New returns an agent that has not joined yet.
func New(c wire.Carrier) *Agent {
	return &Agent{Version: wire.Version, Patience: 50 * time.Millisecond, carrier: c, orders: make(chan func(), 1)}
}

// Option returns the option with which ranks.NewTeam joins through a. It must be the first.
func (a *Agent) Option() ranks.Option { return optionOf[ranks.Option](a) }

// optionOf leaves the type of a team's configuration to be inferred, since that has no name here.
func optionOf[O ~func(C), C remote.Joiner[ranks.RankProfile]](a *Agent) O {
	return func(c C) { c.JoinThrough(a) }
}

// live is the goroutine. An MPI must be ended on the thread that started it.
func (a *Agent) live() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for order := range a.orders {
		order()
	}
}

// do has the goroutine call f, and returns its error.
func (a *Agent) do(f func() error) error {
	done := make(chan error)
	a.orders <- func() { done <- f() }
	return <-done
}

// Join is part of [remote.Agent], as are the other exported methods.
func (a *Agent) Join(application remote.Application) (*remote.Node, remote.Deal, error) {
	go a.live()
	var d deal
	err := a.do(func() (err error) {
		a.node, a.process, a.processes, err = remote.NewNode(a.carrier, a.Version)
		if err != nil {
			return err
		}
		a.worker.Node = a.node
		if d, err = a.greet(application); err != nil || d.Refusal == nil {
			return err
		}
		_ = a.carrier.Close() // the refusal is the error to report
		return d.Refusal.asError(application.Refusal, "")
	})
	if err != nil {
		close(a.orders)
	}
	return a.node, d.Deal, err
}

// Begin opens a run, and has the goroutine attend it.
func (a *Agent) Begin(ctx context.Context, stop func(cause error)) {
	a.node.Begin()
	a.run = newRun(ctx, a, stop)
	a.orders <- a.run.attend
}

// Fail passes the cause to the goroutine.
func (a *Agent) Fail(cause error) {
	a.run.failed <- cause
	a.node.Ring()
}

// End passes the account to the goroutine, and waits for the verdict.
func (a *Agent) End(own remote.Account, profiles []ranks.RankProfile) ([]ranks.RankProfile, error) {
	v, err := a.end(newAccount(own, profiles))
	if err == nil && v.Cause != nil {
		err = v.Cause.asError(own.Failure, v.Report)
	}
	return v.Profiles, err
}

func (a *Agent) end(own account) (verdict, error) {
	a.run.ended <- own
	a.node.Ring()
	<-a.run.over
	a.node.End()
	return a.run.verdict, a.run.broken
}

// Close is a run that is refused, so that processes which go on to another are told why.
// It repeats that until all are closing, and every frame has arrived.
func (a *Agent) Close() error {
	defer close(a.orders)
	refusal := fmt.Errorf("%w: process %d has closed it", ranks.ErrClosed, a.process)
	for {
		a.Begin(context.Background(), func(error) {})
		a.node.Halt()
		v, err := a.end(account{Cause: causeOf(refusal), Closing: true})
		if err != nil { // ending the MPI would wait for processes that may be gone
			return err
		}
		if v.Closed {
			return a.do(a.carrier.Close)
		}
	}
}
