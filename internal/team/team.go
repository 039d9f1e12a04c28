// Package team is the life of ranks: it starts them, places them on CPUs, has
// them yield to other work, and stops them when a run fails. It does not know what
// they do.
//
// Rank 0 is the goroutine that calls Run. A run spreads from it down a binary
// tree and its end is gathered up the same tree, so that nobody starts or counts
// everybody. After a run the other ranks' goroutines linger for a moment, in case
// another follows, and then end. So an idle team is only memory.
package team

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/internal/wait"
)

// The reasons for which a team refuses a run.
var (
	ErrBusy   = errors.New("team is running")
	ErrClosed = errors.New("team is not open")
)

// Config describes a team.
type Config struct {
	CPUs    []int // each rank's, or nil to leave them to the team
	Pinning Pinning
	// Spin is the longest that a wait spins.
	Spin time.Duration
	// Patience is the time from a rank's sleep to the search for a deadlock.
	Patience time.Duration
	Company  *wait.Company
	// Transient says that each run is like the only one: when it returns, its goroutines have
	// ended and its context has been let go.
	Transient bool
	// Share, if not nil, has the only CPUs that the team counts on, of those allowed.
	Share []int
	// Failing, if not nil, is told of a run's failure before any rank is. It must not call the team.
	Failing func(*Failure)
}

// Defaults returns the configuration of a team with no options.
func Defaults() Config {
	return Config{
		// Waking a pinned rank takes up to 100 µs. A rank that gave up sooner would
		// be asleep by the time that the peer it woke had answered, and so on for ever.
		Spin: 500 * time.Microsecond,
		// Long enough that searching costs a busy team under 0.1%.
		Patience: 50 * time.Millisecond,
		Company:  &wait.ProcessCompany,
	}
}

// Work is what a team's ranks do, given a job for each run. J is a type of function.
type Work[J any] interface {
	// RunRank does one rank's part, on its goroutine. It may call runtime.Goexit,
	// but must not panic.
	RunRank(ctx context.Context, rank int, job J)
	Supervisor
}

// A Supervisor diagnoses a run, and cleans up after it. Its methods are called one at a time, and must not call Fail.
type Supervisor interface {
	// Search returns a deadlock among the sleeping and stopped ranks, or nil.
	Search() *Failure
	// Report says what each rank was doing when the run's context ended.
	Report() string
	// Unbalanced explains a run whose ranks' balances do not add up to zero.
	Unbalanced() *Failure
	// Finish is called last in each run, when every rank has stopped.
	Finish(failed bool)
}

// A Team is a set of ranks, which runs one job at a time.
type Team struct {
	_ elem.Pad
	// The caller of Run writes runMode and detector, if they have changed, before it starts any rank.
	runMode
	detector *detector

	Config
	Signal     abort.Signal
	ranks      []*Rank
	supervisor Supervisor
	slots      untypedSlots
	turn       int // which of the equally good places on the machine it takes

	// The next three fields are written under mu, and seldom. Ranks read them without it.
	heldCPUs  atomic.Pointer[[]int] // each rank's CPU if the team has reserved them, or else nil
	fills     atomic.Bool           // see pin.Reservation.Fills
	dismissed atomic.Bool           // lingering goroutines must end
	_         elem.Pad

	reviewed   atomic.Int64 // the clock's reading when a rank last reviewed the machine
	goroutines atomic.Int64 // that the team has started, and that have not ended
	// Any rank sets these, and the end of the run clears them.
	lasted   atomic.Bool // its part of a cold run was long enough to repay pinning
	collided atomic.Bool // another thread took its CPU, and that may have been the unpinned caller's

	mu              sync.Mutex // guards the rest
	running, closed bool
	generation      uint64 // counts runs
	ctx             context.Context
	watch           watch
	brief           bool // the last run was too short to repay pinning its caller
	briefJobs       briefJobs
	placement       placementState
	reservation     pin.Reservation
	failure         *Failure
	runContext      atomic.Pointer[runContext] // made when a rank first calls Context, and then read without mu
	_               elem.Pad
}

// A runMode is how the ranks' goroutines behave in one run.
type runMode struct {
	bubbled bool // the run is in a testing/synctest bubble
	locks   bool // the ranks are locked to their threads
	lingers bool // the ranks' goroutines wait for the next run
	cold    bool // none was waiting for this one
	hasty   bool // see haste.go

	beyondQuota bool // the ranks outnumber the CPUs of the quota
}

// A Runner is a Team with its work.
type Runner[J any] struct {
	typedSlots runSlots[J] // apart from the fields that each run writes
	Team
}

// Init makes r a team of n ranks, or of one for each core if n is 0. The caller
// must then call AddRank for each.
func (r *Runner[J]) Init(n int, c Config, work Work[J]) error {
	r.Config, r.supervisor, r.detector = c, work, new(detector)
	r.typedSlots.work, r.slots = work, &r.typedSlots
	return r.initPlacement(n)
}

// Size returns the number of ranks.
func (t *Team) Size() int { return cap(t.ranks) }

// Ranks returns the team's ranks. The caller must not change the slice.
func (t *Team) Ranks() []*Rank { return t.ranks }

// Run runs job on every rank. It returns the reason why the run was refused, or
// else why it failed.
func (r *Runner[J]) Run(ctx context.Context, job J) (refusal, failure error) {
	start, pinAt, refusal := r.begin(ctx, func() uintptr { return reflect.ValueOf(job).Pointer() })
	if refusal != nil {
		return refusal, nil
	}
	r.typedSlots.byRank[0].runArgs = runArgs[J]{ctx, job}
	caller := r.ranks[0]
	// A run that closely follows the start of another is taken to be as brief, and is not timed.
	timed := start-caller.slot.start >= repaysPinning || start < caller.slot.start
	caller.slot.start = start
	defer func() { // the caller's goroutine is left as it was found, even by Goexit
		caller.thread.Lock(false)
		var took time.Duration
		if timed {
			took = wait.Now() - start
		}
		failure = r.end(took)
	}()
	caller.run(r.generation, pinAt)
	return nil, nil
}

// begin opens a run. It returns the time now, and the time until which Run's caller stays unpinned.
// codeOfJob returns the address of the job's function.
func (t *Team) begin(ctx context.Context, codeOfJob func() uintptr) (now, pinAt time.Duration, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.closed || t.ranks == nil:
		return 0, 0, ErrClosed
	case t.running:
		return 0, 0, ErrBusy
	case ctx.Err() != nil:
		return 0, 0, contextError(ctx)
	}
	now, bubbled := wait.Now(), false
	// A bubble's clock is decades from the real one, so it does not pass for the last run's.
	if since := now - t.placement.checked; since < 0 || since > t.maskCachedFor() || t.bubbled {
		now, bubbled = wait.Clock()
		if bubbled {
			t.isolate()
		}
		t.placement.checked = now
		t.updatePlacement()
	}
	t.generation++
	t.running, t.ctx = true, ctx
	t.watchContext()
	t.reserveCPUs(true)
	mode := runMode{
		bubbled:     bubbled,
		locks:       t.reservation.Fits && t.placement.CPUs != nil,
		lingers:     t.reservation.Fits && !bubbled && !t.Transient,
		cold:        t.Size() > 1 && t.goroutines.Load() == 0 && !bubbled,
		beyondQuota: float64(t.Size()) > t.placement.quota,
	}
	if mode.cold {
		mode.hasty = t.briefJobs.expect(codeOfJob()) && !t.mustPin() && t.placement.oneNode || t.neverPinned()
	}
	if mode != t.runMode { // storing only a change leaves this line in the ranks' caches
		t.runMode = mode
	}
	if mode.hasty || t.brief && !mode.cold && !t.Transient && !bubbled {
		pinAt = now + repaysPinning
	}
	return now, pinAt, nil
}

// end closes a run whose ranks have all stopped.
func (t *Team) end(took time.Duration) (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reservation.Release()
	t.failIfExpired() // ranks may have seen the context end, and returned early
	if t.ranks[0].slot.balance != 0 && t.failure == nil {
		t.failLocked(t.supervisor.Unbalanced())
	}
	if t.failure != nil {
		err = t.failure.error()
	}
	t.supervisor.Finish(err != nil)
	if err != nil {
		t.failure = nil
		t.Signal.Reset()
	}
	if c := t.runContext.Load(); c != nil {
		c.end(nil)
		t.runContext.Store(nil)
	}
	if t.bubbled {
		t.isolate()
	}
	t.running, t.ctx = false, nil
	t.learnLength(took)
	if t.Transient {
		t.awaitGoroutines()
	}
	if t.brief && t.watch.done != nil && !t.Transient {
		t.ScheduleSearch() // that search ends the watch, unless another run has begun
	} else {
		t.watch.end()
	}
	return err
}

// isolate leaves the team with no goroutine and no timer. The runtime ends the
// process if a goroutine or timer from outside a bubble touches one inside it.
func (t *Team) isolate() {
	t.watch.end()
	t.detector.stop()
	t.detector = new(detector)
	t.dismissed.Store(true)
	t.awaitGoroutines() // step: linger.close
	t.dismissed.Store(false)
}

func (t *Team) awaitGoroutines() {
	for t.goroutines.Load() > 0 { // step: linger.await; they are on their way out, and wait for nobody
		runtime.Gosched()
	}
}

// Close ends the team's goroutines, and refuses later runs.
func (t *Team) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running {
		return ErrBusy
	}
	if !t.closed && t.ranks != nil {
		t.closed = true
		t.isolate()
	}
	return nil
}

// Idle reports whether the team has no goroutine and no timer.
func (t *Team) Idle() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.goroutines.Load() == 0 && !t.detector.armed.Load() && t.watch.done == nil
}
