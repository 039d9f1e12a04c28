//go:build unix

package bench_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/bench/internal/channels"
	"github.com/lockstep/lockstep/ranks"
)

// beside keeps a command running until the benchmark ends.
func beside(b *testing.B, command ...string) {
	ctx, cancel := context.WithCancel(context.Background())
	other := exec.CommandContext(ctx, command[0], command[1:]...)
	must(b, other.Start())
	b.Cleanup(func() {
		cancel()
		_ = other.Wait() // it has been killed
	})
}

// A program makes so many steps on two ranks, each of work and then a barrier.
type program struct {
	steps int
	work  func(rank, step int)
}

func (p program) loop(rank int, barrier func()) {
	for step := range p.steps {
		p.work(rank, step)
		barrier()
	}
}

// race runs p on ranks and on channels in turn, and reports the medians of what a
// step costs by the meter, and of their ratio.
func (p program) race(b *testing.B, unit string, meter func() time.Duration, opts ...ranks.Option) {
	cost := func(run func()) float64 {
		before := meter()
		run()
		return float64(meter()-before) / 1e3 / float64(p.steps)
	}
	var ours, theirs, ratios []float64
	for b.Loop() {
		x := cost(func() {
			must(b, ranks.Run(b.Context(), 2, func(c *ranks.Comm) error { p.loop(c.Rank(), c.Barrier); return nil }, opts...))
		})
		y := cost(func() { channels.Run(2, func(peer *channels.Peer) { p.loop(peer.Rank, peer.Barrier) }) })
		ours, theirs, ratios = append(ours, x), append(theirs, y), append(ratios, x/y)
	}
	median := func(x []float64) float64 { return slices.Sorted(slices.Values(x))[len(x)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "lockstep-"+unit)
	b.ReportMetric(median(theirs), "channels-"+unit)
	b.ReportMetric(median(ratios), "lockstep/channels")
}

func stopwatch() func() time.Duration {
	start := time.Now()
	return func() time.Duration { return time.Since(start) }
}

// BenchmarkBusyNeighbours times steps in which the ranks take turns to work for 70
// and for 20 µs, beside busy processes: none, one, and one for each core.
func BenchmarkBusyNeighbours(b *testing.B) {
	turns := [2]func(){work(70 * time.Microsecond), work(20 * time.Microsecond)}
	p := program{3000, func(rank, step int) { turns[(rank+step)%2]() }}
	for _, busy := range []int{0, 1, runtime.NumCPU()} {
		for i, opts := range [][]ranks.Option{nil, {ranks.WithPinning(false)}, {ranks.WithPinning(true)}} {
			b.Run(fmt.Sprintf("busy=%d/pinning=%s", busy, []string{"default", "off", "on"}[i]), func(b *testing.B) {
				for range busy {
					beside(b, "sh", "-c", "while :; do :; done")
				}
				p.race(b, "µs/step", stopwatch(), opts...)
			})
		}
	}
}

// BenchmarkWaitingForADevice reports the CPU time of steps in which rank 0 blocks for 300 µs.
func BenchmarkWaitingForADevice(b *testing.B) {
	p := program{500, func(rank, _ int) {
		if timeout := unix.NsecToTimeval(300_000); rank == 0 {
			_, _ = unix.Select(0, nil, nil, nil, &timeout) // a signal only shortens one step
		}
	}}
	cpu := func() time.Duration {
		var usage unix.Rusage
		must(b, unix.Getrusage(unix.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	b.Run("spin=default", func(b *testing.B) { p.race(b, "CPU-µs/step", cpu) })
	b.Run("spin=0", func(b *testing.B) { p.race(b, "CPU-µs/step", cpu, ranks.WithSpin(0)) })
}

// BenchmarkSharedCores times 1,000 steps of 100 µs of work and a barrier, for
// a team alone and beside another on the same cores.
func BenchmarkSharedCores(b *testing.B) {
	compute := work(100 * time.Microsecond)
	team := func() error {
		return ranks.Run(b.Context(), 0, func(c *ranks.Comm) error {
			for range 1000 {
				compute()
				c.Barrier()
			}
			return nil
		})
	}
	alone := func(b *testing.B) {
		for b.Loop() {
			must(b, team())
		}
	}
	b.Run("beside=nothing", alone)
	b.Run("beside=team", func(b *testing.B) {
		for b.Loop() {
			other := make(chan error)
			go func() { other <- team() }()
			must(b, team())
			must(b, <-other)
		}
	})
	b.Run("beside=process", func(b *testing.B) {
		beside(b, os.Args[0], "-test.run=^$", "-test.bench=SharedCores/beside=nothing", "-test.benchtime=10m")
		time.Sleep(200 * time.Millisecond)
		alone(b)
	})
}
