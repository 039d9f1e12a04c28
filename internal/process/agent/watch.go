package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/process/wire"
)

// This file ends a run whose context has ended, and whose verdict does not come.
//
// The agent then tells all the others, and from there on each pings every other. An agent answers
// between runs too, so a process is one of these:
//
//   - Working: its ranks have yet to stop. They are waited for, as in one process, since
//     they may be saving their results.
//   - Late: it has not begun the run. The others end the run without it, and it finds the
//     failure waiting when it comes. The team works again.
//   - Silent: it is stopped, cut off or gone. Sends to it may never complete, and cannot be
//     taken back, so the agent gives up the carrier for good, and tells the others to.
//
// Closing pings too, if all processes are at it and yet some frame does not arrive.
//
// Silence is counted in pings, and not by the clock, so that a process which was itself
// stopped for a while does not blame the others.
//
// proof/overdue.pml is the model.

const (
	pingInterval   = 150 * time.Millisecond
	mostUnanswered = 8
	// grace leaves room within the 2 s that Run may take once its context has ended.
	grace = mostUnanswered * pingInterval
)

// progress is how far another process has got with a run.
type progress int

const (
	unknown progress = iota
	late
	working
	stopped
)

func progressOf(pong *wire.Head, run uint64) progress {
	switch {
	case pong.Run < run:
		return late
	case pong.Run == run && pong.Count != 0:
		return working
	}
	return stopped
}

// A watch is what an agent knows of the others in a run that is overdue.
type watch struct {
	next    time.Time // of the next pings, or zero while no context has ended
	overdue *cause    // the run's failure, once the pings have begun
	pings   int       // sent to each process
	skipped int       // pings that were due in a run that may have none
	peers   []peer
}

type peer struct {
	progress
	unanswered int // pings since its last pong
}

func (r *run) startWatch(overdue *cause) {
	if r.watch.overdue == nil {
		r.watch = watch{next: time.Now(), overdue: overdue, peers: make([]peer, r.processes)}
		r.watch.answer(r.process, stopped)
	}
}

func (w *watch) answer(process int, p progress) {
	if w.overdue != nil { // or else it answers a ping of an earlier run
		w.peers[process] = peer{progress: p}
	}
}

func (w *watch) those(are func(peer) bool) (processes []int) {
	for process, p := range w.peers {
		if are(p) {
			processes = append(processes, process)
		}
	}
	return processes
}

// keepWatch takes the watch's next step, if it is time.
func (r *run) keepWatch() {
	w := &r.watch
	switch {
	case w.next.IsZero():
		if r.ctx.Err() != nil { // the verdict nearly always comes before any ping
			w.next = time.Now().Add(pingInterval)
		}
	case time.Now().Before(w.next):
	case r.crew == nil && r.own == nil: // its outcome is about to say what the run is for
	case w.overdue == nil && r.own != nil && r.own.Last: // step: close.no-pings
		w.reschedule()
		w.skipped++
		if w.skipped > mostUnanswered {
			r.quit("was kept from closing by a process that has stopped answering")
		}
	case w.overdue == nil:
		r.startWatch(causeOf(r.ctx.Err()))
		r.sendAll(control{Overdue: w.overdue}) // step: overdue.tell
		// A ping is counted, so when the job closes, it shows that the message before it has arrived.
		w.reschedule()
		r.ping() // step: close.ping
	default:
		w.reschedule()
		r.checkPeers()
	}
}

// reschedule sets the time of the next pings.
func (w *watch) reschedule() {
	w.next = time.Now().Add(max(time.Until(w.next.Add(pingInterval)), pingInterval/2))
}

// checkPeers gives up on silent processes, or ends the run without late ones, or else pings again.
func (r *run) checkPeers() {
	w := &r.watch
	silent := w.those(func(p peer) bool { return p.unanswered >= mostUnanswered })
	absent := w.those(func(p peer) bool { return p.progress == late })
	busy := slices.ContainsFunc(w.peers, func(p peer) bool { return p.progress == working || p.unanswered > mostUnanswered/2 })
	switch {
	case silent != nil:
		r.quit("heard nothing from " + r.roster.nameProcesses(silent)) // step: overdue.quit
	case w.pings < mostUnanswered || absent == nil || busy || !r.reported || r.decided || !r.endWithout(absent): // step: overdue.ready
		r.ping()
	}
}

func (r *run) ping() {
	r.watch.pings++
	for process := range r.processes {
		if process != r.process {
			r.watch.peers[process].unanswered++
			r.node.SendControl(process, wire.Ping, nil)
		}
	}
}

// endWithout ends the run without some late processes, and reports whether that was this agent's to do.
func (r *run) endWithout(absent []int) bool {
	names := r.roster.nameProcesses(absent)
	remark := "; " + names + " had not made the call"
	switch {
	case r.own.Closing && r.ctx.Err() != nil: // closing takes every process
		r.quit("was kept from closing by " + names)
	case r.coordinator != nil:
		r.coordinator.conclude(remark) // step: overdue.conclude
	case absent[0] == coordinatorProcess:
		r.verdict, r.decided = verdict{Cause: r.watch.overdue, Report: remark}, true // step: overdue.alone
	default:
		return false
	}
	return true
}

// quit gives up the carrier, after a moment in which the others may be told.
func (r *run) quit(what string) {
	reason := fmt.Sprintf("process %d %s for %v, and has given up the job; exit, so that the launcher ends it", r.process, what, grace)
	for process := range r.processes {
		if process != r.process {
			r.node.SendControl(process, wire.Quit, []byte(reason))
		}
	}
	for end := time.Now().Add(pingInterval / 3); !r.flushed() && time.Now().Before(end); time.Sleep(time.Millisecond) {
		r.poll()
	}
	r.node.Break(fmt.Errorf("%w: %s", wire.ErrMPI, reason))
}

// errStuck marks a carrier's start or end that has outlasted its context, and goes on.
var errStuck = errors.New("some process has not taken part")

// awaitCarrier returns the result of the carrier's start or end. Those wait for every process
// and cannot be interrupted, so soon after ctx has ended it leaves them to go on alone.
func awaitCarrier(ctx context.Context, result <-chan error, verb string) error {
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-result:
		return err
	case <-time.After(grace + pingInterval):
		return fmt.Errorf("%w; %w to %s: %w; exit, so that the launcher ends the job", ctx.Err(), wire.ErrMPI, verb, errStuck)
	}
}
