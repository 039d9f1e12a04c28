//go:build unix

package bench_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/bench/internal/channels"
	"github.com/lockstep/lockstep/ranks"
)

// beside keeps a command running until stop is called.
func beside(b *testing.B, command ...string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	other := exec.CommandContext(ctx, command[0], command[1:]...)
	must(b, other.Start())
	return func() {
		cancel()
		_ = other.Wait() // it has been killed
	}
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
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "lockstep-"+unit)
	b.ReportMetric(median(theirs), "channels-"+unit)
	b.ReportMetric(median(ratios), "lockstep/channels")
}

func stopwatch() func() time.Duration {
	start := time.Now()
	return func() time.Duration { return time.Since(start) }
}

// BenchmarkBusyNeighbours times steps in which the ranks take turns to work for
// longer, beside busy processes: none, one, and one for each core.
func BenchmarkBusyNeighbours(b *testing.B) {
	for _, longer := range []time.Duration{70 * time.Microsecond, 2 * time.Microsecond} {
		turns := [2]func(){work(longer), work(longer * 2 / 7)}
		p := program{int(200 * time.Millisecond / longer), func(rank, step int) { turns[(rank+step)%2]() }}
		for _, busy := range []int{0, 1, runtime.NumCPU()} {
			for i, opts := range [][]ranks.Option{nil, {ranks.WithPinning(false)}, {ranks.WithPinning(true)}} {
				b.Run(fmt.Sprintf("step=%v/busy=%d/pinning=%s", longer, busy, []string{"default", "off", "on"}[i]), func(b *testing.B) {
					for range busy {
						b.Cleanup(beside(b, "sh", "-c", "while :; do :; done"))
					}
					p.race(b, "µs/step", stopwatch(), opts...)
				})
			}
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

// BenchmarkSharedCores times steps of 100 µs of work and a barrier, for a team
// alone and then beside another on the same cores, in turn.
func BenchmarkSharedCores(b *testing.B) {
	compute := work(100 * time.Microsecond)
	team := func() float64 {
		watch := stopwatch()
		must(b, ranks.Run(b.Context(), 0, func(c *ranks.Comm) error {
			for range 3000 {
				compute()
				c.Barrier()
			}
			return nil
		}))
		return float64(watch())
	}
	slowdown := func(b *testing.B, shared func() float64) {
		var ratios []float64
		for b.Loop() {
			time.Sleep(300 * time.Millisecond) // until the team has forgotten its company
			alone := team()
			ratios = append(ratios, shared()/alone)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(median(ratios), "shared/alone")
	}
	b.Run("beside=nothing", func(b *testing.B) {
		for b.Loop() {
			team()
		}
	})
	b.Run("beside=team", func(b *testing.B) {
		slowdown(b, func() float64 {
			other := make(chan float64)
			go func() { other <- team() }()
			return max(team(), <-other)
		})
	})
	b.Run("beside=process", func(b *testing.B) {
		slowdown(b, func() float64 {
			defer beside(b, os.Args[0], "-test.run=^$", "-test.bench=SharedCores/beside=nothing", "-test.benchtime=1m")()
			time.Sleep(100 * time.Millisecond)
			return team()
		})
	})
}
