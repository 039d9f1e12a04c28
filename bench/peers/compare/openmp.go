package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
)

// An openMP is a runtime, and the compiler that it comes with.
type openMP struct{ name, compiler string }

var openMPs = []openMP{{"libgomp", "gcc"}, {"libomp", "clang"}}

// longestArrayReduction is what fits the first thread's stack, where compilers put its private copy.
const longestArrayReduction = 1 << 20

func (f field) addOpenMP(ctx context.Context, omp openMP) error {
	program, err := f.Compile(ctx, omp.compiler, "-fopenmp", "openmp.c")
	if err != nil {
		return fmt.Errorf("it needs %s with OpenMP: %w", omp.compiler, err)
	}
	env := []string{"OMP_STACKSIZE=16M", "OMP_DYNAMIC=false", "OMP_NUM_THREADS=" + strconv.Itoa(f.Ranks)}
	if cpus := f.Team.Placement().CPUs; len(cpus) == f.Ranks { // each thread has one of our ranks' cores, and spins on it
		places := make([]string, len(cpus))
		for i, cpu := range cpus {
			places[i] = fmt.Sprintf("{%d}", cpu.ID)
		}
		env = append(env, "OMP_WAIT_POLICY=active", "KMP_USE_YIELD=0", "OMP_PROC_BIND=close", "OMP_PLACES="+strings.Join(places, ","))
	}
	p, err := f.Start(f.Ranks, func(pipes string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, program, pipes)
		cmd.Env = append(os.Environ(), env...)
		return cmd
	})
	if err != nil {
		return err
	}
	version, _ := exec.CommandContext(ctx, omp.compiler, "-dumpversion").Output()
	f.Versions = append(f.Versions, fmt.Sprintf("%s of %s %s", omp.name, omp.compiler, strings.TrimSpace(string(version))))
	f.Contestants = append(f.Contestants, contestant{
		Name: omp.name, Kind: kindOpenMP,
		Can: func(j job) bool {
			return j.call == value || j.call == region || j.inGrid() && j.call <= allreduce && j.bytes <= longestArrayReduction
		},
		Run: ordering(p, 0),
	})
	return nil
}
