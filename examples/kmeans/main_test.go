package main

import (
	"context"
	"errors"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/lockstep/lockstep/examples/internal/clitest"
)

func TestConcurrentCallersRecoverTheirBlobs(t *testing.T) {
	for _, n := range []string{"0", "1", "5"} {
		clitest.Verifies(t, run, "-ranks", n, "-points", "203", "-k", "7")
	}
}

func TestCentresAreMeansEvenAfterACancelledCall(t *testing.T) {
	points := mat.NewDense(4, 1, []float64{0, 10, 2, 14})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := Cluster(ctx, points, 2, 3); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled call gave %v", err)
	}
	if centres, _, err := Cluster(t.Context(), points, 2, 3); err != nil || !mat.Equal(centres, mat.NewDense(2, 1, []float64{1, 12})) {
		t.Errorf("got %v, %v", centres, err)
	}
}

func TestBadFlags(t *testing.T) {
	clitest.Refuses(t, run, map[string]string{"-k 0": "-k 0", "-points 3": "-points 3", "-ranks -1": "-1"})
}
