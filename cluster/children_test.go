//go:build linux

package cluster_test

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testkit/mpitest"
)

// These are the tests of which processes join, and which run alone.

// buildProgram builds one from testdata, and returns its path.
func buildProgram(t *testing.T, name string) string {
	path := filepath.Join(t.TempDir(), name)
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", path, "./testdata/"+name).CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	return path
}

// What testdata/parent prints after its label, in each of two processes that have joined and in one alone.
const (
	printedJoined = " has 1 of 2 ranks\n"
	printedAlone  = " has 2 of 2 ranks\n"
)

func TestOnlyTheLaunchedProgramJoins(t *testing.T) {
	mpis := mpitest.MPIs(t)
	parent, wrapper := buildProgram(t, "parent"), buildProgram(t, "wrapper")
	const shell = `"$@"; exit`
	both := map[string]int{"parent" + printedJoined: 2, "child" + printedAlone: 2}
	for _, m := range mpis {
		for _, c := range []struct {
			name  string
			words []string
			want  map[string]int
		}{
			{"a child before", []string{parent, "parent", "before", parent, "child"}, both},
			{"a child during", []string{parent, "parent", "during", parent, "child"}, both},
			{"a child after", []string{parent, "parent", "after", parent, "child"}, both},
			{"an exec after", []string{parent, "parent", "exec-after", parent, "child"}, both},
			{"shells", []string{"sh", "-c", shell, "sh", parent, "parent", "before", "sh", "-c", shell, "sh", parent, "child"}, both},
			{"a wrapper in Go", []string{wrapper, parent, "parent", "during", wrapper, parent, "child"}, both},
			{"an exec before", []string{parent, "first", "exec-before", parent, "parent", "before", parent, "child"}, both},
			{"a launch from a child", slices.Concat([]string{parent, "parent", "before"}, m.Launch(2), []string{parent, "inner", "before", parent, "child"}),
				map[string]int{"parent" + printedJoined: 2, "inner" + printedJoined: 4, "child" + printedAlone: 4}},
			{"the launcher's socket", []string{parent, "parent", "during", "sh", "-c", `[ -z "$PMI_FD" ] || [ ! -S /proc/$$/fd/$PMI_FD ] && echo closed`},
				map[string]int{"closed": 2}},
			{"off", []string{"env", "LOCKSTEP_MPI=off", parent, "parent"}, map[string]int{"parent" + printedAlone: 2}},
		} {
			if m.Kind == "openmpi" && slices.Contains(c.words, m.Launcher) {
				continue // Its launcher refuses to run inside itself.
			}
			t.Run(m.Name+"/"+c.name, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				out, err := m.Command(ctx, 2, mpitest.SharedMemory, nil, c.words[0], c.words[1:]...).CombinedOutput()
				for text, times := range c.want {
					if err != nil || strings.Count(string(out), text) != times {
						t.Fatalf("want %q %d times; got %v:\n%s", text, times, err, out)
					}
				}
			})
		}
	}
}

func TestAProcessWithNobodyToJoinLoadsNothing(t *testing.T) {
	parent := buildProgram(t, "parent")
	for _, env := range []string{
		"SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1",
		"SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.0",
		"PMI_RANK=0 PMI_SIZE=1",
		"OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0",
		"OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=4 LOCKSTEP_MPI=off",
	} {
		cmd := exec.CommandContext(t.Context(), parent, "it")
		cmd.Env = strings.Fields("LOCKSTEP_MPI=/no/such/library " + env) // Any attempt to load then fails.
		if out, err := cmd.CombinedOutput(); string(out) != "it"+printedAlone {
			t.Errorf("%s: %v:\n%s", env, err, out)
		}
	}
}
