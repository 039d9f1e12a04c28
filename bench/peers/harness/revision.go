package harness

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/ranks"
)

// This file races lockstep against itself. That contestant is the very command that
// runs the race, built on another revision or given another environment, and run with -serve.

// StartRevision builds a command, such as "./compare", on the library as it was at a git revision, and starts it.
func (f *Field[J]) StartRevision(ctx context.Context, revision, command string) (*Process, error) {
	program, err := f.BuildRevision(ctx, revision, command, nil)
	if err != nil {
		return nil, err
	}
	return f.StartServed(ctx, program)
}

// BuildRevision builds such a command, and returns the program. First amend, if not nil, is given the directory of that library.
func (f *Field[J]) BuildRevision(ctx context.Context, revision, command string, amend func(library string) error) (string, error) {
	commit, err := exec.CommandContext(ctx, "git", "rev-parse", "--verify", "--end-of-options", revision+"^{commit}").Output()
	if err != nil {
		return "", fmt.Errorf("git finds no revision %q: %w", revision, err)
	}
	library, program, modfile := filepath.Join(f.dir, "revision"), filepath.Join(f.dir, "served"), filepath.Join(f.dir, "go.mod")
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(name)
		if err == nil {
			err = os.WriteFile(filepath.Join(f.dir, name), text, 0o666)
		}
		if err != nil {
			return "", err
		}
	}
	for _, step := range [][]string{
		{"git", "clone", "--quiet", "--no-checkout", "../..", library},
		{"git", "-C", library, "switch", "--quiet", "--detach", strings.TrimSpace(string(commit))},
		{"go", "mod", "edit", "-replace", "github.com/lockstep/lockstep=" + library, modfile},
	} {
		if err := RunCommand(ctx, step...); err != nil {
			return "", err
		}
	}
	if amend != nil {
		if err := amend(library); err != nil {
			return "", err
		}
	}
	f.Versions = append(f.Versions, "lockstep at "+revision)
	// With -trimpath, Go's build cache serves the next race, whose clone lies elsewhere.
	return program, RunCommand(ctx, "go", "build", "-trimpath", "-tags", "revision", "-modfile", modfile, "-o", program, command)
}

// StartServed starts a program that calls Serve, with more variables in its environment.
func (f *Field[J]) StartServed(ctx context.Context, program string, env ...string) (*Process, error) {
	return f.Start(1, func(pipes string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, program, "-serve", pipes, "-ranks", strconv.Itoa(f.Ranks))
		cmd.Env = append(os.Environ(), env...)
		return cmd
	})
}

// Serve answers orders of one line for a whole team, as a C contestant does for one rank.
func Serve(s *Settings, answer func(team *ranks.Team, order string) (Result, error)) error {
	team, err := ranks.NewTeam(s.Ranks)
	if err != nil {
		return err
	}
	defer team.Close()
	return Answer(s.Pipes, 0, func(order string) (Result, error) { return answer(team, order) })
}

// Answer answers the orders of one line that come on one of the pipes in a directory, until it is told to stop.
func Answer(pipes string, pipe int, answer func(order string) (Result, error)) error {
	orders, err := os.Open(filepath.Join(pipes, fmt.Sprint("orders.", pipe)))
	if err != nil {
		return err
	}
	defer orders.Close()
	replies, err := os.OpenFile(filepath.Join(pipes, "replies"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer replies.Close()
	for reader := bufio.NewReader(orders); ; {
		order, err := reader.ReadString('\n')
		if order == orderToStop || errors.Is(err, io.EOF) {
			return nil
		}
		var r Result
		if err == nil {
			r, err = answer(order)
		}
		if err != nil {
			return err
		}
		fmt.Fprintf(replies, "%.0f %.0f\n", r.Nanoseconds, r.Checksum)
	}
}
