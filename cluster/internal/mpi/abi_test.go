package mpi

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testkit/mpitest"
)

// readHeader returns what testdata/header.c prints, by name.
func readHeader(t *testing.T, header string) map[string]string {
	program := filepath.Join(t.TempDir(), "header")
	mpitest.Compile(t, "c", string(must(os.ReadFile("testdata/header.c"))), "-DHEADER="+strconv.Quote(header), "-I", filepath.Dir(header), "-o", program)
	values := map[string]string{}
	for line := range strings.Lines(string(must(exec.CommandContext(t.Context(), program).Output()))) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[name] = value
	}
	return values
}

func TestTableMatchesTheHeader(t *testing.T) {
	const intBytes, wordBytes = 4, 8
	abis := map[string]*abi{"openmpi": openMPIABI, "mpich": mpichABI, "impi": mpichABI, "mpich-abi": standardABI}
	eachMPI(t, func(t *testing.T, m mpitest.MPI) {
		if m.Header == "" {
			t.Skip("it is installed without a header")
		}
		a, header := abis[m.Kind], readHeader(t, m.Header)

		numbers := map[string]int{
			"MPI_SUCCESS": 0, "MPI_ANY_SOURCE": a.anySource, "source": a.sourceIndex * intBytes,
			"MPI_THREAD_SERIALIZED": int(a.threadSerialized),
		}
		for name, c := range map[string]constant{
			"MPI_COMM_WORLD": a.commWorld, "MPI_COMM_SELF": a.commSelf, "MPI_BYTE": a.byteType, "MPI_ERRORS_RETURN": a.errorsReturn,
			"MPI_INFO_NULL": a.infoNull,
		} {
			if c.symbol == "" {
				numbers[name] = int(c.number)
			} else {
				wantText(t, header[name], "&("+c.symbol+")")
			}
		}
		for name, number := range numbers {
			if header[name] != strconv.Itoa(number) {
				t.Errorf("%s is %s in the header, and %d in the table", name, header[name], number)
			}
		}

		for name, room := range map[string]int{
			"sizeof(MPI_Comm)": wordBytes, "sizeof(MPI_Request)": wordBytes, "sizeof(MPI_Status)": statusInts * intBytes,
			"MPI_MAX_LIBRARY_VERSION_STRING": len(scratch.text), "MPI_MAX_ERROR_STRING": len(scratch.text),
		} {
			if must(strconv.Atoi(header[name])) > room {
				t.Errorf("%s is %s, and there is room for %d", name, header[name], room)
			}
		}
	})
}
