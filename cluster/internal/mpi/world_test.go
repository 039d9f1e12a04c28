package mpi

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/testkit/mpitest"
)

// reportJoin prints what Join gave, and checks that it does not work a second time.
func reportJoin() {
	w, err := Join()
	if err != nil {
		expect(errors.Is(err, wire.ErrMPI), "%v is not ErrMPI", err)
		fmt.Printf("refused: %v\n", err)
		return
	}
	fmt.Printf("joined as %d of %d with %s, which is %q\n", w.Rank(), w.Size(), w.lib.path, w.lib.version)
	_, err = Join()
	expect(errors.Is(err, wire.ErrMPI) && strings.Contains(err.Error(), "call cluster.Join"), "a second Join gave %v", err)
	check(w.Finalize())
}

func TestJoinFindsTheLaunchersOwnLibrary(t *testing.T) {
	versions := map[string]string{"openmpi": "Open MPI v", "mpich": "MPICH Version: ", "mpich-abi": "MPICH Version: ", "impi": "Intel(R) MPI"}
	eachMPI(t, func(t *testing.T, m mpitest.MPI) {
		out := play(t, m, 2, mpitest.SharedMemory, "join")
		wantText(t, out, "joined as 0 of 2", "joined as 1 of 2", " with "+m.Library+`, which is "`+versions[m.Kind])
	})
}

func TestJoinRefusesAnotherFamilysLibrary(t *testing.T) {
	eachMPI(t, func(t *testing.T, m mpitest.MPI) {
		others := slices.DeleteFunc(slices.Clone(mpitest.MPIs(t)), func(other mpitest.MPI) bool { return (m.Kind == "openmpi") == (other.Kind == "openmpi") })
		if len(others) == 0 {
			t.Skip("LOCKSTEP_TEST_MPI names no MPI of the other family")
		}
		for _, other := range others {
			out := play(t, m, 2, mpitest.SharedMemory, "join", libraryVariable+"="+other.Library)
			wantText(t, out, "refused", other.Library+": it belongs to", advice)
		}
	})
}

// A wrapper hides the launcher from the library, and shows Join one that it cannot hear.
func TestJoinRefusesALibraryThatStartsAlone(t *testing.T) {
	const hideLauncher = `unset $(env | grep -oE '^(PMIX?_|OMPI_COMM_|OMPI_MCA_(ess|orte|pmix)|HYDRA_|MPI_LOCAL|I_MPI_(PIN_|INFO_))\w*'); exec env "$@"`
	eachMPI(t, func(t *testing.T, m mpitest.MPI) {
		path := "PATH=" + filepath.Dir(m.Launcher) + ":" + os.Getenv("PATH")
		cmd := roleCommand(t, m, 1, mpitest.SharedMemory, "join", libraryVariable+"="+m.Library, path)
		last := len(cmd.Args) - 1
		cmd.Args = append(cmd.Args[:last], "sh", "-c", hideLauncher, "sh", "PALS_RANKID=0", "PALS_LOCAL_SIZE=2", cmd.Args[last])
		out, _ := cmd.CombinedOutput() // A launcher may object that nobody spoke to it.
		wantText(t, string(out), "as 0 of at least 2", "made it 0 of 1", advice, passed)
	})
}

func TestJoinNeedsNoSizeFromTheLauncher(t *testing.T) {
	eachMPI(t, func(t *testing.T, m mpitest.MPI) {
		cmd := roleCommand(t, m, 2, mpitest.SharedMemory, "join")
		last := len(cmd.Args) - 1
		switch m.Kind {
		case "openmpi":
			cmd.Args = append(cmd.Args[:last], "env", "-u", "OMPI_COMM_WORLD_RANK", "-u", "OMPI_COMM_WORLD_SIZE", cmd.Args[last])
		case "impi":
			t.Skip("Intel's launcher always gives a size")
		default:
			cmd.Args = append(cmd.Args[:last], "-pmi-port", cmd.Args[last])
		}
		out, _ := cmd.CombinedOutput()
		wantText(t, string(out), "joined as 0 of 2", "joined as 1 of 2")
	})
}

// None of these libraries is an MPI, so they need no launcher and no namespace.
func TestJoinRefusesWhatIsNoMPI(t *testing.T) {
	directory := t.TempDir()
	text := filepath.Join(directory, "text.so")
	check(os.WriteFile(text, []byte("not a library"), 0o600))
	if !canLoad {
		if _, err := Join(); !errors.Is(err, wire.ErrMPI) {
			t.Fatalf("got %v", err)
		}
		return
	}
	t.Run("no launcher", func(t *testing.T) {
		wantText(t, joinAlone(t, libraryVariable+"="+text), "no launcher started")
	})
	for _, c := range []struct{ name, source, want string }{
		{"missing", "", ""},
		{"text", "", ""},
		{"unrelated", "int answer;", "it has the ABI of neither"},
		{"partial", "int MPIR_Dup_fn(void) { return 0; }", "it lacks MPI_Get_library_version, "},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := filepath.Join(directory, c.name+".so")
			if c.source != "" {
				mpitest.Compile(t, "c", c.source, "-shared", "-fPIC", "-o", path)
			}
			out := joinAlone(t, "PMI_RANK=1", "PMI_SIZE=4", libraryVariable+"="+path)
			wantText(t, out, "refused", "as 1 of 4", advice, "\t"+path+": "+c.want)
		})
	}
}

func TestSlowProcessOutlivesTheOthers(t *testing.T) {
	eachMPI(t, func(t *testing.T, m mpitest.MPI) { play(t, m, 2, mpitest.SharedMemory, "linger") })
}

func finalizeAndLinger() {
	w := must(Join())
	check(w.Finalize())
	time.Sleep(time.Duration(w.Rank()) * 300 * time.Millisecond)
}

func TestOneProcessMayEndLongAfterTheOthers(t *testing.T) {
	eachMPI(t, func(t *testing.T, m mpitest.MPI) { play(t, m, 3, mpitest.TCP, "late") })
}

// finalizeLate has processes 1 and 2 meet only process 0.
func finalizeLate(w *World) {
	peers := []int{0}
	if w.Rank() == 0 {
		peers = []int{1, 2}
	}
	for _, peer := range peers {
		sending := must(w.Isend(buffer(w, pattern(0, 1<<20)), peer, 0))
		receive(w, make([]byte, 1<<20), peer, 0)
		check(w.wait(&sending))
	}
	if w.Rank() == 1 {
		time.Sleep(4 * quietTime)
	}
}
