package bench_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/bench"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/ranks"
)

var sizes = []int{8, 64, 256, 1 << 10, 8 << 10, 64 << 10, 1 << 20, 16 << 20}

func random[T combine.Real](n int) []T {
	x, r := make([]T, n), rand.New(rand.NewPCG(1, uint64(n)))
	for i := range x {
		x[i] = T(r.Float64() * 100)
	}
	return x
}

//go:noinline
func loop[T combine.Real](op string, dst, a, b []T) {
	a, b = a[:len(dst)], b[:len(dst)]
	switch op {
	case "Sum":
		for i := range dst {
			dst[i] = a[i] + b[i]
		}
	case "Min":
		for i := range dst {
			dst[i] = min(a[i], b[i])
		}
	case "Max":
		for i := range dst {
			dst[i] = max(a[i], b[i])
		}
	}
}

func timed(b *testing.B, name string, bytes int, f func()) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(bytes))
		b.ReportAllocs()
		for b.Loop() {
			f()
		}
	})
}

func benchmarkInto[T combine.Real](b *testing.B) {
	for i, op := range []combine.Op[T]{combine.Sum[T], combine.Min[T], combine.Max[T]} {
		opName := []string{"Sum", "Min", "Max"}[i]
		for _, bytes := range sizes {
			n := bytes / elem.Size[T]()
			dst, x, y := make([]T, n), random[T](n), random[T](n)
			slices.Reverse(y)
			name := fmt.Sprintf("op=%s/type=%T/bytes=%d/impl=", opName, x[0], bytes)
			timed(b, name+"loop", bytes, func() { loop(opName, dst, x, y) })
			timed(b, name+"lockstep", bytes, func() { _ = combine.Into(dst, x, y, op) })
		}
	}
}

func BenchmarkInto(b *testing.B) {
	benchmarkInto[float64](b)
	benchmarkInto[float32](b)
	benchmarkInto[int32](b)
}

var sink float64

//go:noinline
func loopSum(x []float64) (sum float64) {
	for _, v := range x {
		sum += v
	}
	return sum
}

func BenchmarkFold(b *testing.B) {
	for _, bytes := range sizes {
		x, name := random[float64](bytes/8), fmt.Sprintf("op=Sum/type=float64/bytes=%d/impl=", bytes)
		timed(b, name+"loop", bytes, func() { sink = loopSum(x) })
		timed(b, name+"lockstep", bytes, func() { sink = combine.Fold(0, x, combine.Sum) })
	}
}

// BenchmarkHalf sets half precision beside float32, on as many elements. The operands
// of a call take from 64 to 384 KiB in all, so they are in the L2 and not the L1.
func BenchmarkHalf(b *testing.B) {
	const n = 32 << 10
	// These are normal numbers, and their sums finite, in both formats.
	half := func(r *rand.Rand) uint16 { return uint16(0x3800 + r.IntN(0x800) + r.IntN(2)<<15) }
	single := func(r *rand.Rand) float32 { return float32(r.NormFloat64()) }
	for _, c := range []struct {
		name              string
		float32           combine.Op[float32]
		float16, bfloat16 combine.Op[uint16]
	}{
		{"Sum", combine.Sum[float32], combine.SumFloat16[uint16], combine.SumBFloat16[uint16]},
		{"Min", combine.Min[float32], combine.MinFloat16[uint16], combine.MinBFloat16[uint16]},
		{"Max", combine.Max[float32], combine.MaxFloat16[uint16], combine.MaxBFloat16[uint16]},
	} {
		name := fmt.Sprintf("op=%s/elements=%d/type=", c.name, n)
		benchmarkElements(b, name+"float32", n, single, c.float32)
		benchmarkElements(b, name+"Float16", n, half, c.float16)
		benchmarkElements(b, name+"BFloat16", n, half, c.bfloat16)
	}
}

func benchmarkElements[T any](b *testing.B, name string, n int, draw func(*rand.Rand) T, op combine.Op[T]) {
	dst, x, y, r := make([]T, n), make([]T, n), make([]T, n), rand.New(rand.NewPCG(1, 2))
	for i := range n {
		x[i], y[i] = draw(r), draw(r)
	}
	timed(b, "call=Into/"+name, n*elem.Size[T](), func() { _ = combine.Into(dst, x, y, op) })
	timed(b, "call=Fold/"+name, n*elem.Size[T](), func() { dst[0] = combine.Fold(y[0], x, op) })
}

func BenchmarkExactSum(b *testing.B) {
	const n = 1_000_000
	for _, data := range []struct {
		name string
		draw func(*rand.Rand) float64
	}{
		{"uniform", (*rand.Rand).Float64},
		{"constant", func(*rand.Rand) float64 { return 0.1 }},
		{"wide", func(r *rand.Rand) float64 { return math.Ldexp(r.NormFloat64(), r.IntN(2000)-1000) }},
	} {
		x, r := make([]float64, n), rand.New(rand.NewPCG(1, 2))
		for i := range x {
			x[i] = data.draw(r)
		}
		timed(b, "data="+data.name+"/impl=loop", 8*n, func() { sink = loopSum(x) })
		b.Run("data="+data.name+"/impl=lockstep", func(b *testing.B) {
			b.SetBytes(8 * n)
			b.ReportAllocs()
			bench.Run(b, 1, func(c *ranks.Comm) func() { return func() { sink = ranks.ExactSum(c, x) } })
		})
	}
}

// BenchmarkCollectorDelay reports how long the collector takes to stop the world
// while another goroutine is in 256 MB calls.
func BenchmarkCollectorDelay(b *testing.B) {
	x, y := random[float64](32<<20), random[float64](32<<20)
	var done atomic.Bool
	defer done.Store(true)
	go func() {
		for !done.Load() {
			_ = combine.Into(x, x, y, combine.Max)
			sink = combine.Fold(0, x, combine.Sum)
		}
	}()
	stops := func() *metrics.Float64Histogram {
		sample := []metrics.Sample{{Name: "/sched/pauses/stopping/gc:seconds"}}
		metrics.Read(sample)
		return sample[0].Value.Float64Histogram()
	}
	before := stops()
	for b.Loop() {
		runtime.GC()
	}
	var delays []float64
	for i, count := range stops().Counts {
		delays = append(delays, slices.Repeat([]float64{before.Buckets[i+1] * 1e6}, int(count-before.Counts[i]))...)
	}
	b.ReportMetric(delays[len(delays)/2], "median-stop-µs")
	b.ReportMetric(delays[len(delays)*99/100], "p99-stop-µs")
}
