// Package agent is the one goroutine that a joined process has of its own. It starts and
// ends the carrier, polls it while no rank does, and agrees with the other processes' agents
// on each team and on the outcome of each run. To wake it takes longer than a short run does, so the
// goroutine that has called Run acts for it at the end of a run that has worked, while that is quick.
//
// The agent of process 0 is the coordinator, and the others exchange control messages with it. A run that
// works costs one message from each, and one to each. See coordinator.go. To join the job, to make a team
// and to close either are runs too, with no ranks. So the processes count their runs alike,
// and those that disagree on what comes next are told.
package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/ranks"
)

// An Agent is one process's part in a job, which has one team at a time.
type Agent struct {
	// Version is the protocol's. Only tests change it and Patience, before any use.
	Version uint32
	// Patience is the time between two looks for a deadlock of the whole team.
	Patience time.Duration

	carrier wire.Carrier
	last    chan func() // the goroutine's last task, after which it ends
	bell    *wait.Bell  // has the goroutine poll at once
	current atomic.Pointer[run]
	signals signals

	// Open sets the next four fields.
	node               *remote.Node
	process, processes int
	leaving            *closer
	roster             roster // it changes only between runs

	// Whoever holds duty acts as the agent. It guards the next two fields, and comes before the node's lock.
	duty   sync.Mutex
	worker remote.Worker
	inbox  []control // what the agent has sent to itself

	mu   sync.Mutex // guards the rest
	team *teamAgent // the one that is open, or nil
	left bool
}

// New returns an agent that has not joined yet.
func New(c wire.Carrier) *Agent {
	return &Agent{Version: wire.Version, Patience: 50 * time.Millisecond, carrier: c, last: make(chan func(), 1), bell: wait.NewBell()}
}

// Open starts the carrier and joins the job, until [Agent.Leave]. If it fails in one process
// it fails in all, unless that one cannot start its carrier.
func (a *Agent) Open(ctx context.Context) error {
	started := make(chan error, 1)
	go a.live(started)
	err := awaitCarrier(ctx, started, "start")
	if errors.Is(err, errStuck) {
		go func() { // a process that comes after all is told that it is too late
			if <-started == nil {
				_ = a.handshake(ctx)
			}
		}()
	}
	if err != nil {
		return err
	}
	a.leaving = newCloser(func() error { return a.leave(context.Background()) })
	return a.handshake(ctx)
}

// handshake is the job's first run. Its messages are short, so that every version can take them.
func (a *Agent) handshake(ctx context.Context) error {
	host, _ := os.Hostname() // it is only for reports, and for telling who shares CPUs
	v, err := a.agree(ctx, outcome{Host: host})
	switch {
	case err == nil:
		a.roster.hosts = v.Hosts
	case v.Closed:
		_ = a.closeCarrier(ctx) // the refusal is the error to report
	default:
		_ = a.leave(ctx)
	}
	return err
}

// Place returns the number of this process, and how many there are.
func (a *Agent) Place() (process, processes int) { return a.process, a.processes }

// Leave closes the team, if one is open, and ends the carrier once every process has called it.
// It does nothing, and returns ranks.ErrBusy, while that team is running or being made.
func (a *Agent) Leave() error {
	for {
		team, free := a.shut()
		switch {
		case free:
			return a.leaving.close()
		case team == nil:
			return words.Errorf(ranks.ErrBusy, "it is being made")
		}
		if err := team.Close(); errors.Is(err, ranks.ErrBusy) { // any other error comes again on leaving
			return err
		}
	}
}

// shut refuses all later teams, unless one is open. It then returns that one, if it has been made.
func (a *Agent) shut() (open *ranks.Team, free bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.team != nil && !a.team.closing.putOff.Load() {
		return a.team.made, false
	}
	a.left = true
	return nil, true
}

func (a *Agent) leave(ctx context.Context) error {
	a.mu.Lock()
	t := a.team
	a.mu.Unlock()
	if t != nil {
		_ = t.closing.finish() // a panic has put off the team's closing
	}
	if err := a.agreeToClose(ctx, "has left the job"); err != nil { // ending the MPI would wait for processes that may be gone
		a.dismiss(func() {})
		return err
	}
	return a.closeCarrier(ctx)
}

func (a *Agent) closeCarrier(ctx context.Context) error {
	closed := make(chan error, 1)
	a.dismiss(func() { closed <- a.carrier.Close() })
	return awaitCarrier(ctx, closed, "end")
}

// agree is a run with no ranks. A failure in one process's outcome fails it in every process.
func (a *Agent) agree(ctx context.Context, own outcome) (verdict, error) {
	return a.begin(ctx, nil).end(own, nil)
}

// longestWaitForFrames is about the time after which a frame that is still under way suggests a lost link.
const longestWaitForFrames = 100 * time.Millisecond

// agreeToClose is a run that is refused, so that processes which go on to another are told why.
// It repeats that until all are closing, and then until every frame has arrived. The runs that
// find that out have no pings, which the outcomes could not count. proof/close.pml is the model.
func (a *Agent) agreeToClose(ctx context.Context, how string) error {
	own := outcome{Closing: true, failure: words.Errorf(ranks.ErrClosed, "process %d %s", a.process, how)}
	for pause := time.Millisecond; a.node.Broken() == nil; {
		v, _ := a.agree(ctx, own) // the error is some process's refusal
		switch {
		case v.Closed:
			return nil
		case !v.AllLast:
			own.Last, own.testsLinks = v.AllClosing, false
		case pause <= longestWaitForFrames:
			time.Sleep(pause)
			pause *= 2
		default:
			own.Last, own.testsLinks = false, true
		}
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%w; %w", ctx.Err(), a.node.Broken())
	}
	return a.node.Broken()
}

// live is the agent's goroutine. It keeps to one thread, since an MPI must be ended on the thread that started it.
func (a *Agent) live(started chan<- error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var err error
	a.node, a.process, a.processes, err = remote.NewNode(a.carrier, a.Version)
	a.worker.Node = a.node
	started <- err
	if err == nil {
		debug.SetPanicOnFault(true) // see poll
		a.serve()
		(<-a.last)()
	}
}

// dismiss has the agent's goroutine call last, and end.
func (a *Agent) dismiss(last func()) {
	a.last <- last
	a.bell.Ring()
}
