package peers_test

import (
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/bench/peers/stats"
	"github.com/lockstep/lockstep/examples/cg/nascg"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// forkJoin is NAS CG without lockstep, on the same kernels. A step forks only once,
// and the caller takes a share.
func forkJoin(class nascg.Class, parts []nascg.Rows) (zeta float64) {
	n := class.N
	x := slices.Repeat([]float64{1}, n)
	z, r, p, q := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	sums := make([][16]float64, len(parts)) // a line apart
	parallel := func(f func(part, lo, hi int) float64) (sum float64) {
		var g errgroup.Group
		for part := len(parts) - 1; part >= 0; part-- {
			share := func() error {
				lo, hi := topo.Block(n, len(parts), part)
				sums[part][0] = f(part, lo, hi)
				return nil
			}
			if part > 0 {
				g.Go(share)
			} else {
				_ = share()
			}
		}
		_ = g.Wait()
		for i := range sums {
			sum += sums[i][0]
		}
		return sum
	}
	for range nascg.Rounds {
		clear(z)
		copy(r, x)
		copy(p, x)
		rho := nascg.Dot(r, r)
		for range nascg.Steps {
			alpha := rho / parallel(func(part, lo, hi int) float64 {
				parts[part].Times(q[lo:hi], p)
				return nascg.Dot(p[lo:hi], q[lo:hi])
			})
			// These loops take less time than a fork.
			next := 0.0
			for i := range z {
				z[i] += alpha * p[i]
				r[i] -= alpha * q[i]
				next += r[i] * r[i]
			}
			beta := next / rho
			for i := range p {
				p[i] = r[i] + beta*p[i]
			}
			rho = next
		}
		zeta = class.Shift + 1/nascg.Dot(x, z)
		norm := math.Sqrt(nascg.Dot(z, z))
		for i := range x {
			x[i] = z[i] / norm
		}
	}
	return zeta
}

// BenchmarkCG reports lockstep's speed-up over one rank and over errgroup, in
// interleaved rounds.
func BenchmarkCG(b *testing.B) {
	for _, name := range []string{"S", "A"} {
		class := nascg.Classes[name]
		cut := func(n int) (parts []nascg.Rows) {
			for i := range n {
				parts = append(parts, class.Rows(topo.Block(class.N, n, i)))
			}
			return parts
		}
		onRanks := func(parts []nascg.Rows) (zeta float64) {
			if err := ranks.Run(b.Context(), len(parts), func(c *ranks.Comm) error {
				if result := class.Solve(c, parts[c.Rank()]); c.Rank() == 0 {
					zeta = result
				}
				return nil
			}); err != nil {
				b.Fatal(err)
			}
			return zeta
		}
		b.Run("class="+name, func(b *testing.B) {
			whole, parts := cut(1), cut(runtime.GOMAXPROCS(0))
			solvers := []func() float64{
				func() float64 { return onRanks(parts) },
				func() float64 { return onRanks(whole) },
				func() float64 { return forkJoin(class, parts) },
			}
			var overOne, overErrgroup []float64
			for b.Loop() {
				times := stats.Round(len(solvers), func(i int) float64 {
					start := time.Now()
					if zeta := solvers[i](); !class.Verify(zeta) {
						b.Fatalf("solver %d gave %v", i, zeta)
					}
					return float64(time.Since(start))
				})
				overOne, overErrgroup = append(overOne, times[1]/times[0]), append(overErrgroup, times[2]/times[0])
			}
			b.ReportMetric(stats.Median(overOne), "×one-rank")
			b.ReportMetric(stats.Median(overErrgroup), "×errgroup")
		})
	}
}
