package mpi

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A family is a set of MPIs whose launchers can start each other's programs.
type family string

const (
	openMPI family = "Open MPI"
	mpich   family = "the MPICH family"
)

// A launcher is a kind of program that starts processes, and the environment
// variables by which it tells them so.
type launcher struct {
	name string
	// family is whose library to try first. If exclusive, no other will do.
	family    family
	exclusive bool

	rank, size string
	localSize  string // counts this host's processes, and so bounds a size that is not given
	// job lists the variables that differ between two of its launches. Where socket is set,
	// they need not, but each launch gives the process a socket of its own, as PMI_FD.
	job    string
	socket bool
	// applies, if not nil, tells this launcher from others that set the same rank variable.
	applies func(getenv func(string) string) bool
}

// hydra is the name of MPICH's launcher, and of Intel MPI's.
const hydra = "the MPICH family's mpiexec"

// launchers are tried in order. Slurm's own variables come late, since an mpirun
// inside a job starts its helpers with srun, and its processes inherit theirs.
var launchers = []launcher{
	{name: "Open MPI's mpirun", family: openMPI, exclusive: true, rank: "OMPI_COMM_WORLD_RANK", size: "OMPI_COMM_WORLD_SIZE", job: "PMIX_NAMESPACE"},
	{name: "MVAPICH's launcher", family: mpich, exclusive: true, rank: "MV2_COMM_WORLD_RANK", size: "MV2_COMM_WORLD_SIZE", job: "MPIRUN_ID PMI_PORT", socket: true},
	{name: hydra, family: mpich, exclusive: true, rank: "PMI_RANK", size: "PMI_SIZE", localSize: "MPI_LOCALNRANKS", socket: true, applies: isHydra},
	{name: hydra, family: mpich, exclusive: true, rank: "PMI_ID", localSize: "MPI_LOCALNRANKS", job: "PMI_PORT", applies: isHydra},
	{name: "a PMI launcher", family: mpich, rank: "PMI_RANK", size: "PMI_SIZE", job: "PMI_JOBID", socket: true},
	{name: "Cray's mpiexec", family: mpich, rank: "PALS_RANKID", localSize: "PALS_LOCAL_SIZE", job: "PALS_APID"},
	{name: "Cray's aprun", family: mpich, rank: "ALPS_APP_PE", job: "ALPS_APP_ID"},
	{name: "srun", family: openMPI, rank: "PMIX_RANK", size: "SLURM_STEP_NUM_TASKS", job: "PMIX_NAMESPACE", applies: isSlurmPMIx},
	{name: "a PMIx launcher", family: openMPI, rank: "PMIX_RANK", job: "PMIX_NAMESPACE"},
	{name: "srun", family: mpich, rank: "SLURM_PROCID", size: "SLURM_STEP_NUM_TASKS", job: "SLURM_JOB_ID SLURM_STEP_ID", applies: isSlurmStep},
}

func isHydra(getenv func(string) string) bool {
	return getenv("MPI_LOCALNRANKS") != ""
}

func isSlurmPMIx(getenv func(string) string) bool {
	return strings.HasPrefix(getenv("PMIX_NAMESPACE"), "slurm.")
}

// isSlurmStep tells a step of srun from a batch script or the shell of salloc.
// Those have SLURM_PROCID too, but no step, or one with a reserved number.
func isSlurmStep(getenv func(string) string) bool {
	const firstReserved = 0xfffffff0
	step, err := strconv.ParseUint(getenv("SLURM_STEP_ID"), 10, 32)
	return err == nil && step < firstReserved
}

// A launch is what a launcher told this process. A size that it did not give is 0.
type launch struct {
	by                    launcher
	rank, size, localSize int
	job                   string // the values of the variables in by.job
}

// Launched reports whether this process has others to join, and loads nothing. It has if
// mpirun or mpiexec of any family, or srun, started it as one of several, directly or through
// a wrapper. It has not in a Slurm allocation or batch script, if LOCKSTEP_MPI is "off", or if
// it is the child of a program that imports this package.
func Launched() bool {
	_, launched := detectLaunch(os.Getenv)
	return launched
}

// detectLaunch returns the launch that started this process, if that has others to join.
func detectLaunch(getenv func(string) string) (launch, bool) {
	for _, l := range launchesIn(getenv) {
		if !slices.Contains(inherited, l.name()) {
			return l, l.size != 1
		}
	}
	return launch{}, false
}

// launchesIn returns every launch that an environment tells of, in the order of [launchers].
func launchesIn(getenv func(string) string) (launches []launch) {
	if getenv(libraryVariable) == off {
		return nil
	}
	number := func(variable string) (int, bool) {
		n, err := strconv.ParseUint(getenv(variable), 10, 31)
		if err != nil {
			return 0, false
		}
		return int(n), true
	}
	for _, by := range launchers {
		rank, given := number(by.rank)
		if !given || by.applies != nil && !by.applies(getenv) {
			continue
		}
		l := launch{by: by, rank: rank}
		l.size, _ = number(by.size)
		l.localSize, _ = number(by.localSize)
		for variable := range strings.FieldsSeq(by.job) {
			l.job += getenv(variable) + " "
		}
		launches = append(launches, l)
	}
	return launches
}

// agrees reports whether an MPI's rank and size fit all that the launcher told.
func (l launch) agrees(rank, size int) bool {
	return rank == l.rank && size >= l.localSize && (l.size == 0 || size == l.size)
}

func (l launch) String() string {
	switch {
	case l.size > 0:
		return fmt.Sprintf("%s started this process as %d of %d", l.by.name, l.rank, l.size)
	case l.localSize > 0:
		return fmt.Sprintf("%s started this process as %d of at least %d", l.by.name, l.rank, l.localSize)
	}
	return fmt.Sprintf("%s started this process as %d", l.by.name, l.rank)
}
