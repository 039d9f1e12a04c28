package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// CompileOpenMP builds one of the C files with OpenMP. It returns the program, and the compiler's name and version.
func (f *Field[J]) CompileOpenMP(ctx context.Context, compiler, file string) (program, version string, err error) {
	if program, err = f.Compile(ctx, compiler, "-fopenmp", file); err != nil {
		return "", "", fmt.Errorf("it needs %s with OpenMP: %w", compiler, err)
	}
	number, _ := exec.CommandContext(ctx, compiler, "-dumpversion").Output()
	return program, compiler + " " + strings.TrimSpace(string(number)), nil
}

// OpenMPEnvironment returns the environment in which an OpenMP program has a thread for each rank.
func (f *Field[J]) OpenMPEnvironment() []string {
	env := []string{"OMP_STACKSIZE=16M", "OMP_DYNAMIC=false", "OMP_NUM_THREADS=" + strconv.Itoa(f.Ranks)}
	if cpus := f.Team.Placement().CPUs; len(cpus) == f.Ranks { // each thread has one of our ranks' cores, and spins on it
		places := make([]string, len(cpus))
		for i, cpu := range cpus {
			places[i] = fmt.Sprintf("{%d}", cpu.ID)
		}
		env = append(env, "OMP_WAIT_POLICY=active", "KMP_USE_YIELD=0", "OMP_PROC_BIND=close", "OMP_PLACES="+strings.Join(places, ","))
	}
	return append(os.Environ(), env...)
}
