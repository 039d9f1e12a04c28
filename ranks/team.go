package ranks

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/isa"
	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/topo"
)

// MaxRanks is the most ranks that a team may have.
const MaxRanks = 1 << 16

// A Team is a set of ranks that can run many functions, one at a time. Its
// methods are safe for concurrent use. An idle team uses no CPU, but keeps its
// goroutines until it is closed.
type Team struct {
	config
	ranks     []*rank
	placement Placement
	cpus      []int // of the placement
	allowed   int   // how many CPUs the process may use
	workers   sync.WaitGroup
	contexts  atomic.Uint64 // communicators made so far
	signal    abort.Signal
	detector  detector

	// The caller of Run writes these, and generation publishes them to the ranks.
	generation atomic.Uint64 // of runs, and of the closing
	f          func(*Comm) error
	ctx        context.Context
	claim      pin.Claim
	// floor is above the number of every rendezvous in a failed run. A
	// communicator resumes from there, so that no stale slot can match.
	floor uint64
	_     elem.Pad

	mu              sync.Mutex // guards the rest
	running, closed bool
	failure         *failure
	runCtx          context.Context // made when a rank first asks for it
	cancel          context.CancelCauseFunc
	unpinned        string // why the last run did not get the placement
	brief           bool   // the last run was too short to repay pinning its caller
}

// Run runs f on n ranks, or on one for each core if n is 0, and returns when all
// have stopped. It is [NewTeam], [Team.Run] and [Team.Close], and takes the place of
// mpiexec, MPI_Init and MPI_Finalize.
func Run(ctx context.Context, n int, f func(*Comm) error, opts ...Option) error {
	t, err := NewTeam(n, opts...)
	if err != nil {
		return err
	}
	defer t.Close()
	return t.Run(ctx, f)
}

// NewTeam starts n ranks. If n is 0 it starts one for each allowed core, up to
// GOMAXPROCS. Any n up to [MaxRanks] works, however few the cores.
func NewTeam(n int, opts ...Option) (*Team, error) {
	t, err := newTeam(n, opts)
	if err != nil {
		return nil, fmt.Errorf("ranks.NewTeam: %w", err)
	}
	t.workers.Add(t.Size() - 1)
	for _, r := range t.ranks[1:] {
		go r.serve()
	}
	return t, nil
}

func newTeam(n int, opts []Option) (*Team, error) {
	if n < 0 || n > MaxRanks {
		return nil, errorf(ErrArgument, "%d ranks are outside [0, %d]", n, MaxRanks)
	}
	if isa.Err != nil {
		return nil, fmt.Errorf("%w: %w", ErrArgument, isa.Err)
	}
	t := &Team{config: defaults()}
	for i, opt := range opts {
		if opt == nil {
			return nil, errorf(ErrArgument, "option %d is nil", i)
		}
		opt(&t.config)
	}
	machine := topo.Host()
	var err error
	if t.placement, err = place(n, machine, t.config); err != nil {
		return nil, err
	}
	t.allowed = len(machine.CPUs())
	for _, cpu := range t.placement.CPUs {
		t.cpus = append(t.cpus, cpu.ID)
	}
	t.ranks = make([]*rank, t.placement.Ranks)
	for id := range t.ranks {
		t.ranks[id] = newRank(t, id)
	}
	for id, c := range t.newGroup("", t.ranks, line(t.Size())).comms {
		t.ranks[id].world = c
	}
	return t, nil
}

// Size returns the number of ranks.
func (t *Team) Size() int { return len(t.ranks) }

// Run calls f on every rank, and returns when all have stopped: nil, or the
// first cause of failure. The team works again after a failure. Run fails at
// once with [ErrBusy] while another runs, and with [ErrClosed] after Close.
//
// When ctx ends, so does the run: each rank unwinds at its next call. A rank
// that computes or blocks for long between calls should watch [Comm.Context].
//
// Rank 0 is the calling goroutine. So runtime.Goexit there, as from t.Fatal,
// stops the other ranks and then ends the caller too.
func (t *Team) Run(ctx context.Context, f func(*Comm) error) (err error) {
	if ctx == nil || f == nil {
		return fmt.Errorf("ranks.Run: %w", errorf(ErrArgument, "the context or the function is nil"))
	}
	generation, pinNow, err := t.begin(ctx, f)
	if err != nil {
		return fmt.Errorf("ranks.Run: %w", err)
	}
	start, caller := wait.Now(), t.ranks[0]
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, func() { t.expire(generation) })()
	}
	defer func() {
		caller.lock(false)
		err = t.end(wait.Now() - start)
	}()
	caller.lead(pinNow, start)
	return nil
}

// repaysPinning is a run long enough that pinning and unpinning its caller, at
// about 5 µs, cost a few percent of it.
const repaysPinning = 200 * time.Microsecond

func (t *Team) begin(ctx context.Context, f func(*Comm) error) (generation uint64, pinNow bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.closed || t.ranks == nil:
		return 0, false, ErrClosed
	case t.running:
		return 0, false, ErrBusy
	case ctx.Err() != nil:
		return 0, false, contextError(ctx)
	}
	t.running, t.ctx, t.f, t.unpinned = true, ctx, f, ""
	t.claim = pin.Acquire(t.Size(), min(runtime.GOMAXPROCS(0), t.allowed), t.cpus)
	if !t.claim.Holds() {
		t.unpinned = "another running team holds its CPUs, or GOMAXPROCS has fallen"
	}
	return t.generation.Add(1), !t.brief, nil
}

// end closes a run whose ranks have all stopped.
func (t *Team) end(took time.Duration) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.claim.Release()
	if t.ctx.Err() != nil { // ranks may have seen this and returned early
		t.failLocked(t.expiry())
	}
	if t.ranks[0].joined.unreceived != 0 && t.failure == nil {
		t.failLocked(t.unreceived())
	}
	if t.profile != nil {
		t.profile.gather(t.ranks)
	}
	var err error
	if t.failure != nil {
		err = t.failure.error()
		t.forgetFailure()
	}
	if t.cancel != nil {
		t.cancel(nil)
	}
	t.running, t.brief = false, took < repaysPinning
	t.runCtx, t.cancel, t.ctx, t.f = nil, nil, nil, nil
	return err
}

// forgetFailure makes the team usable again.
func (t *Team) forgetFailure() {
	for _, r := range t.ranks {
		t.floor = max(t.floor, r.highest+2)
		r.lastWords = nil
		r.resetMail()
	}
	t.failure = nil
	t.signal.Reset()
}

// Close stops the team's goroutines and frees their CPUs. While the team is
// running it does nothing and returns [ErrBusy]: cancel the run's context first.
// Closing a team again does nothing.
func (t *Team) Close() error {
	t.mu.Lock()
	if t.running {
		t.mu.Unlock()
		return fmt.Errorf("ranks.Close: %w", ErrBusy)
	}
	if !t.closed && t.ranks != nil {
		t.closed = true
		t.detector.stop()
		t.generation.Add(1) // with no function to run
		t.ranks[0].wakeChildren()
	}
	t.mu.Unlock()
	t.workers.Wait()
	return nil
}
