package ranks

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/tuning/isa"
)

// MaxRanks is the most ranks that a team may have.
const MaxRanks = 1 << 16

// A Team is a set of ranks that can run many functions, one at a time. Its
// methods are safe for concurrent use, and it must not be copied. An idle team
// has no goroutine and no thread.
type Team struct {
	config   config
	joined   *joining // or nil, if the team lies in one process
	original *Team    // which a copy can tell from itself
	life     team.Runner[func(*Comm) error]
	ranks    []*rank       // those of this process
	messages *abort.Scope  // of the ranks that are copying one
	contexts atomic.Uint64 // drawn so far, for communicators other than the whole team
	untidy   atomic.Bool   // a rank holds memory that only the end of the run can give back
}

// NewTeam makes n ranks. If n is 0 it makes one for each allowed core, up to
// GOMAXPROCS and to a container's CPU quota, rounded up. Any n up to [MaxRanks] works,
// however few the cores.
func NewTeam(n int, opts ...Option) (*Team, error) {
	c, err := configFor(n, opts)
	switch {
	case c.agent != nil:
		return joinTeam(n, c, err)
	case err != nil:
		return nil, ofNewTeam(err)
	}
	return newTeam(n, c)
}

// configFor checks the arguments of NewTeam, and returns what the options say.
func configFor(n int, opts []Option) (c *config, err error) {
	c = new(config)
	err = c.configure(opts)
	switch {
	case n < 0 || n > MaxRanks:
		err = words.Errorf(ErrArgument, "%d ranks are outside [0, %d]", n, MaxRanks)
	case isa.Err != nil:
		err = fmt.Errorf("%w: %w", ErrArgument, isa.Err)
	}
	return c, err
}

func ofNewTeam(err error) error {
	if err != nil {
		return fmt.Errorf("ranks.NewTeam: %w", err)
	}
	return nil
}

func newTeam(n int, c *config) (*Team, error) {
	t, err := buildTeam(n, c, nil)
	return t, ofNewTeam(err)
}

// buildTeam makes a team that has n ranks in this process.
func buildTeam(n int, c *config, joined *joining) (*Team, error) {
	t := &Team{config: *c, joined: joined}
	t.original = t
	if err := t.life.Init(n, t.config.life, (*work)(t)); err != nil {
		return nil, err
	}
	t.messages = t.life.Signal.NewScope()
	t.ranks = make([]*rank, t.life.Size())
	for id := range t.ranks {
		t.ranks[id] = newRank(t)
	}
	all := make([]int, t.Size())
	for number := range all {
		all[number] = number
	}
	world := t.newGroup("", all, line(len(all)), worldContext)
	for _, r := range t.ranks {
		r.world = world.comms[r.number]
	}
	return t, nil
}

// Size returns the number of ranks, in all the team's processes.
func (t *Team) Size() int {
	if j := t.joined; j != nil {
		return j.Starts[len(j.Starts)-1]
	}
	return len(t.ranks)
}

// rankOf returns the rank with this number, or nil if it is in another process.
func (t *Team) rankOf(number int) *rank {
	if id := number - t.joined.first(); 0 <= id && id < len(t.ranks) {
		return t.ranks[id]
	}
	return nil
}

// Run calls f on every rank, and returns when all have stopped: nil, or the
// first cause of failure. The team works again after a failure. Run fails at
// once with [ErrBusy] while another runs, and with [ErrClosed] after Close.
//
// When ctx ends, so does the run: each rank unwinds at its next call. A rank
// that computes or blocks for long between calls should watch [Comm.Context].
//
// Rank 0 is the calling goroutine. So runtime.Goexit there, as from t.Fatal,
// stops the other ranks and then ends the caller too.
func (t *Team) Run(ctx context.Context, f func(*Comm) error) error {
	var refusal, failure error
	if ctx == nil || f == nil {
		refusal = words.Errorf(ErrArgument, "the context or the function is nil")
	}
	switch {
	case t.copied():
		refusal = cmp.Or(refusal, errCopiedTeam)
	case t.joined != nil:
		return t.joined.run(ctx, f, refusal)
	case refusal == nil:
		refusal, failure = t.life.Run(ctx, f)
	}
	if refusal != nil {
		return ofRun(refusal)
	}
	return failure
}

func ofRun(refusal error) error { return fmt.Errorf("ranks.Run: %w", refusal) }

// Close ends the team. While the team is running it does nothing and returns
// [ErrBusy]: cancel the run's context first. Closing a team again does nothing.
func (t *Team) Close() error {
	var err error
	switch {
	case t.copied():
		err = errCopiedTeam
	case t.joined != nil:
		err = t.joined.close()
	default:
		err = t.life.Close()
	}
	if err != nil {
		return fmt.Errorf("ranks.Close: %w", err)
	}
	return nil
}

var errCopiedTeam = words.Errorf(ErrArgument, "the Team is a copy; keep the pointer that NewTeam returned")

func (t *Team) copied() bool { return t.original != t && t.original != nil }
