package ranks_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// giant asks for the cases that take gigabytes or many seconds.
func giant() bool { return os.Getenv("LOCKSTEP_TEST_GIANT") != "" && !testing.Short() && !race.Enabled }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// try runs f, and turns a hang into an error that says who waits for whom.
func try(t *testing.T, n int, f func(*ranks.Comm), opts ...ranks.Option) error {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	return ranks.Run(ctx, n, func(c *ranks.Comm) error { f(c); return nil }, opts...)
}

func run(t *testing.T, n int, f func(*ranks.Comm), opts ...ranks.Option) {
	t.Helper()
	if err := try(t, n, f, opts...); err != nil {
		t.Fatalf("%d ranks: %v", n, err)
	}
}

// check fails the run from inside a rank.
func check(ok bool, format string, args ...any) {
	if !ok {
		panic(fmt.Sprintf(format, args...))
	}
}

func same[T comparable](what string, got, want []T) {
	if !slices.Equal(got, want) {
		i := 0
		for i < min(len(got), len(want)) && got[i] == want[i] {
			i++
		}
		panic(fmt.Sprintf("%s: %d elements, want %d; from element %d got %v, want %v",
			what, len(got), len(want), i, got[i:min(len(got), i+4)], want[i:min(len(want), i+4)]))
	}
}

func tabulate[T any](n int, f func(i int) T) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = f(i)
	}
	return x
}

func grid(dims ...int) topo.Cart { return must(topo.NewCart(dims, nil)) }

var mix = combine.Func(oracle.Mix)

// settled is try for programs whose report must always read the same.
func settled(t *testing.T, n int, f func(*ranks.Comm)) error {
	team := must(ranks.NewTeam(n))
	defer team.Close()
	return team.RunSettled(t.Context(), func(c *ranks.Comm) error { f(c); return nil })
}
