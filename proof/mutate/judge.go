package main

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockstep/lockstep/proof/source"
)

// A judge looks for a test or a model that notices a step's removal. It runs one
// at a time, because a missing fence shows only on cores that are otherwise free.
type judge struct {
	options
	lib    *source.Library
	work   string
	tested map[string][]*test // by folder, once surveyed
}

const (
	// A model takes about this long, so it is asked before any slower test.
	modelTime = time.Second
	// A test has hung once it has taken so many times its usual time, and the grace.
	slowdown = 4
)

// try returns what notices the removal of step n, or "".
func (j *judge) try(ctx context.Context, n int) (string, error) {
	folder := path.Dir(j.lib.Steps[n].Path)
	own := slices.DeleteFunc(slices.Clone(j.lib.Tested), func(f string) bool { return f != folder })
	others := slices.DeleteFunc(slices.Clone(j.lib.Tested), func(f string) bool { return f == folder })
	var slow []*test
	for _, folders := range [][]string{own, others} {
		if err := j.survey(ctx, folders); err != nil {
			return "", err
		}
		var quick []*test
		for _, t := range j.reaching(n, folders) {
			if t.took < modelTime {
				quick = append(quick, t)
			} else {
				slow = append(slow, t)
			}
		}
		if finder, err := j.askTests(ctx, n, quick); finder != "" || err != nil {
			return finder, err
		}
	}
	if finder, err := j.askModels(ctx, n); finder != "" || err != nil {
		return finder, err
	}
	return j.askTests(ctx, n, slow)
}

// reaching returns the tests in the surveyed folders that reach step n, quickest first.
func (j *judge) reaching(n int, folders []string) []*test {
	var tests []*test
	for _, folder := range folders {
		for _, t := range j.tested[folder] {
			if t.reaches[n] != 0 {
				tests = append(tests, t)
			}
		}
	}
	slices.SortFunc(tests, func(a, b *test) int { return cmp.Compare(a.took, b.took) })
	return tests
}

func (j *judge) askTests(ctx context.Context, n int, tests []*test) (string, error) {
	for _, t := range tests {
		o, err := j.runWithout(ctx, n, t)
		switch {
		case err != nil:
			return "", err
		case o.hung:
			return t.String() + " hangs", nil
		case o.failed:
			return t.String() + " fails", nil
		}
	}
	return "", nil
}

// runWithout runs t without step n. A failure counts only if t then passes with
// the step, and a hang only if it does so in good time. Otherwise the machine,
// and not the removal, may be the cause.
func (j *judge) runWithout(ctx context.Context, n int, t *test) (outcome, error) {
	for {
		limit := j.grace + slowdown*t.took
		o, err := j.run(ctx, t, limit, fmt.Sprint("MUTATE_REMOVE=", n))
		if err != nil || !o.failed {
			return o, err
		}
		err = j.runIntact(ctx, t)
		if err != nil || !o.hung || t.took < limit/2 {
			return o, err
		}
	}
}

// askModels runs the checker under each fault that stands for the lack of step n.
func (j *judge) askModels(ctx context.Context, n int) (string, error) {
	for _, tie := range j.lib.Ties {
		if tie.Place != j.lib.Steps[n].Place {
			continue
		}
		check := exec.CommandContext(ctx, filepath.Join(j.lib.Root, "proof", "check.sh"), tie.Model, tie.Fault)
		output, err := check.CombinedOutput()
		if err == nil {
			return fmt.Sprintf("proof/%s.pml fails with %s", tie.Model, tie.Fault), nil
		}
		if check.ProcessState.ExitCode() != 1 { // which says that the model passes even so
			return "", fmt.Errorf("%v: %w\n%s", check, err, output)
		}
	}
	return "", nil
}
