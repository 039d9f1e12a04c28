// Command kmeans shows lockstep embedded in ordinary code: several goroutines
// cluster data sets by calling Cluster, which is in kmeans.go.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/lockstep/lockstep/examples/internal/cli"
	"github.com/lockstep/lockstep/ranks"
)

const callers, most = 4, 10_000_000

func main() { cli.Main("kmeans", run) }

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("kmeans", flag.ContinueOnError)
	points := flags.Int("points", 10_000, "points in a data set")
	k := flags.Int("k", 8, "clusters")
	calls := flags.Int("calls", 10, "data sets for each of four callers")
	n := flags.Int("ranks", 0, "number of ranks, or 0 for one on each core")
	if err := cli.Parse(flags, args, out); err != nil {
		return err
	}
	if err := cmp.Or(cli.Within("k", *k, 1, most), cli.Within("points", *points, *k, most), cli.Within("calls", *calls, 1, most),
		cli.Within("ranks", *n, 0, ranks.MaxRanks)); err != nil {
		return err
	}
	var wg sync.WaitGroup
	var errs [callers]error
	var wrong [callers]bool
	start := time.Now()
	for caller := range callers {
		wg.Go(func() {
			for call := 0; call < *calls && errs[caller] == nil; call++ {
				var labels []int
				_, labels, errs[caller] = Cluster(ctx, blobs(*points, *k, rand.New(rand.NewPCG(uint64(caller), uint64(call)))), *k, *n)
				wrong[caller] = wrong[caller] || errs[caller] == nil && !recovered(labels, *k)
			}
		})
	}
	if wg.Wait(); errors.Join(errs[:]...) != nil {
		return errors.Join(errs[:]...)
	}
	fmt.Fprintf(out, "calls      %d\ntime       %.3f s\n", callers**calls, time.Since(start).Seconds())
	return cli.Verdict(out, !slices.Contains(wrong[:], true))
}

// blobs returns points in which row i belongs to blob i%k, and blobs lie far apart.
func blobs(n, k int, random *rand.Rand) *mat.Dense {
	m := mat.NewDense(n, 4, nil)
	m.Apply(func(i, _ int, _ float64) float64 { return float64(10*(i%k)) + random.Float64() }, m)
	return m
}

// recovered reports whether the clusters are just the blobs.
func recovered(labels []int, k int) bool {
	return slices.Equal(labels[k:], labels[:len(labels)-k]) && len(slices.Compact(slices.Sorted(slices.Values(labels)))) == k
}
