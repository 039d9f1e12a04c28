package ranks_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
)

// A flight is one rank's started call, with what its dst must come to hold.
type flight struct {
	ranks.Request
	dst, want []uint64
}

func (f flight) verify(what string) { same(what, f.dst, f.want) }

// stretch returns n elements of rank's input, from position lo.
func stretch(rank, lo, n int) []uint64 {
	return tabulate(n, func(i int) uint64 { return oracle.Mix(uint64(1+rank), uint64(lo+i)) })
}

func concatenated(c *ranks.Comm, part func(rank int) []uint64) []uint64 {
	return slices.Concat(tabulate(c.Size(), part)...)
}

// startedCalls start each call on a line of ranks, with blocks of n elements. op must act as oracle.Mix.
var startedCalls = []struct {
	name  string
	start func(c *ranks.Comm, n int, op combine.Op[uint64]) flight
}{
	{"Ibarrier", func(c *ranks.Comm, _ int, _ combine.Op[uint64]) flight { return flight{Request: c.Ibarrier()} }},
	{"Ibcast", func(c *ranks.Comm, n int, _ combine.Op[uint64]) flight {
		buf, root := stretch(c.Rank(), 0, n), c.Size()/2
		return flight{ranks.Ibcast(c, buf, root), buf, stretch(root, 0, n)}
	}},
	{"Iallreduce", func(c *ranks.Comm, n int, op combine.Op[uint64]) flight {
		dst, all := make([]uint64, n), tabulate(c.Size(), func(rank int) []uint64 { return stretch(rank, 0, n) })
		want := oracle.Vectors(all, []int{c.Size()}, oracle.Mix)
		return flight{ranks.Iallreduce(c, dst, stretch(c.Rank(), 0, n), op), dst, want}
	}},
	{"Iallreduce in place, by Sum", func(c *ranks.Comm, n int, _ combine.Op[uint64]) flight {
		x, all := stretch(c.Rank(), 0, n), tabulate(c.Size(), func(rank int) []uint64 { return stretch(rank, 0, n) })
		want := oracle.Vectors(all, []int{c.Size()}, func(a, b uint64) uint64 { return a + b })
		return flight{ranks.Iallreduce(c, x, x, combine.Sum), x, want}
	}},
	{"Iallgather", func(c *ranks.Comm, n int, _ combine.Op[uint64]) flight {
		dst, want := make([]uint64, c.Size()*n), concatenated(c, func(rank int) []uint64 { return stretch(rank, 0, n) })
		return flight{ranks.Iallgather(c, dst, stretch(c.Rank(), 0, n)), dst, want}
	}},
	{"Ialltoall", func(c *ranks.Comm, n int, _ combine.Op[uint64]) flight {
		dst, want := make([]uint64, c.Size()*n), concatenated(c, func(rank int) []uint64 { return stretch(rank, c.Rank()*n, n) })
		return flight{ranks.Ialltoall(c, dst, stretch(c.Rank(), 0, len(dst))), dst, want}
	}},
	{"IexchangeHalo", func(c *ranks.Comm, n int, _ combine.Op[uint64]) flight {
		block, want := stretch(c.Rank(), 0, 3*n), stretch(c.Rank(), 0, 3*n)
		if c.Rank() > 0 {
			copy(want, stretch(c.Rank()-1, n, n))
		}
		if c.Rank() < c.Size()-1 {
			copy(want[2*n:], stretch(c.Rank()+1, n, n))
		}
		return flight{ranks.IexchangeHalo(c, block, []int{n}, n), block, want}
	}},
}

// A plan is a team to try started calls on. With the last length, every call lends its buffers.
type plan struct {
	size    int
	lengths []int
	opts    []ranks.Option
}

func tinyPlan(size int, opts ...ranks.Option) plan {
	return plan{size, []int{0, 1, 2, 70}, append(opts, ranks.Tiny)}
}

// The first four plans are flat, and the others have two or three levels.
var plans = []plan{
	{1, []int{1, 5000}, nil},
	{2, []int{1, 100, 20_000}, nil},
	{3, []int{1, 100, 5000}, nil},
	tinyPlan(5),
	tinyPlan(7, ranks.On(oracle.Machine(2, 2, 2))),
	tinyPlan(11, ranks.On(oracle.Machine(2, 2, 3))),
	tinyPlan(19),
}

// someRanks returns all the ranks of a small team, and the ends and middle of a larger one.
func someRanks(size int) []int {
	if size > 7 && !giant() {
		return []int{0, size / 2, size - 1}
	}
	return tabulate(size, func(rank int) int { return rank })
}

// until blocks outside the library until the channel is closed, or the run has failed.
func until(c *ranks.Comm, closed <-chan bool) {
	select {
	case <-closed:
	case <-c.Context().Done():
	}
}

func poll(r ranks.Request) {
	for !r.Done() {
	}
}

func TestOneRankAloneFinishesAStartedCall(t *testing.T) {
	for how, finish := range map[string]func(ranks.Request){
		"Wait":    func(r ranks.Request) { r.Wait() },
		"Done":    poll,
		"WaitAny": func(r ranks.Request) { ranks.WaitAny(r) },
	} {
		for _, p := range plans {
			for _, worker := range someRanks(p.size) {
				finished := tabulate(len(startedCalls)*len(p.lengths), func(int) chan bool { return make(chan bool) })
				run(t, p.size, func(c *ranks.Comm) {
					asleep := false
					op := combine.Func(func(a, b uint64) uint64 {
						check(!asleep, "the operator of rank %d was called while it slept", c.Rank())
						return oracle.Mix(a, b)
					})
					for turn, done := range finished {
						call, n := startedCalls[turn/len(p.lengths)], p.lengths[turn%len(p.lengths)]
						f := call.start(c, n, op)
						if c.Rank() != worker {
							asleep = true
							until(c, done)
							asleep = false
						}
						finish(f.Request)
						f.verify(fmt.Sprintf("%s of %d, by %s of rank %d", call.name, n, how, worker))
						if c.Rank() == worker {
							clear(f.dst) // which is its own again
							close(done)
						}
					}
				}, p.opts...)
			}
		}
	}
}

func TestNoCallCompletesBeforeEveryRankHasStartedIt(t *testing.T) {
	for _, p := range plans[1:] {
		for _, late := range []int{0, p.size - 1} {
			run(t, p.size, func(c *ranks.Comm) {
				aside := c.Dup()
				for _, call := range startedCalls {
					for _, n := range p.lengths {
						if c.Rank() == late {
							aside.Barrier()
						}
						f := call.start(c, n, mix)
						if c.Rank() != late {
							check(!f.Done(), "%s of %d is complete without rank %d", call.name, n, late)
							aside.Barrier()
						}
						f.Wait()
						f.verify(call.name)
					}
				}
			}, p.opts...)
		}
	}
}

func TestAStartedCallHasTheZeroRequestsStatus(t *testing.T) {
	want := ranks.Request{}.Wait()
	run(t, 3, func(c *ranks.Comm) {
		for _, call := range startedCalls {
			waited := call.start(c, 2, mix).Wait()
			i, chosen := ranks.WaitAny(ranks.Request{}, call.start(c, 2, mix).Request)
			polled := call.start(c, 2, mix)
			poll(polled.Request)
			call.start(c, 2, mix).Wait() // which reuses the polled one's memory
			check(i == 1 && polled.Done(), "%s: WaitAny chose %d, or Done changed its mind", call.name, i)
			same(call.name, []ranks.Status{waited, chosen, polled.Wait()}, []ranks.Status{want, want, want})
		}
	})
}

// Only the race detector can be relied on to see a fault here.
func TestIbarrierAndIallreduceOrderMemory(t *testing.T) {
	for _, p := range plans {
		const rounds = 4
		shared := tabulate(rounds*(1+len(p.lengths)), func(int) []int { return make([]int, p.size) })
		run(t, p.size, func(c *ranks.Comm) {
			for turn, written := range shared {
				written[c.Rank()] = 1
				var r ranks.Request
				if form := turn / rounds; form < len(p.lengths) {
					x := make([]int, p.lengths[form])
					r = ranks.Iallreduce(c, x, x, combine.Sum)
				} else {
					r = c.Ibarrier()
				}
				if (turn+c.Rank())%2 == 0 {
					poll(r)
				}
				r.Wait()
				check(!slices.Contains(written, 0), "turn %d: the ranks wrote %v", turn, written)
			}
		}, p.opts...)
	}
}

func TestThousandsOfCallsMayBeFinishedLastFirst(t *testing.T) {
	for _, p := range []plan{tinyPlan(2), tinyPlan(5, ranks.On(oracle.Machine(2, 2, 2)))} {
		run(t, p.size, func(c *ranks.Comm) {
			flights := tabulate(2000, func(i int) flight {
				return startedCalls[i%len(startedCalls)].start(c, p.lengths[i%len(p.lengths)], mix)
			})
			for i, f := range slices.Backward(flights) {
				f.Wait()
				f.verify(fmt.Sprint("call ", i))
			}
		}, p.opts...)
	}
}

func TestAnOldRequestOutlivesManyLaterOnes(t *testing.T) {
	later := 200_000 // which is far more than may be pending
	if testing.Short() || race.Enabled {
		later = 3000
	}
	run(t, 2, func(c *ranks.Comm) {
		word, lent := startedCalls[1].start(c, 1, mix), startedCalls[2].start(c, 5000, mix)
		before, x := heap(), []int{0}
		for i := range later {
			x[0] = i + c.Rank()
			ranks.Iallreduce(c, x, x, combine.Sum).Wait()
			if x[0] != 2*i+1 {
				panic(fmt.Sprintf("call %d gave %d", i, x[0]))
			}
		}
		check(heap()-before < 1<<20, "the heap grew by %d bytes", heap()-before)
		ranks.WaitAll(lent.Request, word.Request)
		word.verify("the old Ibcast")
		lent.verify("the old Iallreduce")
	})
}

func TestTheMostPendingCallsWorkAndOneMoreIsRefused(t *testing.T) {
	const most = 65_536
	team := must(ranks.NewTeam(2))
	defer team.Close()
	started := 0
	err := team.Run(t.Context(), func(c *ranks.Comm) error {
		aside := c.Dup()
		if c.Rank() == 1 {
			aside.Barrier()
			for range most {
				c.Ibarrier().Wait()
			}
			aside.Barrier()
			return nil
		}
		rs := tabulate(most, func(int) ranks.Request { return c.Ibarrier() })
		aside.Barrier()
		ranks.WaitAll(rs...)
		aside.Barrier()
		for ; started <= most; started++ {
			c.Ibarrier()
		}
		return nil
	})
	if !errors.Is(err, ranks.ErrArgument) || started != most || !strings.Contains(err.Error(), "65536 collectives pending") {
		t.Errorf("after %d calls: %v", started, err)
	}
	works(t, team)
}

func TestARankThatFailsInAWaitDrainsItsPeers(t *testing.T) {
	for how, finish := range map[string]func(ranks.Request){
		"Wait":    func(r ranks.Request) { r.Wait() },
		"Done":    poll,
		"WaitAll": func(r ranks.Request) { ranks.WaitAll(r) },
		"WaitAny": func(r ranks.Request) { ranks.WaitAny(r) },
	} {
		var inside [2]atomic.Bool // each rank is in its operator
		var failing atomic.Bool
		err := try(t, 2, func(c *ranks.Comm) {
			defer func() {
				if inside[0].Load() {
					t.Errorf("%s: a rank left while its peer was still at work", how)
				}
			}()
			c = c.Dup() // a wait is a call on the whole team, and must still drain this
			x := make([]int, 100_000)
			finish(ranks.Iallreduce(c, x, x, combine.SliceFunc(1, func(_, _ []int) {
				inside[c.Rank()].Store(true)
				if c.Rank() == 1 {
					for !inside[0].Load() {
						runtime.Gosched()
					}
					failing.Store(true)
					panic(errInjected)
				}
				defer inside[0].Store(false)
				for !failing.Load() {
					runtime.Gosched()
				}
				time.Sleep(10 * time.Millisecond)
			})))
		})
		if e, ok := errors.AsType[*ranks.RankError](err); !ok || e.Rank != 1 || !errors.Is(err, errInjected) {
			t.Errorf("%s: got %v", how, err)
		}
	}
}

func TestARankThatIsCancelledInAWaitDrainsItsPeers(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var entered, inside atomic.Bool // rank 0 has been in its operator, and is there now
	err := ranks.Run(ctx, 2, func(c *ranks.Comm) error {
		defer func() {
			if inside.Load() {
				t.Error("a rank left while its peer was still at work")
			}
		}()
		x := make([]int, 100_000)
		ranks.Iallreduce(c.Dup(), x, x, combine.SliceFunc(1, func(_, _ []int) {
			for c.Rank() == 1 && !entered.Load() {
				runtime.Gosched()
			}
			if c.Rank() == 1 || entered.Swap(true) {
				return
			}
			inside.Store(true)
			defer inside.Store(false)
			for c.Sleepers() == 0 {
				time.Sleep(time.Millisecond)
			}
			cancel()
			<-c.Context().Done()
			time.Sleep(20 * time.Millisecond)
		})).Wait()
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOldCommunicatorsStartCallsAgainAfterAFailure(t *testing.T) {
	faults := []struct {
		want error
		f    func(c *ranks.Comm, n int)
	}{
		{ranks.ErrUnfinished, func(c *ranks.Comm, n int) {
			for range c.Rank() { // so that the ranks' counts differ
				startedCalls[2].start(c, n, mix)
			}
		}},
		{ranks.ErrMismatch, func(c *ranks.Comm, n int) { startedCalls[2].start(c, n+c.Rank()%2, mix).Wait() }},
		{ranks.ErrDeadlock, func(c *ranks.Comm, n int) {
			if c.Rank() > 0 {
				startedCalls[4].start(c, n, mix).Wait()
			}
		}},
		{errInjected, func(c *ranks.Comm, n int) {
			startedCalls[2].start(c, n+1, combine.Func(func(_, _ uint64) uint64 { panic(errInjected) })).Wait()
		}},
	}
	for _, p := range []plan{plans[1], plans[4], plans[6]} {
		team := must(ranks.NewTeam(p.size, p.opts...))
		old := make([]*ranks.Comm, p.size)
		for _, fault := range faults {
			for _, n := range p.lengths {
				if err := team.RunSettled(t.Context(), func(c *ranks.Comm) error {
					if old[c.Rank()] == nil {
						old[c.Rank()] = c.Split(0, -c.Rank())
					}
					for _, call := range startedCalls {
						f := call.start(old[c.Rank()], n, mix)
						f.Wait()
						f.verify(call.name)
					}
					return nil
				}); err != nil {
					t.Fatalf("%d ranks, length %d: %v", p.size, n, err)
				}
				err := team.RunSettled(t.Context(), func(c *ranks.Comm) error { fault.f(old[c.Rank()], n); return nil })
				if !errors.Is(err, fault.want) {
					t.Errorf("%d ranks, length %d: want %v, got %v", p.size, n, fault.want, err)
				}
			}
		}
		works(t, team)
		check(team.Close() == nil, "Close")
	}
}

func TestAnIdleTeamKeepsNoBufferOfAStartedCall(t *testing.T) {
	type payload = [64]int
	endings := map[string]func(ranks.Request){
		"waited for": func(r ranks.Request) { r.Wait() },
		"polled":     poll,
		"abandoned":  func(ranks.Request) {},
	}
	// Each call uses x and what its elements point to.
	calls := map[string]func(c *ranks.Comm, x []*payload, n int) ranks.Request{
		"Ibcast": func(c *ranks.Comm, x []*payload, n int) ranks.Request { return ranks.Ibcast(c, x[:n], 1) },
		"Iallreduce": func(c *ranks.Comm, x []*payload, n int) ranks.Request {
			return ranks.Iallreduce(c, x[:n], x[n:2*n], combine.Func(func(a, _ *payload) *payload { return a }))
		},
		"Iallreduce of numbers": func(c *ranks.Comm, x []*payload, n int) ranks.Request {
			return ranks.Iallreduce(c, x[0][:n], x[0][:n], combine.Sum)
		},
		"Iallreduce by a closure": func(c *ranks.Comm, x []*payload, n int) ranks.Request {
			return ranks.Iallreduce(c, make([]int, n), make([]int, n), combine.Func(func(a, _ int) int { return a + x[0][0] }))
		},
		"Allreduce by a closure": func(c *ranks.Comm, x []*payload, n int) ranks.Request {
			r := c.Ibarrier()
			ranks.Allreduce(c, make([]int, n), make([]int, n), combine.Func(func(a, _ int) int { return a + x[0][0] }))
			return r
		},
		"Iallgather": func(c *ranks.Comm, x []*payload, n int) ranks.Request { return ranks.Iallgather(c, x[n:6*n], x[:n]) },
		"Ialltoall":  func(c *ranks.Comm, x []*payload, n int) ranks.Request { return ranks.Ialltoall(c, x[:5*n], x[5*n:]) },
		"IexchangeHalo": func(c *ranks.Comm, x []*payload, n int) ranks.Request {
			return ranks.IexchangeHalo(c, x[:n+2], []int{n}, 1)
		},
	}
	for _, opt := range []ranks.Option{ranks.Tiny, ranks.On(oracle.Machine(2, 1, 3))} {
		for ending, end := range endings {
			var teams []*ranks.Team
			watched := map[string][]weak.Pointer[payload]{}
			for name, start := range calls {
				for _, n := range []int{1, 60} {
					team, pointers := must(ranks.NewTeam(5, ranks.Tiny, opt)), make([]weak.Pointer[payload], 5)
					err := team.Run(t.Context(), func(c *ranks.Comm) error {
						p, aside := new(payload), c.Dup()
						pointers[c.Rank()] = weak.Make(p)
						end(start(c, slices.Repeat([]*payload{p}, 10*n), n))
						if ending == "abandoned" { // or the first rank to return would stop the others starting
							aside.Barrier()
						}
						return nil
					})
					if (err != nil) != (ending == "abandoned") {
						t.Fatalf("%s, %s: %v", name, ending, err)
					}
					teams, watched[fmt.Sprint(name, ", length ", n)] = append(teams, team), pointers
				}
			}
			runtime.GC()
			for what, pointers := range watched {
				if slices.ContainsFunc(pointers, func(p weak.Pointer[payload]) bool { return p.Value() != nil }) {
					t.Errorf("%s, %s: the memory is still held", what, ending)
				}
			}
			for _, team := range teams {
				check(team.Close() == nil, "Close")
			}
		}
	}
}

func TestAnIdleTeamKeepsNoMemoryFromManyPendingCalls(t *testing.T) {
	for _, abandoned := range []bool{false, true} {
		team := must(ranks.NewTeam(2))
		before := heap()
		err := team.Run(t.Context(), func(c *ranks.Comm) error {
			const count = 50_000
			switch {
			case c.Rank() == 0:
				rs := tabulate(count, func(int) ranks.Request { return c.Ibarrier() })
				if !abandoned {
					ranks.WaitAll(rs...)
				}
			case !abandoned:
				for range count {
					c.Ibarrier().Wait()
				}
			}
			return nil
		})
		if kept := heap() - before; kept > 256<<10 || (err != nil) != abandoned {
			t.Errorf("abandoned %v: %d bytes are kept, after %v", abandoned, kept, err)
		}
		works(t, team)
		check(team.Close() == nil, "Close")
	}
}
