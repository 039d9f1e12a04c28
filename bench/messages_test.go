package bench_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/lockstep/lockstep/bench"
	"github.com/lockstep/lockstep/ranks"
)

// A matcher gives the source and the tag of receive i of n, whose message has those given.
type matcher struct {
	name string
	ask  func(i, n int, sent func(i int) (from, tag int)) (from, tag int)
}

var matchers = []matcher{
	{"in-order", func(i, _ int, sent func(int) (int, int)) (int, int) { return sent(i) }},
	{"last-first", func(i, n int, sent func(int) (int, int)) (int, int) { return sent(n - 1 - i) }},
	{"any-tag", func(i, n int, sent func(int) (int, int)) (int, int) {
		from, _ := sent(n - 1 - i)
		return from, ranks.AnyTag
	}},
	{"any-source", func(i, n int, sent func(int) (int, int)) (int, int) {
		_, tag := sent(n - 1 - i)
		return ranks.AnySource, tag
	}},
	{"any", func(int, int, func(int) (int, int)) (int, int) { return ranks.AnySource, ranks.AnyTag }},
}

// BenchmarkPending times each of n messages that are all pending at once, from rank 1 to rank 0.
func BenchmarkPending(b *testing.B) {
	for _, first := range []string{"sends", "receives"} {
		for _, bytes := range []int{8, 32<<10 - 1, 32 << 10} {
			for _, m := range matchers {
				if bytes > 8 && m.name != "last-first" {
					continue
				}
				for _, n := range []int{1000, 10_000} {
					b.Run(fmt.Sprintf("first=%s/bytes=%d/match=%s/n=%d", first, bytes, m.name, n), func(b *testing.B) {
						benchmarkPending(b, first == "sends", bytes, m, n)
					})
				}
			}
		}
	}
}

func benchmarkPending(b *testing.B, sendsFirst bool, bytes int, m matcher, n int) {
	bench.Run(b, 2, func(c *ranks.Comm) func() {
		// All share one buffer, so that the time is not that of ten times the memory.
		data, requests := make([]byte, bytes), make([]ranks.Request, n)
		sent := func(i int) (from, tag int) { return 1, i }
		leads := sendsFirst == (c.Rank() == 1)
		step := func() {
			if !leads {
				c.Barrier()
			}
			for i := range requests {
				if from, tag := m.ask(i, n, sent); c.Rank() == 0 {
					requests[i] = ranks.Irecv(c, data, from, tag)
				} else {
					requests[i] = ranks.Isend(c, data, 0, i)
				}
			}
			if leads {
				c.Barrier()
			}
			ranks.WaitAll(requests...)
			c.Barrier()
		}
		step()
		return step
	})
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/message")
}

// BenchmarkSenders times each receive of one message from each of n ranks. The senders
// wait on a channel meanwhile, since so many ranks on few cores would time the scheduler.
func BenchmarkSenders(b *testing.B) {
	for _, m := range matchers {
		for _, n := range []int{1000, 10_000} {
			b.Run(fmt.Sprintf("match=%s/n=%d", m.name, n), func(b *testing.B) {
				var receiving time.Duration
				sent, received := make(chan bool, n), make(chan bool, n)
				bench.Run(b, 1+n, func(c *ranks.Comm) func() {
					data := make([]byte, 8)
					if c.Rank() > 0 {
						return func() {
							ranks.Send(c, data, 0, c.Rank())
							sent <- true
							<-received
							c.Barrier()
						}
					}
					return func() {
						for range n {
							<-sent
						}
						start := time.Now()
						for i := range n {
							from, tag := m.ask(i, n, func(i int) (int, int) { return 1 + i, 1 + i })
							ranks.Recv(c, data, from, tag)
						}
						receiving += time.Since(start)
						for range n {
							received <- true
						}
						c.Barrier()
					}
				})
				b.ReportMetric(float64(receiving)/float64(b.N*n), "ns/message")
			})
		}
	}
}
