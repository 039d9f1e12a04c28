package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// An openMP is a runtime, and the compiler that it comes with.
type openMP struct{ name, compiler string }

var openMPs = []openMP{{"libgomp", "gcc"}, {"libomp", "clang"}}

// longestArrayReduction is what fits the first thread's stack, where compilers put its private copy.
const longestArrayReduction = 1 << 20

func (f *field) addOpenMP(ctx context.Context, omp openMP, dir string) error {
	program := filepath.Join(dir, omp.name)
	build := exec.CommandContext(ctx, omp.compiler, "-O3", "-march=native", "-fopenmp", "-o", program, filepath.Join(dir, "c", "openmp.c"))
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("it needs %s with OpenMP: %w %s", omp.compiler, err, out)
	}
	env := []string{"OMP_STACKSIZE=16M", "OMP_DYNAMIC=false", "OMP_NUM_THREADS=" + strconv.Itoa(f.ranks)}
	if cpus := f.placement.CPUs; len(cpus) == f.ranks { // each thread has one of our ranks' cores, and spins on it
		places := make([]string, len(cpus))
		for i, cpu := range cpus {
			places[i] = fmt.Sprintf("{%d}", cpu.ID)
		}
		env = append(env, "OMP_WAIT_POLICY=active", "KMP_USE_YIELD=0", "OMP_PROC_BIND=close", "OMP_PLACES="+strings.Join(places, ","))
	}
	p, err := start(dir, f.ranks, func(pipes string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, program, pipes)
		cmd.Env = append(os.Environ(), env...)
		return cmd
	})
	if err != nil {
		return err
	}
	version, _ := exec.CommandContext(ctx, omp.compiler, "-dumpversion").Output()
	f.stops, f.versions = append(f.stops, p.stop), append(f.versions, fmt.Sprintf("%s of %s %s", omp.name, omp.compiler, strings.TrimSpace(string(version))))
	f.contestants = append(f.contestants, contestant{
		omp.name, kindOpenMP,
		func(j job) bool {
			return j.call == value || j.call == region || j.inGrid() && j.call <= allreduce && j.bytes <= longestArrayReduction
		},
		func(j job, count int) (result, error) { return p.run(j, count, 0) },
	})
	return nil
}
