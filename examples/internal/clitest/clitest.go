// Package clitest runs the example programs in their tests.
package clitest

import (
	"context"
	"io"
	"strings"
	"testing"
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
