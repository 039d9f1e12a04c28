package mpi

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testkit/mpitest"
)

func init() {
	roles["guest"] = useAnotherLibrary
	roles["desert"] = exitWithoutFinalize
}

// neighbour is a library with every kind of exit handler. intact counts those that have not run.
const neighbour = `
	#include <cstdlib>
	#include <vector>
	static int ended;
	static struct Table { std::vector<int> v{1, 2, 3}; ~Table() { ended++; } } table;
	static int registered = atexit([] { ended++; });
	__attribute__((destructor)) static void unload() { ended++; }
	extern "C" int intact() { return ended ? 3 - ended : table.v[2]; }`

func TestLeavingRunsNoOtherLibrarysDestructors(t *testing.T) {
	eachMPI(t, func(t *testing.T, m mpitest.MPI) {
		library := string(must(os.ReadFile(mpitest.SharedLibrary(t, "c++", neighbour))))
		directory := t.TempDir()
		for _, name := range []string{"before", "during"} {
			check(os.WriteFile(directory+"/"+name, []byte(library), 0o600))
		}
		play(t, m, 2, mpitest.SharedMemory, "guest", "NEIGHBOURS="+directory)
		// A profiling library in front must not hide the MPI's own handlers.
		profiler := m.Wrap(t, "int PMPI_Finalize(void); int MPI_Finalize(void) { return PMPI_Finalize(); }")
		play(t, m, 2, mpitest.SharedMemory, "guest", "NEIGHBOURS="+directory, libraryVariable+"="+profiler)
	})
}

func useAnotherLibrary() {
	before := must(dlopen(os.Getenv("NEIGHBOURS")+"/before", false))
	w := must(Join())
	during := must(dlopen(os.Getenv("NEIGHBOURS")+"/during", false))
	check(w.Finalize())
	time.Sleep(time.Duration(w.Rank()) * 300 * time.Millisecond) // in which the launcher must not kill it
	for _, library := range []uintptr{before, during} {
		intact := call(symbol(library, "intact"))
		expect(intact == 3, "%d of another library's 3 exit handlers have run", 3-intact)
	}
}

func TestAProcessThatExitsWithoutEndingTheMPIFailsTheJob(t *testing.T) {
	const remedy = "must Close its team"
	eachMPI(t, func(t *testing.T, m mpitest.MPI) {
		for _, c := range []struct {
			name, exit string
			before     []string
			status     int // under the MPICH family
		}{
			{"main returns", "0", nil, 1},
			{"behind a shell", "0", []string{"sh", "-c", `"$0"; exit`}, 1},
			{"with a port", "0", []string{"-pmi-port"}, 1},
			{"with a status", "3", nil, 3},
			{"with a status, behind a shell", "3", []string{"sh", "-c", `"$0"; exit`}, 3},
			{"killed", "kill", nil, 9},
		} {
			open := m.Kind == "openmpi"
			if open && c.name != "main returns" || m.Kind == "impi" && c.name == "with a port" {
				continue
			}
			t.Run(c.name, func(t *testing.T) {
				var out []byte
				status := 1
				// Now and then the launcher collects another status before the watcher has read it.
				for attempt := 0; attempt == 0 || attempt < 5 && status == 1 && c.status != 1; attempt++ {
					// Over shared memory, a job that fails would leave files behind.
					cmd := roleCommand(t, m, 2, mpitest.TCP, "desert", "EXIT="+c.exit)
					cmd.Args = slices.Insert(cmd.Args, len(cmd.Args)-1, c.before...)
					out, _ = cmd.CombinedOutput()
					status = cmd.ProcessState.ExitCode()
				}
				if status != c.status || strings.Contains(string(out), passed) {
					t.Errorf("the status is %d, want %d:\n%s", status, c.status, out)
				}
				if c.exit == "0" && !open {
					wantText(t, string(out), "last words", remedy)
				}
			})
		}
	})
}

func exitWithoutFinalize() {
	// A child from before the join has the launcher's socket, and would keep it open.
	check(exec.Command("sleep", "20").Start())
	if must(Join()).Rank() > 0 {
		time.Sleep(20 * time.Second)
		return
	}
	if os.Getenv("EXIT") == "0" {
		fmt.Println("last words")
	}
	if status, err := strconv.Atoi(os.Getenv("EXIT")); err == nil {
		os.Exit(status)
	}
	check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
}
