package bench_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/bench"
	"github.com/lockstep/lockstep/bench/internal/channels"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// work is a fixed chain of arithmetic that takes about d.
func work(d time.Duration) func() {
	n := int(float64(d) / perUnit())
	return func() { chain(n) }
}

//go:noinline
func chain(n int) {
	x := uint64(0)
	for range n {
		x = x*x + 3
	}
	runtime.KeepAlive(x)
}

var perUnit = sync.OnceValue(func() float64 {
	const n = 100_000
	var times []time.Duration
	for range 101 {
		start := time.Now()
		chain(n)
		times = append(times, time.Since(start))
	}
	return float64(slices.Min(times)) / n
})

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkWorkBetweenCalls shows what a one-value Allreduce adds to real work.
func BenchmarkWorkBetweenCalls(b *testing.B) {
	compute := work(5 * time.Microsecond)
	b.Run("impl=alone", func(b *testing.B) {
		bench.Run(b, 2, func(*ranks.Comm) func() { return compute })
	})
	b.Run("impl=lockstep", func(b *testing.B) {
		bench.Run(b, 2, func(c *ranks.Comm) func() {
			return func() { compute(); ranks.AllreduceValue(c, 1.5, combine.Sum) }
		})
	})
	b.Run("impl=channels", func(b *testing.B) {
		channels.Run(2, func(p *channels.Peer) {
			x := make([]float64, 1, 16)
			for range b.N {
				compute()
				p.Reduce(x, x, -1)
			}
		})
	})
}

func BenchmarkTeamRun(b *testing.B) {
	team, err := ranks.NewTeam(0)
	must(b, err)
	defer team.Close()
	b.ReportAllocs()
	for b.Loop() {
		err = team.Run(context.Background(), func(*ranks.Comm) error { return nil })
	}
	must(b, err)
}

func BenchmarkProfile(b *testing.B) {
	for _, p := range []*ranks.Profile{nil, {}} {
		b.Run(fmt.Sprint("on=", p != nil), func(b *testing.B) {
			bench.Run(b, 2, func(c *ranks.Comm) func() {
				return func() { ranks.AllreduceValue(c, 1.5, combine.Sum) }
			}, ranks.WithProfile(p))
		})
	}
}

// memory returns the bytes of heap and stacks in use.
func memory() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc + m.StackInuse)
}

// BenchmarkManyRanks times a Barrier and an Allreduce on far more ranks than cores.
func BenchmarkManyRanks(b *testing.B) {
	for _, n := range []int{100, 1000, 10_000} {
		b.Run(fmt.Sprint("ranks=", n), func(b *testing.B) {
			before, during := memory(), 0.0
			bench.Run(b, n, func(c *ranks.Comm) func() {
				step := func() { c.Barrier(); ranks.AllreduceValue(c, 1.5, combine.Sum) }
				if step(); c.Rank() == 0 {
					during = memory()
				}
				return step
			})
			b.ReportMetric((during-before)/float64(n), "B/rank")
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(n)/math.Log2(float64(n)), "ns/(n·log₂n)")
		})
	}
}

// BenchmarkHugeAllreduce reports all that a team allocates to reduce 1 GiB.
func BenchmarkHugeAllreduce(b *testing.B) {
	x := [][]float64{make([]float64, 1<<27), make([]float64, 1<<27)}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b.SetBytes(1 << 30)
	bench.Run(b, 2, func(c *ranks.Comm) func() {
		return func() { ranks.Allreduce(c, x[c.Rank()], x[c.Rank()], combine.Sum) }
	})
	runtime.ReadMemStats(&after)
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/2, "B/rank")
}

// BenchmarkParts reports the speed of AllreduceParts, with one part on each rank, over that of Allreduce.
func BenchmarkParts(b *testing.B) {
	for _, bytes := range []int{8 << 10, 64 << 10, 1 << 20, 16 << 20} {
		b.Run(fmt.Sprint("bytes=", bytes), func(b *testing.B) {
			var ratios []float64
			bench.Run(b, 2, func(c *ranks.Comm) func() {
				j := newJob(2, bytes/8)
				batch := func(call func()) float64 {
					c.Barrier()
					start := time.Now()
					for range 2 + 1<<20/bytes {
						j.next(false)
						call()
					}
					return float64(time.Since(start))
				}
				return func() {
					whole := batch(func() { ranks.Allreduce(c, j.dst(), j.one, combine.Sum) })
					parts := batch(func() { ranks.AllreduceParts(c, j.dst(), [][]float64{j.one}, combine.Sum) })
					if c.Rank() == 0 {
						ratios = append(ratios, whole/parts)
					}
				}
			})
			slices.Sort(ratios)
			b.ReportMetric(ratios[len(ratios)/2], "×Allreduce")
		})
	}
}
