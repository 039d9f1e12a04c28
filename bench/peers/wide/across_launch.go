//go:build !revision

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/internal/testkit/mpitest"
)

// A fabric is an MPI and a transport. Each launch on it has a network namespace of its own.
type fabric struct {
	mpitest.MPI
	over mpitest.Transport
}

func (b fabric) String() string { return b.Name + "-" + string(b.over) }

// fabrics returns each of a list of MPIs over each of a list of transports.
func fabrics(mpis, transports string) (all []fabric, err error) {
	found, err := mpitest.Find(mpis)
	for _, m := range found {
		if m.Header == "" {
			return nil, fmt.Errorf("%s has no C header", m.Name)
		}
		for name := range strings.SplitSeq(transports, ",") {
			over := mpitest.Transport(name)
			if over != mpitest.SharedMemory && over != mpitest.TCP {
				return nil, fmt.Errorf("the transport %q is neither %s nor %s", over, mpitest.SharedMemory, mpitest.TCP)
			}
			all = append(all, fabric{m, over})
		}
	}
	return all, err
}

func (b fabric) version(ctx context.Context) string {
	out, _ := exec.CommandContext(ctx, b.Launcher, "--version").CombinedOutput()
	return b.Name + " " + regexp.MustCompile(`\d+\.\d+(\.\d+)?`).FindString(string(out))
}

// noCPU is the CPU of a process that is not pinned.
const noCPU = -1

// launch starts a process for each of cpus, by the command line that words returns.
func (f *field) launch(ctx context.Context, b fabric, cpus []int, words func(pipes string, process int) []string) (*harness.Process, error) {
	env := []string{"I_MPI_COLL_INTRANODE=pt2pt"} // or else Intel's collectives go by shared memory
	if cpus[0] != noCPU {                         // no MPI need yield its CPU
		env = append(env, "OMPI_MCA_mpi_yield_when_idle=0", "MPIR_CVAR_POLLS_BEFORE_YIELD=1000", "I_MPI_THREAD_YIELD=0")
	}
	return f.Start(len(cpus), func(pipes string) *exec.Cmd {
		line := words(pipes, 0)
		for process := 1; process < len(cpus); process++ {
			line = append(append(line, ":", "-n", "1"), words(pipes, process)...)
		}
		return b.Command(ctx, 1, b.over, env, line[0], line[1:]...)
	})
}

// launchGo starts a build of this command. The team pins its rank, and the process's other threads run anywhere.
func (f *field) launchGo(ctx context.Context, b fabric, cpus []int, program string) (*harness.Process, error) {
	return f.launch(ctx, b, cpus, func(pipes string, process int) []string {
		return append([]string{program, "-serve", pipes}, strings.Fields(fmt.Sprint("-across -ranks ", len(cpus), " -process ", process, " -cpu ", cpus[process]))...)
	})
}

// launchC builds and starts one of the C files.
func (f *field) launchC(ctx context.Context, b fabric, cpus []int, file string) (*harness.Process, error) {
	folder := filepath.Dir(b.Library)
	flags := []string{"-O2", "-I", filepath.Dir(b.Header), "-l:" + filepath.Base(b.Library)}
	if filepath.IsAbs(folder) {
		flags = append(flags, "-L", folder, "-Wl,-rpath,"+folder)
	}
	if b.Kind == "mpich-abi" {
		flags = append(flags, "-DMPI_ABI")
	}
	program, err := f.Build(file, fmt.Sprint(flags, b.version(ctx)), func(source, program string) error {
		return harness.RunCommand(ctx, append([]string{"cc", "-o", program, source}, flags...)...)
	})
	if err != nil {
		return nil, err
	}
	return f.launch(ctx, b, cpus, func(pipes string, process int) []string {
		return append(onlyIf(cpus[process] != noCPU, "taskset", "-c", strconv.Itoa(cpus[process])), program, pipes)
	})
}

// checkTransport has a contestant make Barriers, and counts the packets that they send through the loopback of its namespace.
func (f *field) checkTransport(b fabric, p *harness.Process, run func(*spec, order) (harness.Result, error)) error {
	const barriers = 16 // that are timed; the warm-up has more
	var packets [2]int
	for i := range packets { // the first time, the processes may still be connecting
		if _, err := run(f.of("call=Barrier/bytes=0"), order{count: barriers}); err != nil {
			return err
		}
		devices, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/dev", p.PID()))
		if err != nil {
			return err
		}
		_, counters, _ := strings.Cut(string(devices), "lo:")
		if _, err := fmt.Sscan(counters, new(int), &packets[i]); err != nil {
			return fmt.Errorf("reading the loopback's counters: %w", err)
		}
	}
	if sent := packets[1] - packets[0]; (sent >= barriers) != (b.over == mpitest.TCP) {
		return fmt.Errorf("it does not use %s: its Barriers sent %d packets", b.over, sent)
	}
	return nil
}
