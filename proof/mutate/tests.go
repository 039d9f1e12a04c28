package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/lockstep/lockstep/proof/source"
)

// A test is one top-level test, example or fuzz corpus.
type test struct {
	folder, name string
	binary       string
	took         time.Duration // with nothing removed
	reaches      []byte        // by step: 1 or 0
}

func (t *test) String() string { return t.folder + "." + t.name }

// An outcome is how a run of a test ended.
type outcome struct {
	failed, hung bool // a hang is a failure too
	took         time.Duration
	output       []byte
}

// longestTest is the limit for a test with nothing removed.
const longestTest = 10 * time.Minute

// survey compiles the tests of the folders, and runs each with nothing removed.
// It does so only once for a folder.
func (j *judge) survey(ctx context.Context, folders []string) error {
	for _, folder := range folders {
		if _, done := j.tested[folder]; done {
			continue
		}
		tests, err := j.compile(ctx, folder)
		if err != nil {
			return err
		}
		for _, t := range tests {
			if err := j.trace(ctx, t); err != nil {
				return err
			}
		}
		j.tested[folder] = tests
	}
	return nil
}

func (j *judge) compile(ctx context.Context, folder string) ([]*test, error) {
	binary := filepath.Join(j.work, strings.ReplaceAll(folder, "/", "-")+".test.exe") // Windows needs the ending
	_, err := source.Go(ctx, j.lib.Root, "test", "-c", "-vet=off", "-overlay", filepath.Join(j.work, overlayName), "-o", binary, "./"+folder)
	if err != nil {
		return nil, err
	}
	list := exec.CommandContext(ctx, binary, "-test.list", "^(Test|Example|Fuzz)")
	list.Dir = filepath.Join(j.lib.Root, folder)
	names, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("listing the tests of %s: %w", folder, err)
	}
	var tests []*test
	for name := range strings.FieldsSeq(string(names)) {
		if t := (&test{folder: folder, name: name, binary: binary}); j.tests.MatchString(t.String()) {
			tests = append(tests, t)
		}
	}
	return tests, nil
}

// trace finds which steps t reaches, and how long it takes.
func (j *judge) trace(ctx context.Context, t *test) error {
	log := filepath.Join(j.work, "reached")
	if err := os.WriteFile(log, make([]byte, len(j.lib.Steps)), 0o600); err != nil {
		return err
	}
	err := j.runIntact(ctx, t, "MUTATE_LOG="+log)
	if err != nil {
		return err
	}
	t.reaches, err = os.ReadFile(log)
	return err
}

// runIntact runs t with nothing removed, and notes its time.
func (j *judge) runIntact(ctx context.Context, t *test, env ...string) error {
	o, err := j.run(ctx, t, longestTest, env...)
	if err == nil && o.failed {
		return fmt.Errorf("%v fails with nothing removed:\n%s", t, o.output)
	}
	t.took = o.took
	return err
}

// run runs t in a process of its own, which is killed at the limit.
func (j *judge) run(ctx context.Context, t *test, limit time.Duration, env ...string) (outcome, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(limited, t.binary, "-test.run", "^"+t.name+"$", "-test.failfast", "-test.paniconexit0")
	cmd.Dir = filepath.Join(j.lib.Root, t.folder)
	// A test that crashes leaves its temporary files, so they go where ours do.
	cmd.Env = append(cmd.Environ(), "TMPDIR="+j.work, "MUTATE_LIMIT="+limit.String(), fmt.Sprint("MUTATE_PID=", os.Getpid()))
	cmd.Env = append(cmd.Env, env...)
	cmd.WaitDelay = time.Second // a process that it has started may hold its output open
	start := time.Now()
	output, err := cmd.CombinedOutput()
	_, failed := errors.AsType[*exec.ExitError](err)
	if failed || ctx.Err() != nil {
		err = ctx.Err()
	}
	return outcome{failed, failed && limited.Err() != nil, time.Since(start), output}, err
}
