// Package clitest runs the example programs in their tests.
package clitest

import (
	"context"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testkit/mpitest"
)

// A Program is an example's run function.
type Program func(ctx context.Context, args []string, out io.Writer) error

// Verifies runs the program, which must succeed, and returns what it printed.
func Verifies(t *testing.T, run Program, args ...string) string {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), args, &out); err != nil || !strings.Contains(out.String(), "verified") {
		t.Fatalf("%v: %v\n%s", args, err, &out)
	}
	return out.String()
}

// Refuses checks that each command line fails before printing anything, with one
// line that holds the text given for it.
func Refuses(t *testing.T, run Program, lines map[string]string) {
	t.Helper()
	for line, want := range lines {
		var out strings.Builder
		err := run(t.Context(), strings.Fields(line), &out)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || out.Len() > 0 {
			t.Errorf("%s: got %v after %q, want one line naming %s", line, err, &out, want)
		}
	}
}

// A Launcher runs the program under an MPI, in three processes. That must succeed, and
// give one verdict at most. It returns what they printed.
type Launcher func(args ...string) string

// UnderMPIs builds the program in the current folder, and calls f for each MPI that there is.
// Under MPICH, the processes lie in two network namespaces.
func UnderMPIs(t *testing.T, f func(*testing.T, Launcher)) {
	mpis, program := mpitest.MPIs(t), filepath.Join(t.TempDir(), "program")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", program)
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	for _, m := range mpis {
		t.Run(m.Name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			f(t, func(args ...string) string { return launch(t, m, program, args) })
		})
	}
}

var crossed = regexp.MustCompile(`bytes between the hosts: \d{4}`)

func launch(t *testing.T, m mpitest.MPI, program string, args []string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := m.Command(ctx, 3, mpitest.TCP, nil, program, args...)
	if m.Kind == "mpich" {
		cmd = m.CommandOnTwoHosts(ctx, 3, program, args...)
	}
	out, err := cmd.CombinedOutput()
	if err != nil || strings.Count(string(out), "verdict") > 1 || m.Kind == "mpich" && !crossed.Match(out) {
		t.Fatalf("%v: %v\n%s", args, err, out)
	}
	return string(out)
}

// SameLine checks that a launch is verified, and that its line with this name reads as in an earlier run.
func SameLine(t *testing.T, name, launched, alone string) {
	t.Helper()
	line := regexp.MustCompile(name + ` .*\n`).FindString(alone)
	if line == "" || !strings.Contains(launched, line) || !strings.Contains(launched, "verified") {
		t.Errorf("in one process it prints\n%sand in several\n%s", alone, launched)
	}
}
