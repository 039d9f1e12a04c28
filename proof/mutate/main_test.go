package main

import (
	"errors"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"
)

func needTools(t *testing.T) {
	if testing.Short() || runtime.GOOS == "windows" {
		t.Skip("needs the go command and a shell")
	}
}

func mutateToy(t *testing.T, steps string, list bool) (string, error) {
	needTools(t)
	o := options{root: "testdata/toy", steps: regexp.MustCompile(steps), tests: regexp.MustCompile(""), list: list, grace: time.Second}
	var out strings.Builder
	err := mutate(t.Context(), o, &out)
	return out.String(), err
}

// The toy's own tests also hold that the switches move no line and allocate nothing.
func TestEachRemovalMeetsItsFate(t *testing.T) {
	const want = `atomic internal/wait/wait.go:16 Waiter.Wake: w.awake.Store(true)  => internal/wait.TestWake hangs
check ranks/ranks.go:14 sign: panic("negative")  => ranks.TestSign fails
guard ranks/ranks.go:19 visit: w.Enter()  => ranks.TestLinesAndAllocations fails
guard ranks/ranks.go:19 visit: w.Drop()  => ranks.TestLinesAndAllocations fails
guard ranks/ranks.go:20 visit: defer w.Exit()  => ranks.TestLinesAndAllocations fails
fence ranks/ranks.go:25 publish: wait.Fence()  => proof/toy.pml fails with NO_FENCE
guard ranks/ranks.go:26 publish: w.Check()  => SURVIVED (tests that reach it: 1)
wake-up ranks/ranks.go:27 publish: w.Flush()  => SURVIVED (tests that reach it: 1)
wake-up ranks/ranks.go:30 unreached: w.Wake()  => SURVIVED (tests that reach it: 0)
`
	got, err := mutateToy(t, "", false)
	if got != want || !errors.Is(err, errSurvivors) || !strings.Contains(err.Error(), "3 of 9 steps:\n\tguard ranks/ranks.go:26") {
		t.Errorf("got %v, and\n%s", err, got)
	}
}

func TestARunWithoutSurvivorsPasses(t *testing.T) {
	got, err := mutateToy(t, "^(check|fence)", false)
	if err != nil || !strings.HasSuffix(got, "all 2 removals were noticed\n") {
		t.Errorf("got %v, and\n%s", err, got)
	}
}

func TestATestThatAlwaysFailsNoticesNothing(t *testing.T) {
	t.Setenv("TOY_BROKEN", "1")
	got, err := mutateToy(t, "Enter", false)
	if got != "" || err == nil || !strings.Contains(err.Error(), "TestLinesAndAllocations fails with nothing removed") {
		t.Errorf("got %v, and\n%s", err, got)
	}
}

func TestStepsAreListedByPattern(t *testing.T) {
	got, err := mutateToy(t, "^fence", true)
	if err != nil || got != "fence ranks/ranks.go:25 publish: wait.Fence()\n" {
		t.Errorf("got %v, and\n%s", err, got)
	}
	if _, err := mutateToy(t, "misspelt", false); err == nil {
		t.Error("a pattern that chooses no step passed")
	}
}
