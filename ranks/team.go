package ranks

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/isa"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/internal/words"
)

// MaxRanks is the most ranks that a team may have.
const MaxRanks = 1 << 16

// A Team is a set of ranks that can run many functions, one at a time. Its
// methods are safe for concurrent use, and it must not be copied. An idle team
// has no goroutine and no thread.
type Team struct {
	config
	original *Team // which a copy can tell from itself
	life     team.Runner[func(*Comm) error]
	ranks    []*rank
	messages *abort.Scope  // of the ranks that are copying one
	contexts atomic.Uint64 // communicators made so far
	untidy   atomic.Bool   // a rank holds memory that only the end of the run can give back
}

// NewTeam makes n ranks. If n is 0 it makes one for each allowed core, up to
// GOMAXPROCS. Any n up to [MaxRanks] works, however few the cores.
func NewTeam(n int, opts ...Option) (*Team, error) {
	c, err := configFor(n, opts)
	if err != nil {
		return nil, err
	}
	return newTeam(n, c)
}

// configFor checks the arguments of NewTeam, and returns what the options say.
func configFor(n int, opts []Option) (c *config, err error) {
	c = new(config)
	switch {
	case n < 0 || n > MaxRanks:
		err = words.Errorf(ErrArgument, "%d ranks are outside [0, %d]", n, MaxRanks)
	case isa.Err != nil:
		err = fmt.Errorf("%w: %w", ErrArgument, isa.Err)
	default:
		err = c.configure(opts)
	}
	return c, ofNewTeam(err)
}

func ofNewTeam(err error) error {
	if err != nil {
		return fmt.Errorf("ranks.NewTeam: %w", err)
	}
	return nil
}

func newTeam(n int, c *config) (*Team, error) {
	t := &Team{config: *c}
	t.original = t
	if err := t.life.Init(n, t.config.life, (*work)(t)); err != nil {
		return nil, ofNewTeam(err)
	}
	t.messages = t.life.Signal.NewScope()
	t.ranks = make([]*rank, t.life.Size())
	for id := range t.ranks {
		t.ranks[id] = newRank(t)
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
func (t *Team) Run(ctx context.Context, f func(*Comm) error) error {
	var refusal, failure error
	switch {
	case ctx == nil || f == nil:
		refusal = words.Errorf(ErrArgument, "the context or the function is nil")
	case t.copied():
		refusal = errCopiedTeam
	default:
		refusal, failure = t.life.Run(ctx, f)
	}
	if refusal != nil {
		return fmt.Errorf("ranks.Run: %w", refusal)
	}
	return failure
}

// Close ends the team. While the team is running it does nothing and returns
// [ErrBusy]: cancel the run's context first. Closing a team again does nothing.
func (t *Team) Close() error {
	err := errCopiedTeam
	if !t.copied() {
		err = t.life.Close()
	}
	if err != nil {
		return fmt.Errorf("ranks.Close: %w", err)
	}
	return nil
}

var errCopiedTeam = words.Errorf(ErrArgument, "the Team is a copy; keep the pointer that NewTeam returned")

func (t *Team) copied() bool { return t.original != t && t.original != nil }
