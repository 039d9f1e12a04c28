package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/lockstep/lockstep/cluster/internal/mpi"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/process/agent"
	"github.com/lockstep/lockstep/ranks"
)

// A Job is the processes that a launcher has started. Its methods are safe for concurrent use.
type Job struct {
	agent              *agent.Agent // or nil, with no launcher
	process, processes int          // both 0, with no launcher
}

// openJob is the Job that Run and NewTeam use, or nil.
var openJob atomic.Pointer[Job]

// Join starts the MPI, like MPI_Init, and returns once every process has called it. Until the
// Job is closed, [Run] and [NewTeam] use its processes, one team at a time and as often as they
// like: in every test of a package, say. A second team beside an open one is [ranks.ErrBusy].
//
// With no launcher the Job is process 0 of 1, and loads nothing. So it is when LOCKSTEP_MPI is
// "off". Run and NewTeam are then those of package ranks, which allow any number of teams.
//
// ctx bounds only the joining: if some process does not come, Join returns within 2 s of its end.
// To join while a Job is open is [ErrMPI]. Under a launcher so is any second join, since an MPI
// starts only once.
func Join(ctx context.Context) (*Job, error) {
	j := new(Job)
	if err := j.join(ctx); err != nil {
		return nil, fmt.Errorf("cluster.Join: %w", err)
	}
	return j, nil
}

var errJobOpen = words.Errorf(ErrMPI, "a Job is open already; call Join once, in main or TestMain")

func (j *Job) join(ctx context.Context) error {
	switch {
	case ctx == nil:
		return words.Errorf(ranks.ErrArgument, "the context is nil")
	case openJob.Load() != nil:
		return errJobOpen
	case mpi.Launched():
		j.agent = agent.New(new(carrier))
		if err := j.agent.Open(ctx); err != nil {
			return err
		}
		j.process, j.processes = j.agent.Place()
	case ctx.Err() != nil:
		return ctx.Err()
	}
	if !openJob.CompareAndSwap(nil, j) {
		return errJobOpen
	}
	return nil
}

// Process returns the number of this process, from 0. Process 0 has rank 0 of every team.
func (j *Job) Process() int { return j.process }

// Processes returns how many processes the job has.
func (j *Job) Processes() int { return max(1, j.processes) }

// Close waits until every process has called it, and ends the MPI, like MPI_Finalize. Meanwhile
// Run and NewTeam fail with [ranks.ErrClosed] in the others. Under a launcher it first closes a team
// that is still open; if that is running, it does nothing and returns [ranks.ErrBusy].
//
// Closing a Job again does nothing. After a lost process and during a panic, Close is as a
// team's: see [NewTeam].
func (j *Job) Close() error {
	var err error
	if j.agent != nil {
		err = j.agent.Leave()
	}
	if !errors.Is(err, ranks.ErrBusy) {
		openJob.CompareAndSwap(j, nil)
	}
	if err != nil {
		return fmt.Errorf("cluster.Job.Close: %w", err)
	}
	return nil
}

// findAgent returns the agent for the next team, or nil if the process is alone.
func findAgent() *agent.Agent {
	if j := openJob.Load(); j != nil {
		return j.agent
	}
	if mpi.Launched() {
		return agent.New(new(carrier))
	}
	return nil
}
