package mpi

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// environment makes a getenv from words such as A=1.
func environment(settings string) func(string) string {
	values := map[string]string{}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

func TestLauncherIsToldFromTheEnvironment(t *testing.T) {
	const (
		batch = "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=8 "
		step  = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=2 "
	)
	for _, c := range []struct{ name, env, want string }{
		{"nothing", "", ""},
		{"loaded module", "I_MPI_ROOT=/opt OMPI_MCA_pml=ob1", ""},
		{"bad rank", "PMI_RANK=x PMIX_RANK=-1", ""},
		{"allocation", "SLURM_JOB_ID=7 SLURM_NTASKS=8", ""},
		{"batch script", batch, ""},
		{"shell of salloc", batch + "SLURM_STEP_ID=4294967290", ""},
		{"srun of one task", step + "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1", ""},
		{"srun of one task with PMIx", step + "SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0", ""},
		{"Open MPI's one process in a step of two", step + "OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0", ""},
		{"Hydra's one process", "PMI_RANK=0 PMI_SIZE=1 MPI_LOCALNRANKS=1", ""},
		{"off", step + "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6 LOCKSTEP_MPI=off", ""},
		{"srun", step, "srun started this process as 1 of 2"},
		{"srun with PMIx", step + "PMIX_RANK=1 PMIX_NAMESPACE=slurm.pmix.7.0", "srun started this process as 1 of 2"},
		{"srun with PMI", step + "PMI_RANK=1 PMI_SIZE=2", "a PMI launcher started this process as 1 of 2"},
		{"Open MPI in a job", step + "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=6 PMIX_RANK=5", "Open MPI's mpirun started this process as 5 of 6"},
		{"Hydra in a job", step + "PMI_RANK=5 PMI_SIZE=6 MPI_LOCALNRANKS=3", "the MPICH family's mpiexec started this process as 5 of 6"},
		{"Hydra with a port", "PMI_ID=2 MPI_LOCALNRANKS=3", "the MPICH family's mpiexec started this process as 2 of at least 3"},
		{"PMIx in a job", step + "PMIX_RANK=5 PMIX_NAMESPACE=prterun", "a PMIx launcher started this process as 5"},
		{"MVAPICH", "MV2_COMM_WORLD_RANK=0 MV2_COMM_WORLD_SIZE=2", "MVAPICH's launcher started this process as 0 of 2"},
		{"PALS", "PALS_RANKID=3", "Cray's mpiexec started this process as 3"},
		{"ALPS", "ALPS_APP_PE=3", "Cray's aprun started this process as 3"},
	} {
		got := ""
		if l, launched := detectLaunch(environment(c.env)); launched {
			got = l.String()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestLaunchedReadsThisProcessesEnvironment(t *testing.T) {
	for _, by := range launchers {
		t.Setenv(by.rank, "")
	}
	if Launched() {
		t.Error("launched with no rank")
	}
	t.Setenv("PMI_RANK", "0")
	if !Launched() {
		t.Error("not launched with a rank")
	}
}

func TestPlaceMustAgreeWithAllThatTheLauncherTold(t *testing.T) {
	for _, c := range []struct {
		told       launch
		rank, size int
		want       bool
	}{
		{launch{rank: 1, size: 2}, 1, 2, true},
		{launch{rank: 0, size: 1}, 0, 1, true},
		{launch{rank: 0, size: 2}, 0, 1, false},
		{launch{rank: 1, size: 2}, 0, 2, false},
		{launch{rank: 1}, 1, 9, true},
		{launch{rank: 1}, 0, 1, false},
		{launch{rank: 0, localSize: 2}, 0, 4, true},
		{launch{rank: 0, localSize: 2}, 0, 1, false},
	} {
		if got := c.told.agrees(c.rank, c.size); got != c.want {
			t.Errorf("%v, and the MPI says %d of %d: got %v", c.told, c.rank, c.size, got)
		}
	}
}

func TestLikeliestLibraryIsTriedFirst(t *testing.T) {
	prefix := t.TempDir()
	open, hydra := sharedObject("libmpi", ".40"), sharedObject("libmpi", ".12")
	installed := filepath.Join(prefix, "lib", hydra)
	check(os.Mkdir(filepath.Dir(installed), 0o700))
	check(os.WriteFile(installed, nil, 0o600))
	for _, c := range []struct{ env, bin, first, never string }{
		{"OMPI_COMM_WORLD_RANK=0", "", open, hydra},
		{"OMPI_COMM_WORLD_RANK=0 LOCKSTEP_MPI=/chosen", "", "/chosen", open},
		{"PMI_RANK=0 MPI_LOCALNRANKS=1", "", hydra, open},
		{"PMI_RANK=0 MPI_LOCALNRANKS=1", filepath.Join(prefix, "bin"), installed, open},
		{"PMI_RANK=0 I_MPI_ROOT=" + prefix, "", installed, ""},
		{"PMIX_RANK=0", "", open, ""},
	} {
		getenv := environment(c.env)
		l, _ := detectLaunch(getenv)
		paths := candidates(l.by, getenv, c.bin)
		if paths[0] != c.first || slices.Contains(paths, c.never) {
			t.Errorf("%s: got %q, want %s first and never %q", c.env, paths, c.first, c.never)
		}
	}
}
