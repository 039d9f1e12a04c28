package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// A program runs once under a value of LOCKSTEP_TUNE. Each run is a new process, since kernels are chosen at start-up.
type program func(ctx context.Context, value string) (sample, error)

// commandProgram times a user's command from start to exit.
func commandProgram(command []string) program {
	return func(ctx context.Context, value string) (sample, error) {
		start := time.Now()
		_, err := execute(ctx, command, value)
		return sample{{Nanoseconds: float64(max(1, time.Since(start)))}}, err
	}
}

// execute runs a command under a value, and returns the end of its output. If it fails, the error holds that.
func execute(ctx context.Context, command []string, value string) ([]byte, error) {
	var output tail
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), "LOCKSTEP_TUNE="+value)
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.WaitDelay = time.Second // a process that the command leaves behind may hold its output open
	cancelWithChildren(cmd)
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start the command: %w", err)
	}
	if err := cmd.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("LOCKSTEP_TUNE=%s %s: %w\n%s", value, strings.Join(command, " "), err, output)
	}
	return output, nil
}

// A tail keeps the end of what is written to it: at least tailBytes, and at most twice that.
type tail []byte

const tailBytes = 64 << 10

func (t *tail) Write(p []byte) (int, error) {
	if *t = append(*t, p...); len(*t) > 2*tailBytes {
		*t = append((*t)[:0], (*t)[len(*t)-tailBytes:]...)
	}
	return len(p), nil
}
