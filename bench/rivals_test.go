package bench_test

import (
	"fmt"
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

func median(x []float64) float64 { return slices.Sorted(slices.Values(x))[len(x)/2] }

// A score holds the nanoseconds that we and a rival took, by turns, so that both saw the same machine.
type score struct{ ours, theirs, speedUps []float64 }

func (s *score) add(ours, theirs float64) {
	s.ours, s.theirs, s.speedUps = append(s.ours, ours), append(s.theirs, theirs), append(s.speedUps, theirs/ours)
}

// report gives the medians of our time, of the rival's, and of our speed over the rival's.
func (s *score) report(b *testing.B, rival string) {
	b.ReportMetric(median(s.ours), "ns/op")
	b.ReportMetric(median(s.theirs), rival+"-ns/op")
	b.ReportMetric(median(s.speedUps), "×"+rival)
}

// BenchmarkShortJob starts a job on every core and waits for it, against goroutines and a WaitGroup. Between
// two jobs the caller sleeps for the gap, untimed. A turn is the mean of its jobs, so that slow starts count.
func BenchmarkShortJob(b *testing.B) {
	const short = 25 * time.Microsecond
	for _, load := range []struct {
		by        string
		work, gap time.Duration
		opts      []ranks.Option
	}{
		{"Team.Run", short, time.Millisecond, nil},
		{"Run", short, time.Millisecond, nil},
		{"Team.Run", short, 0, nil},
		{"pinned-Run", 0, 0, []ranks.Option{ranks.WithPinning(true)}},
	} {
		b.Run(fmt.Sprintf("by=%s/work=%dus/gap=%dms", load.by, load.work.Microseconds(), load.gap.Milliseconds()), func(b *testing.B) {
			job := work(load.work)
			body := func(*ranks.Comm) error { job(); return nil } //nolint:unparam // it is a rank's function
			team, err := ranks.NewTeam(0)
			must(b, err)
			defer team.Close()
			n, ours := team.Size(), func() { must(b, team.Run(b.Context(), body)) }
			if load.by != "Team.Run" {
				must(b, team.Close()) // an open team would hold the cores
				ours = func() { must(b, ranks.Run(b.Context(), 0, body, load.opts...)) }
			}
			theirs := func() {
				var wg sync.WaitGroup
				for range n {
					wg.Go(job)
				}
				wg.Wait()
			}
			var s score
			for b.Loop() {
				s.add(timeJobs(ours, load.gap), timeJobs(theirs, load.gap))
			}
			s.report(b, "WaitGroup")
		})
	}
}

// timeJobs returns the mean time of the jobs of 10 ms. Those of the 5 ms before are untimed, since the other
// contestant's threads may still be spinning.
func timeJobs(job func(), gap time.Duration) float64 {
	const untimed, timed = 5 * time.Millisecond, 10 * time.Millisecond
	total, jobs := time.Duration(0), 0
	for turn := time.Now(); jobs == 0 || time.Since(turn) < untimed+timed; {
		time.Sleep(gap)
		start := time.Now()
		if job(); start.Sub(turn) >= untimed {
			total, jobs = total+time.Since(start), jobs+1
		}
	}
	return float64(total) / float64(jobs)
}

// timeCalls returns the mean time of so many calls, between two barriers.
func timeCalls(calls int, barrier, call func()) float64 {
	barrier()
	start := time.Now()
	for range calls {
		call()
	}
	barrier()
	return float64(time.Since(start)) / float64(calls)
}

// raceCalls times two ways to do one thing, on a rank for each core.
func raceCalls(b *testing.B, rival string, setup func(*ranks.Comm) (ours, theirs func())) {
	const calls = 500
	var s score
	bench.Run(b, 0, func(c *ranks.Comm) func() {
		ours, theirs := setup(c)
		return func() {
			if x, y := timeCalls(calls, c.Barrier, ours), timeCalls(calls, c.Barrier, theirs); c.Rank() == 0 {
				s.add(x, y)
			}
		}
	})
	s.report(b, rival)
}

// BenchmarkShortParts times AllreduceParts of three parts of one element on each rank, against a loop and an Allreduce.
func BenchmarkShortParts(b *testing.B) {
	raceCalls(b, "loop+Allreduce", func(c *ranks.Comm) (ours, theirs func()) {
		x := make([]float64, 32) // whole lines, so that ranks share none
		dst, sum, parts := x[0:1], x[1:2], [][]float64{x[2:3], x[3:4], x[4:5]}
		return func() { ranks.AllreduceParts(c, dst, parts, combine.Sum) }, func() {
			sum[0] = 0
			for _, part := range parts {
				sum[0] += part[0]
			}
			ranks.Allreduce(c, dst, sum, combine.Sum)
		}
	})
}

// BenchmarkShortFor times For(100, 0) with an addition for each index, against Block and a Barrier.
func BenchmarkShortFor(b *testing.B) {
	raceCalls(b, "Block+Barrier", func(c *ranks.Comm) (ours, theirs func()) {
		body := func(lo, hi int) {
			sum := 0
			for i := lo; i < hi; i++ {
				sum += i
			}
			runtime.KeepAlive(sum)
		}
		return func() { c.For(100, 0, body) }, func() { body(c.Block(100)); c.Barrier() }
	})
}

// BenchmarkOversubscribed times calls on 3 to 32 ranks against channels. With -cpu 2, they share two cores on any machine.
func BenchmarkOversubscribed(b *testing.B) {
	for _, bytes := range []int{0, 8, 3000, 100_000} {
		name := fmt.Sprint("call=Allreduce/bytes=", bytes)
		if bytes == 0 {
			name = "call=Barrier"
		}
		for _, n := range []int{3, 4, 7, 13, 32} {
			b.Run(fmt.Sprint(name, "/ranks=", n), func(b *testing.B) { raceChannels(b, n, bytes) })
		}
	}
}

// raceChannels times an Allreduce of so many bytes, or a Barrier if there are none. Each turn has new goroutines.
func raceChannels(b *testing.B, n, bytes int) {
	calls := 4 + 8_000_000/(n*(bytes+4000)) // a few milliseconds' worth
	jobs := make([]*job, n)
	for rank := range jobs {
		jobs[rank] = newJob(1, max(1, bytes/8))
	}
	turn := func(result *float64, rank int, barrier func(), allreduce func(dst, src []float64)) {
		j, call := jobs[rank], barrier
		if bytes > 0 {
			call = func() { j.next(false); allreduce(j.dst(), j.one) }
		}
		timeCalls(calls/2, barrier, call) // the first calls allocate, and spread the goroutines over the cores
		if each := timeCalls(calls, barrier, call); rank == 0 {
			*result = each
		}
	}
	var s score
	for b.Loop() {
		var ours, theirs float64
		must(b, ranks.Run(b.Context(), n, func(c *ranks.Comm) error {
			turn(&ours, c.Rank(), c.Barrier, func(dst, src []float64) { ranks.Allreduce(c, dst, src, combine.Sum) })
			return nil
		}))
		channels.Run(n, func(p *channels.Peer) {
			turn(&theirs, p.Rank, p.Barrier, func(dst, src []float64) { p.Reduce(dst, src, -1) })
		})
		s.add(ours, theirs)
	}
	s.report(b, "channels")
}
