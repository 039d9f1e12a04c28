package mpi

import (
	"slices"
	"testing"
)

func TestALaunchBelongsToTheFirstProcessThatClaimsIt(t *testing.T) {
	const (
		step  = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 "
		open  = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 PMIX_RANK=1 PMIX_NAMESPACE=a "
		hydra = "PMI_RANK=1 PMI_SIZE=2 MPI_LOCALNRANKS=2 "
		port  = "PMI_ID=1 MPI_LOCALNRANKS=2 PMI_PORT=host:1 "
	)
	const parent, child = 100, 10
	for _, c := range []struct {
		name, env, socket string
		pid               int // of the later process, which has these too:
		more, itsSocket   string
		want              string // is the launcher that it may join
	}{
		{"a child under srun", step, "", child, "", "", ""},
		{"a child under Open MPI in a job", step + open, "", child, "", "", ""},
		{"a child that lacks some variables", step + open, "", child, "OMPI_COMM_WORLD_RANK=", "", ""},
		{"a child with the socket", hydra, "s1", child, "", "s1", ""},
		{"a child without the socket", hydra, "s1", child, "", "", ""},
		{"a child under a port", port, "", child, "", "", ""},
		{"an exec", step + hydra, "s1", parent, "", "s1", "the MPICH family's mpiexec"},
		{"the same mpiexec again", hydra, "s1", child, "", "s2", "the MPICH family's mpiexec"},
		{"another port", port, "", child, "PMI_PORT=host:2", "", "the MPICH family's mpiexec"},
		{"the same mpirun again", open, "", child, "PMIX_NAMESPACE=b", "", "Open MPI's mpirun"},
		{"mpiexec under mpirun", open, "", child, hydra, "s1", "the MPICH family's mpiexec"},
		{"another step", step, "", child, "SLURM_STEP_ID=1", "", "srun"},
		{"a step under mpiexec", step + hydra, "s1", child, "SLURM_STEP_ID=1", "", "srun"},
	} {
		_, claims := divideLaunches(launchesIn(environment(c.env)), c.socket, "", parent)
		launches := launchesIn(environment(c.env + c.more))
		inherited, claims := divideLaunches(launches, c.itsSocket, claims, c.pid)
		got := ""
		if i := slices.IndexFunc(launches, func(l launch) bool { return !slices.Contains(inherited, l.name()) }); i >= 0 {
			got = launches[i].by.name
		}
		if got != c.want {
			t.Errorf("%s: it may join %q, want %q", c.name, got, c.want)
		}
		if inherited, _ := divideLaunches(launches, c.itsSocket, claims, 1); len(inherited) != len(launches) {
			t.Errorf("%s: its own child has inherited only %d of %d launches", c.name, len(inherited), len(launches))
		}
	}
}
