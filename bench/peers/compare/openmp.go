package main

import (
	"context"
	"os/exec"
)

// An openMP is a runtime, and the compiler that it comes with.
type openMP struct{ name, compiler string }

var openMPs = []openMP{{"libgomp", "gcc"}, {"libomp", "clang"}}

// longestArrayReduction is what fits the first thread's stack, where compilers put its private copy.
const longestArrayReduction = 1 << 20

func (f field) addOpenMP(ctx context.Context, omp openMP) error {
	program, version, err := f.CompileOpenMP(ctx, omp.compiler, "openmp.c")
	if err != nil {
		return err
	}
	p, err := f.Start(f.Ranks, func(pipes string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, program, pipes)
		cmd.Env = f.OpenMPEnvironment()
		return cmd
	})
	if err != nil {
		return err
	}
	f.Versions = append(f.Versions, omp.name+" of "+version)
	f.Contestants = append(f.Contestants, contestant{
		Name: omp.name, Kind: kindOpenMP,
		Can: func(j job) bool {
			return j.call == value || j.call == region || j.inGrid() && j.call <= allreduce && j.bytes <= longestArrayReduction
		},
		Run: ordering(p, 0),
	})
	return nil
}
