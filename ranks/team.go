package ranks

import (
	"context"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/topo"
)

// MaxRanks is the most ranks that a team may have.
const MaxRanks = 1 << 16

const _ = uint(MaxRanks-comm.MaxRanks) + uint(comm.MaxRanks-MaxRanks)

// A Team is a set of ranks that can run many functions, one at a time. Its
// methods are safe for concurrent use, and it must not be copied. An idle team
// has no goroutine and no thread.
type Team comm.Team

func (t *Team) core() *comm.Team { return (*comm.Team)(t) }

// coreFunc returns f as a function on the inside of its Comm, which is the same pointer. A wrapper would allocate in each run.
func coreFunc(f func(*Comm) error) func(*comm.Comm) error {
	return elem.Cast[func(*comm.Comm) error](f)
}

// Run runs f on n ranks, or on one for each core if n is 0, and returns when all
// have stopped. It is [NewTeam], [Team.Run] and [Team.Close], and takes the place of
// mpiexec, MPI_Init and MPI_Finalize.
//
// With WithPinning(false) it costs a few microseconds, so library code can simply call
// it: from many goroutines at once, and from inside a rank. It leaves no goroutine behind.
func Run(ctx context.Context, n int, f func(*Comm) error, opts ...Option) error {
	c, refusal := configure(opts)
	return comm.Run(ctx, n, coreFunc(f), c, refusal)
}

// NewTeam makes n ranks. If n is 0 it makes one for each allowed core, up to
// GOMAXPROCS and to a container's CPU quota, rounded up. Any n up to [MaxRanks] works,
// however few the cores.
func NewTeam(n int, opts ...Option) (*Team, error) {
	c, refusal := configure(opts)
	t, err := comm.NewTeam(n, c, refusal)
	return (*Team)(t), err
}

// Size returns the number of ranks, in all the team's processes.
func (t *Team) Size() int { return t.core().Size() }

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
	return t.core().Run(ctx, coreFunc(f))
}

// Close ends the team. While the team is running it does nothing and returns
// [ErrBusy]: cancel the run's context first. Closing a team again does nothing.
func (t *Team) Close() error { return t.core().Close() }

// Placement returns where the ranks are running, or last ran, or would run. It
// changes when the process's CPUs do, and while other programs are using them.
func (t *Team) Placement() Placement { return Placement(t.core().Placement()) }

// A Placement says where a team's ranks run, or those that it has in this process.
type Placement struct {
	Ranks int
	// CPUs has each rank's CPU, or is nil if the ranks are not pinned.
	CPUs []topo.CPU
	// Reason says why they are not. It also says if a process of a cluster is confined to one core.
	Reason string
}

// String returns the placement in one line.
func (p Placement) String() string { return team.Placement(p).String() }
