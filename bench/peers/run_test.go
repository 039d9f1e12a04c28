package peers_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"github.com/lockstep/lockstep/bench/peers/stats"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// A dot is a library function that uses so many goroutines. With no x it does nothing in them.
type dot func(ctx context.Context, n int, x, y []float64) (float64, error)

func dotByRun(ctx context.Context, n int, x, y []float64) (total float64, err error) {
	err = ranks.Run(ctx, n, func(c *ranks.Comm) error {
		if x == nil {
			return nil
		}
		lo, hi := c.Block(len(x))
		if sum := ranks.AllreduceValue(c, floats.Dot(x[lo:hi], y[lo:hi]), combine.Sum); c.Rank() == 0 {
			total = sum
		}
		return nil
	}, ranks.WithPinning(false))
	return total, err
}

func dotByErrgroup(ctx context.Context, n int, x, y []float64) (float64, error) {
	group, _ := errgroup.WithContext(ctx)
	sums := make([]float64, n)
	for i := range n {
		group.Go(func() error {
			lo, hi := topo.Block(len(x), n, i)
			sums[i] = floats.Dot(x[lo:hi], y[lo:hi])
			return nil
		})
	}
	err := group.Wait()
	return floats.Sum(sums), err
}

// BenchmarkUnpinnedRun reports the throughput of Run over errgroup's, as the median of interleaved rounds.
func BenchmarkUnpinnedRun(b *testing.B) {
	for _, job := range []struct{ length, callers, calls int }{{0, 1, 2000}, {200_000, 1, 100}, {200_000, 16, 10}} {
		b.Run(fmt.Sprintf("elements=%d/callers=%d", job.length, job.callers), func(b *testing.B) {
			var x []float64
			for range job.length {
				x = append(x, 2)
			}
			y := append([]float64(nil), x...)
			var ratios, ours []float64
			for b.Loop() {
				times := stats.Round(2, func(i int) float64 {
					return timeCallers(b, []dot{dotByRun, dotByErrgroup}[i], job.callers, job.calls, x, y)
				})
				ratios, ours = append(ratios, times[1]/times[0]), append(ours, times[0])
			}
			b.ReportMetric(stats.Median(ratios), "×errgroup")
			b.ReportMetric(stats.Median(ours), "ns/op")
		})
	}
}

// timeCallers returns the nanoseconds for each call.
func timeCallers(b *testing.B, f dot, callers, calls int, x, y []float64) float64 {
	var all sync.WaitGroup
	n, start := runtime.GOMAXPROCS(0), time.Now()
	for range callers {
		all.Go(func() {
			for range calls {
				if got, err := f(b.Context(), n, x, y); err != nil || got != float64(4*len(x)) {
					b.Errorf("got %v and %v", got, err)
				}
			}
		})
	}
	all.Wait()
	return float64(time.Since(start)) / float64(callers*calls)
}
