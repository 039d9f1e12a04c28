// Package cluster runs one program on several machines, over the MPI that they have.
//
// Change [ranks.Run] to [Run], and pass between ranks only what they send. Each process runs all
// of main and has its own variables, so a captured slice that the ranks fill gets only the parts
// of that process's ranks. Collect it with [ranks.Gatherv] or [ranks.Allgatherv] instead, and print
// or save results only in the process that has rank 0. Then start the program with mpirun or srun:
//
//	mpirun -n 4 --map-by node --bind-to none ./solver
//
// Its processes make one team, whose results have the same bits as in one process. With
// no launcher the program runs alone, and nothing is loaded. A program that makes more than
// one team, as a package's tests do, calls [Join] first.
//
// The library is found at run time, so there is no cgo and no mpi.h. It may be Open MPI,
// one of the MPICH family, or one with MPI 5's standard ABI, on Linux or macOS, on amd64 or arm64.
// The environment variable LOCKSTEP_MPI gives its path. Otherwise it is looked for beside
// the launcher, and then where the system looks.
//
// On a communicator that spans processes, elements may hold no pointers, but for the string of
// [ranks.BcastValue] or [ranks.AllgatherValue], and [ranks.Shared] and [ranks.Borrow] are refused.
// They all work on the one that [ranks.Comm.Local] returns.
package cluster

import (
	"cmp"
	"context"

	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/ranks"
)

// ErrMPI marks a library that is missing, that does not suit the launcher, or that has failed; a
// process that is lost; and a second join. If it ends a run, exit: the launcher then ends the other processes.
var ErrMPI = wire.ErrMPI

// Run is [NewTeam], [ranks.Team.Run] and [ranks.Team.Close], and ctx bounds all three. With no
// launcher it is [ranks.Run]. To call it more than once, call [Join] first.
func Run(ctx context.Context, n int, f func(*ranks.Comm) error, opts ...ranks.Option) (err error) {
	a := findAgent()
	if a == nil {
		return ranks.Run(ctx, n, f, opts...)
	}
	team, err := a.NewTeam(cmp.Or(ctx, context.Background()), n, opts...) // the team's Run refuses a nil one
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, team.Close()) }()
	return team.Run(ctx, f)
}

// NewTeam makes one team of n ranks in all, of the processes that a launcher has started.
// They are dealt in order, as [topo.Block] cuts them, and fewer than one for each process is
// [ranks.ErrArgument]. If n is 0, each process brings one for each of its cores. Processes on
// one host divide the cores that they have in common. With no launcher it is [ranks.NewTeam].
//
// It uses the open [Job]. Without one it joins for itself, which a process can do only once and
// with no time limit, and the team's Close then ends the MPI.
//
// Every process calls it, with the same n. If it fails in one it fails in all, unless
// that one cannot start the MPI. The team's Run and Close are collective too:
//
//   - Run returns in every process once all ranks have stopped, with the same cause. Our errors
//     and the context's keep their identity everywhere. A user's has its text everywhere, and
//     [errors.Is] and [errors.As] find it in every process where a rank has returned it.
//   - Once its context has ended, Run waits only for ranks that are still running. Within 2 s it
//     names the processes that have not called it, or that do not answer. After the second kind
//     the error is also [ErrMPI], which every later Run and Close returns at once.
//   - Close waits until every process has called it. Meanwhile a Run in another process fails
//     with [ranks.ErrClosed]. A process that exits without it ends the job.
//   - During a panic Close returns at once, so that the panic is printed before any process exits.
//     A program that recovers must call it again, or close its Job, before it exits.
//
// Size and a [ranks.Profile] cover the whole team. Placement and the options cover this process.
func NewTeam(n int, opts ...ranks.Option) (*ranks.Team, error) {
	a := findAgent()
	if a == nil {
		return ranks.NewTeam(n, opts...)
	}
	return a.NewTeam(context.Background(), n, opts...)
}
