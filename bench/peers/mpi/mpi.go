// Package mpi finds or installs MPI libraries, and builds and starts C programs
// on them, with shared memory as their only transport.
package mpi

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// A Library is one MPI.
type Library struct {
	Name    string
	conda   string // its package
	headers string // the package that has its mpi.h
	debian  string // the suffix of Debian's commands
	// Arguments and environment: always, with a core for each rank, and without.
	args, bound, crowded    []string
	env, boundEnv, yieldEnv []string

	prefix string // where it is, or "" for Debian's
}

// Libraries are the MPIs that we know. Intel's comes last, since it needs MPICH's header.
var Libraries = []Library{
	{
		Name: "openmpi", conda: "openmpi", headers: "openmpi", debian: "openmpi",
		args:    strings.Fields("--mca pml ob1 --mca btl ^tcp,openib,uct,ofi"),
		bound:   strings.Fields("--bind-to core"),
		crowded: strings.Fields("--oversubscribe --bind-to none --mca mpi_yield_when_idle 1"),
		env:     strings.Fields("OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"),
	},
	{
		Name: "mpich", conda: "mpich", headers: "mpich", debian: "mpich",
		args:     strings.Fields("-iface lo"),
		bound:    strings.Fields("-bind-to core"),
		env:      strings.Fields("UCX_TLS=self,sm FI_PROVIDER=shm"),
		yieldEnv: strings.Fields("MPIR_CVAR_POLLS_BEFORE_YIELD=1"),
	},
	{
		Name: "intelmpi", conda: "impi_rt", headers: "mpich",
		env:      strings.Fields("I_MPI_FABRICS=shm I_MPI_HYDRA_IFACE=lo"),
		boundEnv: strings.Fields("I_MPI_PIN_DOMAIN=core"),
		yieldEnv: strings.Fields("I_MPI_THREAD_YIELD=2 I_MPI_SPIN_COUNT=1"),
	},
}

// Find returns the library as it is in the user's cache directory, installing it
// there from conda-forge if it can, or else as Debian installs it. Its error
// says how to get the library.
func (l Library) Find(ctx context.Context, log io.Writer) (Library, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return l, err
	}
	l.prefix = filepath.Join(cache, "lockstep", l.conda)
	install := []string{"micromamba", "create", "-y", "-p", l.prefix, "-c", "conda-forge", l.conda}
	if !found(l.launcher()) && found(install[0]) {
		fmt.Fprintf(log, "installing %s in %s\n", l.Name, l.prefix)
		if out, err := exec.CommandContext(ctx, install[0], install[1:]...).CombinedOutput(); err != nil {
			fmt.Fprintf(log, "%v\n%s", err, out)
		}
	}
	if found(l.launcher()) {
		return l, nil
	}
	if l.prefix = ""; l.debian != "" && found(l.launcher()) && found("mpicc."+l.debian) {
		return l, nil
	}
	return l, fmt.Errorf("not found; install micromamba, and run: %s", strings.Join(install, " "))
}

func found(command string) bool {
	_, err := exec.LookPath(command)
	return err == nil
}

func (l Library) launcher() string {
	if l.prefix == "" {
		return "mpiexec." + l.debian
	}
	return filepath.Join(l.prefix, "bin", "mpiexec")
}

// Version returns the library's version, as far as it can be told.
func (l Library) Version(ctx context.Context) string {
	out, _ := exec.CommandContext(ctx, l.launcher(), "--version").CombinedOutput()
	return regexp.MustCompile(`\d+\.\d+(\.\d+)?`).FindString(string(out))
}

// Build compiles a C file into a program.
func (l Library) Build(ctx context.Context, source, program string) error {
	command := []string{"mpicc." + l.debian, "-O2", "-o", program, source}
	if l.prefix != "" {
		lib := filepath.Join(l.prefix, "lib")
		libmpi, _ := filepath.Glob(filepath.Join(lib, "libmpi.so*"))
		command = slices.Concat([]string{"cc"}, command[1:], libmpi[:min(1, len(libmpi))],
			[]string{"-I" + filepath.Join(l.prefix, "..", l.headers, "include"), "-Xlinker", "-rpath", "-Xlinker", lib})
	}
	if out, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", strings.Join(command, " "), err, out)
	}
	return nil
}

// Command returns the command that runs a program on n ranks: each bound to a
// core, or told to yield if there are more ranks than CPUs.
func (l Library) Command(ctx context.Context, n int, program ...string) *exec.Cmd {
	args, env := l.bound, l.boundEnv
	if n > runtime.NumCPU() {
		args, env = l.crowded, l.yieldEnv
	}
	cmd := exec.CommandContext(ctx, l.launcher(), slices.Concat(l.args, args, []string{"-n", strconv.Itoa(n)}, program)...)
	cmd.Env = slices.Concat(os.Environ(), l.env, env, []string{"I_MPI_ROOT=" + l.prefix})
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // so that it stops its ranks
	return cmd
}
