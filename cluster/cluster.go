// Package cluster runs one program on several machines, over the MPI that they have.
//
// Change [ranks.Run] to [Run], and start the program with mpirun or srun:
//
//	mpirun -n 4 --map-by node --bind-to none ./solver
//
// Its processes then make one team, whose results have the same bits as in one process. With
// no launcher the program runs alone, as before, and nothing is loaded.
//
// The library is found at run time, so there is no cgo and no mpi.h. It may be Open MPI,
// one of the MPICH family, or one with MPI 5's standard ABI, on Linux or macOS, on amd64 or arm64.
// The environment variable LOCKSTEP_MPI gives its path. Otherwise it is looked for beside
// the launcher, and then where the system looks.
//
// On a communicator that spans processes, elements may hold no pointers, and [ranks.Shared]
// and [ranks.Borrow] are refused. They all work on the one that [ranks.Comm.Local] returns.
// Variables are not shared between processes either.
package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/lockstep/lockstep/cluster/internal/mpi"
	"github.com/lockstep/lockstep/internal/agent"
	"github.com/lockstep/lockstep/internal/wire"
	"github.com/lockstep/lockstep/ranks"
)

// ErrMPI marks a library that is missing, that does not suit the launcher, or that has
// failed, and a second join. If it ends a run, exit: the launcher then ends the other processes.
var ErrMPI = wire.ErrMPI

// Run is [NewTeam], [ranks.Team.Run] and [ranks.Team.Close]. With no launcher it is [ranks.Run].
// A process joins only once, so a program that runs more than one function keeps a team.
func Run(ctx context.Context, n int, f func(*ranks.Comm) error, opts ...ranks.Option) (err error) {
	if !mpi.Launched() {
		return ranks.Run(ctx, n, f, opts...)
	}
	team, err := NewTeam(n, opts...)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, team.Close()) }()
	return team.Run(ctx, f)
}

// NewTeam joins the processes that a launcher has started, as one team of n ranks in all.
// They are dealt in order, as [topo.Block] cuts them, and fewer than one for each process is
// [ranks.ErrArgument]. If n is 0, each process brings one for each of its cores. Processes on
// one host divide the cores that they have in common. With no launcher it is [ranks.NewTeam].
//
// Every process calls it, once, with the same n. If it fails in one it fails in all, unless
// that one cannot start the MPI. The team's Run and Close are collective too:
//
//   - Run returns in every process once all ranks have stopped, with the same cause. Our errors
//     and the context's keep their identity everywhere. A user's keeps it in its own process,
//     and its text in the others.
//   - Close waits until every process has called it, and ends the MPI. Meanwhile a Run in
//     another process fails with [ranks.ErrClosed]. A process that exits without it ends the job.
//
// Size and a [ranks.Profile] cover the whole team. Placement and the options cover this process.
func NewTeam(n int, opts ...ranks.Option) (*ranks.Team, error) {
	if !mpi.Launched() {
		return ranks.NewTeam(n, opts...)
	}
	return ranks.NewTeam(n, slices.Concat([]ranks.Option{agent.New(new(carrier)).Option()}, opts)...)
}
