package comm

import (
	"cmp"
	"context"
	"runtime/debug"
	"runtime/pprof"
	"strconv"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/ghost"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/team"
)

// A Rank is what one member of a team keeps for its calls.
type Rank struct {
	_ elem.Pad
	// The fields of this block do not change.
	team   *Team
	signal *abort.Signal // the team's
	number int           // in the whole team, where ID counts from the first in this process
	world  *Comm
	labels context.Context // for pprof, unless the run has labels of its own
	// Leave is deferred by every call. It catches whatever takes the rank out of one that has not finished, be it a
	// panic or a Goexit. The run then fails, and the peers are out of the rank's buffers, before the user's deferred
	// calls run. It is a field, since deferring a method takes a call more.
	Leave func()

	// The rank writes the fields of this block. Others read them only once it is frozen or stopped.
	phase    phase
	Call     Call
	awaited  []Request // what the call is waiting for, if it is no collective
	anyOf    bool      // one of the awaited requests is enough
	waitAnys uint8     // calls so far, wrapping round
	// The first unsettled of started are pending, and the rest are spare.
	started      []*startedCall
	unsettled    int
	spareStarted reuse.Stack[startedCall]
	advancing    *Comm               // the Comm of the started call that the rank is working on
	finalState   *diagnose.RankState // once it has unwound
	noReturn     *diagnose.RankState // how its function ended, if not by returning
	observer     observer
	engine       engine.Rank
	temp         engine.Scratch

	// Each type of this block says who may use which of its fields.
	team.Rank
	gate    gate
	copying abort.Guard // held while the rank is in a peer's message
	box     mail.Box
}

type phase uint8

const (
	computing phase = iota
	leaving         // a proxy's failed call has ended, and the proxy still holds the gate
	inCall
	inCodedCall // of which only the Comm and the signature are recorded
	inFastWait  // of which nothing is recorded
)

func newRank(t *Team) *Rank {
	r := &Rank{team: t, signal: &t.life.Signal}
	r.engine.Waiter, r.engine.Epoch = &r.Waiter, 1
	t.life.AddRank(&r.Rank, t.config.Row.Spin)
	r.number = t.place.First + r.ID
	r.labels = r.label(context.Background())
	r.Waiter.Host, r.Waiter.Timed, r.Waiter.Moving = (*host)(r), t.config.Profile != nil, t.place.Moving
	r.Leave = func() {
		if r.phase >= inCall {
			r.unwind(recover())
		} else if r.gate.held {
			r.gate.release()
		}
	}
	t.messages.Attach(&r.copying)
	r.resetMail()
	return r
}

// Number returns the rank's number in the whole team.
func (r *Rank) Number() int { return r.number }

func (r *Rank) resetMail() {
	c := &r.team.config
	r.box.Reset(mail.Config{Rank: r.number, Waiter: &r.Waiter, Guard: &r.copying, Row: c.Row, Eager: c.Eager, Ranks: r.team.life.Size(), Fail: r.refuseMessage})
}

// progress does what a rank can for its pending requests, whenever it waits or polls.
func (r *Rank) progress() {
	if others := r.team.place.Processes; others != nil {
		others.Progress(r.ID, r.Call.comm.spans)
	}
	r.box.Progress()
}

// host is a rank as its waiter sees it.
type host Rank

func (h *host) Progress() { (*Rank)(h).progress() }
func (h *host) Check()    { h.signal.Check() } // steps: guard

func (h *host) Sleeping() {
	h.team.life.ScheduleSearch()
	if others := h.team.place.Processes; others != nil {
		others.Sleeping()
	}
}

func (r *Rank) label(ctx context.Context) context.Context {
	return pprof.WithLabels(ctx, pprof.Labels("rank", strconv.Itoa(r.number)))
}

// work is a Team as package team sees it.
type work Team

// RunRank calls the run's function on one rank.
func (w *work) RunRank(ctx context.Context, id int, f func(*Comm) error) {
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
	r.observer.begin(ctx, w.config.Profile != nil)
	if r.Tick() {
		r.housekeep()
	}

	// A closed or truncated mapping then fails the run, and not the process.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	returned := false
	defer func() {
		if !returned {
			p := recover()
			r.noReturn = stateAfter(p)
			r.blame(p, nil)
			r.shutGate()
		}
		r.stop()
	}()
	r.gate.state.Store(vacant)
	err := f(r.world)
	returned = true
	r.failWith(err)
	r.shutGate()
	if !r.signal.Raised() {
		r.failWith(r.unfinished())
	}
}

// failWith fails the run with an error of the rank's, unless that is nil.
func (r *Rank) failWith(err error) {
	if err != nil {
		r.team.life.Fail(&team.Failure{Cause: r.team.config.RankError(r.number, err, nil)})
	}
}

// unfinished returns an error if the rank has left a request pending.
func (r *Rank) unfinished() error {
	var request, origin string
	if message := r.box.Pending(); message != nil && !ghost.Carries(message.Group) {
		request = describeMessageCall(kind.Kind(message.Call).String(), message, peerName)
		origin = r.observer.startedAt(message.Site)
	} else if r.unsettled > 0 {
		request = r.started[0].describe(peerName)
		origin = r.observer.startedAt(r.started[0].site)
	} else {
		return nil
	}
	return words.Errorf(ErrUnfinished, "it returned without waiting for %s%s", request, cmp.Or(origin, "; WithProfile would give its line"))
}

func (r *Rank) housekeep() {
	r.Housekeep()
	r.box.Trim()
	r.trimStarted()
	r.engine.Trim()
	r.observer.checkTracer()
}

// stop ends the rank's part in a run. Peers may still be at the buffers of its
// pending requests, but they too stop before the run returns.
func (r *Rank) stop() {
	r.observer.end()
	r.engine.Pending.Acquire()
	r.Call.Op = nil // a user's operator may hold any of the user's memory
	r.temp.Trim()
	r.engine.TrimScratch()
	if r.engine.Swollen() || r.box.Swollen() || len(r.started) > idleStartedCalls {
		r.team.untidy.Store(true)
	}
	if r.team.place.Processes == nil { // or else the agents add it up
		r.Balance = r.box.Balance
	}
}

// Finish ends a run in one process. Among several, that waits until the others have stopped.
func (w *work) Finish(failed bool) {
	if t := (*Team)(w); t.place.Processes == nil {
		t.EndRun(failed, t.Timings())
	}
}
