package ranks

import (
	"cmp"
	"context"
	"runtime/debug"
	"runtime/pprof"
	"strconv"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/team"
)

// A rank is what one member of a team keeps for its calls.
type rank struct {
	_ elem.Pad
	// These do not change.
	team   *Team
	signal *abort.Signal // the team's
	number int           // in the whole team, where ID counts from the first in this process
	world  *Comm
	labels context.Context // for pprof, unless the run has labels of its own

	// The rank writes these. Others read them only once it is frozen or stopped.
	phase   phase
	call    call
	awaited []Request // what the call is waiting for, if it is no collective
	anyOf   bool      // one of those is enough
	// The first unsettled of these are pending, and the rest are spare.
	started      []*startedCall
	unsettled    int
	spareStarted reuse.Stack[startedCall]
	advancing    *Comm               // that of the started call that the rank is working on
	lastWords    *diagnose.LastWords // once it has unwound
	observer     observer
	engine       engine.Rank
	temp         engine.Scratch
	worker       remote.Worker // its Node is nil in a team of one process

	// Each of these says who may use what of it.
	team.Rank
	gate    gate
	copying abort.Guard // held while it is in a peer's message
	box     mail.Box
}

type phase uint8

const (
	computing phase = iota
	inCall
	leaving // a proxy's failed call has ended, and the proxy still holds the gate
	inWord  // a call of which only the Comm is recorded
)

func newRank(t *Team) *rank {
	r := &rank{team: t, signal: &t.life.Signal}
	r.engine.Waiter, r.engine.Epoch = &r.Waiter, 1
	t.life.Enrol(&r.Rank)
	r.number = t.joined.first() + r.ID
	if t.joined != nil {
		r.worker.Node, r.Waiter.Moving = t.joined.node, &t.joined.node.Moving
	}
	r.labels = r.label(context.Background())
	r.Waiter.Host, r.Waiter.Timed = (*host)(r), t.config.profile != nil
	t.messages.Attach(&r.copying)
	r.resetMail()
	return r
}

func (r *rank) resetMail() {
	eager, staged := r.team.config.eager, 0
	if r.team.config.synchronous {
		eager = -1
	} else if move.LongestSetOut > 0 { // both ends of a Sendrecv copy at once, so there lending would save no time
		staged = schedule.LongestSwapped(r.team.config.sizes.Small)
	}
	r.box.Reset(mail.Config{
		Rank: r.number, Waiter: &r.Waiter, Guard: &r.copying, Fail: r.refuseMessage,
		Eager: eager, Staged: staged,
	})
}

// host is a rank as its waiter sees it.
type host rank

func (h *host) Progress() { (*rank)(h).progress() }
func (h *host) Check()    { h.signal.Check() } // steps: guard

func (h *host) Sleeping() {
	h.team.life.Suspect()
	if h.worker.Node != nil {
		h.worker.Node.Ring() // the agent polls in its place
	}
}

func (r *rank) label(ctx context.Context) context.Context {
	return pprof.WithLabels(ctx, pprof.Labels("rank", strconv.Itoa(r.number)))
}

// work is a Team as package team sees it.
type work Team

// Play calls the run's function on one rank.
func (w *work) Play(ctx context.Context, id int, f func(*Comm) error) {
	r := w.ranks[id]
	labels, after := r.labels, context.Background() // in which labels are quicker to look for
	pprof.ForLabels(ctx, func(_, _ string) bool {
		labels, after = r.label(ctx), ctx
		return false
	})
	pprof.SetGoroutineLabels(labels)
	if id == 0 { // the others' goroutines are the team's own
		defer pprof.SetGoroutineLabels(after)
	}
	r.observer.begin(ctx, w.config.profile != nil)
	if r.Tick() {
		r.beat()
	}

	// A closed or truncated mapping then fails the run, and not the process.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	returned := false
	defer func() {
		if !returned {
			r.blame(recover(), nil)
			r.shutGate()
		}
		r.stop()
	}()
	r.gate.open()
	err := f(r.world)
	returned = true
	r.failWith(err)
	r.shutGate()
	if !r.signal.Raised() {
		r.failWith(r.unfinished())
	}
}

// failWith fails the run with an error of the rank's, unless that is nil.
func (r *rank) failWith(err error) {
	if err != nil {
		r.team.life.Fail(&team.Failure{Cause: &RankError{Rank: r.number, Err: err}})
	}
}

// unfinished returns an error if the rank has left a request pending.
func (r *rank) unfinished() error {
	var request, origin string
	if message := r.box.Pending(); message != nil {
		request = describeMessageCall(kind(message.Call).String(), message, peerName)
		origin = r.observer.startedAt(message.Site)
	} else if r.unsettled > 0 {
		request = r.started[0].describe(peerName)
		origin = r.observer.startedAt(r.started[0].site)
	} else {
		return nil
	}
	return words.Errorf(ErrUnfinished, "it returned without waiting for %s%s", request, cmp.Or(origin, "; WithProfile would give its line"))
}

func (r *rank) beat() {
	r.Beat()
	r.box.Trim()
	r.trimStarted()
	r.engine.Trim()
	r.observer.checkTracer()
}

// stop ends the rank's part in a run. Peers may still be at the buffers of its
// pending requests, but they too stop before the run returns.
func (r *rank) stop() {
	r.observer.end()
	r.engine.Pending.Acquire()
	r.call.op = nil // a user's operator may hold any of the user's memory
	r.temp.Trim()
	r.engine.TrimScratch()
	if r.engine.Swollen() || r.box.Swollen() || len(r.started) > idleStartedCalls {
		r.team.untidy.Store(true)
	}
	if r.team.joined == nil { // or else the agents add it up
		r.Balance = r.box.Balance
	}
}

// Finish gathers the profile, and makes the team usable again after a failure.
func (w *work) Finish(failed bool) {
	if w.joined != nil { // it does both once the other processes have stopped
		return
	}
	if w.config.profile != nil {
		w.config.profile.gather(w.ranks)
	}
	if failed || w.untidy.Load() {
		(*Team)(w).tidy(failed)
	}
}

// tidy drops what a run has left in the ranks.
func (t *Team) tidy(failed bool) {
	t.untidy.Store(false)
	for _, r := range t.ranks {
		r.forgetStarted()
		r.awaited = nil
		r.engine.TrimRings()
		r.resetMail()
		if failed {
			r.engine.Epoch++ // step: rendezvous.epoch
			r.lastWords = nil
		}
	}
}
