package ranks

import (
	"context"
	"runtime/debug"
	"runtime/pprof"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/goid"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/internal/wait"
)

// A rank is one goroutine of a team. Others use only its atomics and the
// methods that its waiters and box offer them, unless it is frozen or stopped.
type rank struct {
	_     elem.Pad
	team  *Team
	id    int
	world *Comm

	phase      phase
	call       call
	highest    uint64 // the greatest number of any rendezvous that it has been in
	work, temp scratch
	requests   []*mail.Request // the array behind call.awaited
	lastWords  *lastWords      // once it has unwound
	observer   observer
	pulse      pulse

	generation uint64 // of the run that it is in, or has left
	goroutine  atomic.Uint64
	thread     pin.Thread
	ctx        context.Context
	labels     context.Context

	guard        abort.Guard
	waiter, idle wait.Waiter // for calls, and for the start and end of runs
	box          mail.Box

	// Runs start and end along a binary tree, so that nobody wakes or counts everybody.
	stopped atomic.Uint64 // the generation whose function it has left
	joined  struct {
		generation atomic.Uint64 // the one in which its whole subtree has stopped
		unreceived int           // messages sent by the subtree, less those received
	}
	_ elem.Pad
}

type phase uint8

const (
	betweenRuns phase = iota
	computing
	inCall
)

func newRank(t *Team, id int) *rank {
	r := &rank{team: t, id: id}
	r.labels = r.label(context.Background())
	r.waiter.Init()
	r.idle.Init()
	r.waiter.Host, r.waiter.Timed = (*host)(r), t.profile != nil
	t.signal.Attach(&r.guard)
	r.resetMail()
	return r
}

func (r *rank) resetMail() {
	eager := r.team.small
	if r.team.synchronous {
		eager = -1
	}
	r.box.Reset(mail.Config{Rank: r.id, Waiter: &r.waiter, Guard: &r.guard, Eager: eager})
}

// host is a rank as its waiter sees it.
type host rank

func (h *host) Progress() { h.box.Progress() }
func (h *host) Check()    { h.guard.Check() }
func (h *host) Sleeping() { h.team.suspect() }

func (r *rank) children() []*rank {
	all := r.team.ranks
	return all[min(2*r.id+1, len(all)):min(2*r.id+3, len(all))]
}

func (r *rank) wakeChildren() {
	for _, child := range r.children() {
		child.idle.Wake()
	}
}

// serve is the life of every rank but 0.
func (r *rank) serve() {
	t, closing := r.team, false
	defer func() {
		if r.lock(false); !closing {
			t.workers.Add(1)
			go r.serve() // Goexit has taken this goroutine
		}
		t.workers.Done()
	}()
	for {
		r.idle.Until(func() bool { return t.generation.Load() != r.generation })
		if r.wakeChildren(); t.f == nil {
			closing = true
			return
		}
		if r.lock(t.claim.Holds()); t.claim.Holds() {
			r.pinSelf()
		}
		r.run()
	}
}

// lead is one run of rank 0, which leaves the caller's goroutine as it found it.
func (r *rank) lead(pinNow bool, start time.Duration) {
	t := r.team
	r.wakeChildren()
	r.lock(t.claim.Holds())
	if r.pulse.pinAt = 0; t.claim.Holds() && pinNow {
		r.pinSelf()
	} else if t.claim.Holds() {
		r.pulse.pinAt = start + repaysPinning
	}
	defer pprof.SetGoroutineLabels(t.ctx)
	r.run()
}

func (r *rank) label(ctx context.Context) context.Context {
	return pprof.WithLabels(ctx, pprof.Labels("rank", strconv.Itoa(r.id)))
}

// Waking a pinned rank takes up to 100 µs. A rank that gave up sooner would be
// asleep by the time that the peer it woke had answered, and so on for ever.
// Between runs the cores are the application's again, so the wait is shorter.
const (
	spinInRun       = 500 * time.Microsecond
	spinBetweenRuns = 150 * time.Microsecond
)

// run calls the team's function, and then waits for the rank's subtree.
func (r *rank) run() {
	t := r.team
	r.generation++
	r.goroutine.Store(goid.Current())
	r.waiter.Spin, r.idle.Spin, r.phase = 0, 0, computing
	if t.claim.Fits {
		r.waiter.Spin, r.idle.Spin = spinInRun, spinBetweenRuns
	}
	labels := r.labels
	pprof.ForLabels(t.ctx, func(_, _ string) bool {
		labels = r.label(t.ctx)
		return false
	})
	pprof.SetGoroutineLabels(labels)
	r.observer.begin(t.profile != nil)
	r.tick()

	// A closed or truncated mapping then fails the run, and not the process.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	returned := false
	defer func() {
		if !returned {
			r.blame(recover())
		}
		r.stop()
	}()
	err := t.f(r.world)
	returned = true
	if pending := r.box.Pending(); err == nil && pending != nil && !t.signal.Raised() {
		err = errorf(ErrUnfinished, "it returned without waiting for %s", describeRequest(pending))
	}
	if err != nil {
		t.fail(&failure{cause: &RankError{Rank: r.id, Err: err}})
	}
}

func (r *rank) stop() {
	t := r.team
	if t.signal.Raised() {
		r.guard.Drain() // peers may be at the buffers of its requests
	}
	r.observer.end()
	r.work.trim()
	r.temp.trim()
	r.phase, r.ctx = betweenRuns, nil
	r.stopped.Store(r.generation)
	t.suspect()

	unreceived := r.box.Balance
	for _, child := range r.children() {
		r.idle.Until(func() bool { return child.joined.generation.Load() == r.generation })
		unreceived += child.joined.unreceived
	}
	r.joined.unreceived = unreceived
	r.joined.generation.Store(r.generation)
	if r.id > 0 {
		t.ranks[(r.id-1)/2].idle.Wake()
	}
}
