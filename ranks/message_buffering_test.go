package ranks_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/ranks"
)

// buffersNow sends messages of n bytes to each peer in turn, until one is not buffered.
// Then the peers receive them all. It returns, on rank 0, how many were buffered.
func buffersNow(c *ranks.Comm, n int) (buffered int) {
	data, peers := make([]byte, n), c.Size()-1
	var last ranks.Request
	for c.Rank() == 0 {
		last = ranks.Isend(c, data, 1+buffered%peers, 0)
		if !last.Done() {
			break
		}
		buffered++
	}
	sent := 1 + ranks.BcastValue(c, buffered, 0)
	for i := c.Rank() - 1; c.Rank() > 0 && i < sent; i += peers {
		ranks.Recv(c, data, 0, 0)
	}
	last.Wait()
	c.Barrier()
	return buffered
}

func TestWhatIsBufferedDependsOnlyOnWhatIsInFlight(t *testing.T) {
	for _, peers := range []int{1, 8, 41} {
		team := must(ranks.NewTeam(1 + peers))
		for _, lengths := range [][]int{{8, 16384}, {24, 8192, 17, 4000, 0}, {4000, 4000}} {
			err := team.Run(t.Context(), func(c *ranks.Comm) error {
				for _, n := range lengths {
					want := 16384 * peers
					if n <= 16 && peers > 1 { // that is many messages, and each pair has its own limit
						continue
					}
					if n > 16 {
						want = min(want, 1<<20/n)
					}
					got := buffersNow(c, n)
					check(c.Rank() > 0 || got == want, "%d messages of %d bytes were buffered, and not %d", got, n, want)
				}
				return nil
			})
			if err != nil {
				t.Errorf("%d peers, lengths %v: %v", peers, lengths, err)
			}
		}
		team.Close()
	}
}

// onEachCPU calls f as if on a CPU that stages long swaps, and on one that lends them.
func onEachCPU(t *testing.T, f func()) {
	for _, row := range []string{"generic", "zen3"} {
		t.Setenv("LOCKSTEP_TUNE", row)
		f()
	}
}

// sendsBeforeABarrier has rank 0 send n bytes, which the last rank receives only after a Barrier.
// In a swap rank 0 also receives, a message that is already on its way.
func sendsBeforeABarrier(n int, swaps bool) func(*ranks.Comm) {
	return func(c *ranks.Comm) {
		last, sent := c.Size()-1, tabulate(n, func(i int) byte { return byte(i / 3) })
		for x := []byte{0}; x[0] < 100; x[0]++ { // so that the short path is open
			ranks.Sendrecv(c, x, last-c.Rank(), x, last-c.Rank(), 1)
		}
		switch {
		case c.Rank() == 0 && swaps:
			ranks.Sendrecv(c, make([]byte, n), last, sent, last, 0)
		case c.Rank() == 0:
			ranks.Send(c, sent, last, 0)
		case c.Rank() == last && swaps:
			ranks.Send(c, []byte{1}, 0, 0)
		}
		c.Barrier()
		if got := make([]byte, n); c.Rank() == last {
			ranks.Recv(c, got, 0, 0)
			same("the message", got, sent)
		}
	}
}

func (p process) checkWhatIsBuffered() {
	for i, n := range []int{10_000, 16 << 10, 16<<10 + 1, 40_000} {
		want := []error{nil, ranks.ErrDeadlock}[i/2]
		for _, swaps := range []bool{false, true} {
			if err := p.try(sendsBeforeABarrier(n, swaps)); !errors.Is(err, want) {
				p.t.Errorf("%d bytes, in a swap: %v: got %v", n, swaps, err)
			}
		}
	}
	for _, length := range []int{1, 3, 13} {
		p.run(func(c *ranks.Comm) {
			peer := c.Size() - 1 - c.Rank()
			for i := range 10_000 {
				ranks.Send(c, slices.Repeat([]int{i}, length), peer, 0)
			}
			for i, got := 0, make([]int, length); i < 10_000; i++ {
				ranks.Recv(c, got, peer, 0)
				check(got[0] == i && got[length-1] == i, "message %d is %v", i, got)
			}
		})
	}
}

func (p process) checkEmptyMessages() {
	p.run(func(c *ranks.Comm) {
		peer, dst := c.Size()-1-c.Rank(), []float64{7}
		for _, send := range []func(*ranks.Comm, []byte, int, int) ranks.Request{ranks.Isend[byte], ranks.Issend[byte]} {
			for _, room := range [][]float64{dst, nil} {
				r := send(c, nil, peer, 5)
				status := ranks.Recv(c, room, peer, ranks.AnyTag)
				check(status == ranks.Status{Source: peer, Tag: 5} && dst[0] == 7, "got %+v and %v", status, dst)
				r.Wait()
			}
		}
	})
	wantError(p.t, p.try(func(c *ranks.Comm) {
		ranks.Send(c, []struct{}{{}}, c.Size()-1-c.Rank(), 0)
		ranks.Recv(c, []float64{7}, c.Size()-1-c.Rank(), 0)
	}), ranks.ErrMismatch, "struct {} × 1")
}

func TestTheSameMessagesAreBufferedOnEveryCPU(t *testing.T) {
	onEachCPU(t, func() { inOneProcessAndInTwo(t, 3, process.checkWhatIsBuffered, ranks.Impatient) })
}

func TestAnEmptyMessageHasNoType(t *testing.T) {
	inOneProcessAndInTwo(t, 3, process.checkEmptyMessages)
}

func TestALongSwapNeedsNothingMoreOfARankThatHasPostedItsReceive(t *testing.T) {
	onEachCPU(t, func() {
		sent, returned := numbers(5000), make(chan bool)
		run(t, 2, func(c *ranks.Comm) {
			got := make([]int, len(sent))
			if c.Rank() == 0 {
				ranks.Sendrecv(c, got, 1, sent, 1, 0)
				close(returned)
				return
			}
			r := ranks.Irecv(c, got, 0, 0)
			ranks.Send(c, sent[:1], 0, 0)
			<-returned
			r.Wait()
			same("the message", got, sent)
		})
	})
}

func TestASwapIsBufferedAfterARunThatUsedTheWholeBudget(t *testing.T) {
	team := must(ranks.NewTeam(9))
	defer team.Close()
	for _, f := range []func(*ranks.Comm){
		func(c *ranks.Comm) {
			data := make([]byte, 8<<10)
			for shift := 1; shift < c.Size(); shift++ {
				for range 20 {
					ranks.Sendrecv(c, data, (c.Rank()+c.Size()-shift)%c.Size(), data, (c.Rank()+shift)%c.Size(), 0)
				}
			}
		},
		func(c *ranks.Comm) {
			x, peer := make([]int, 3), c.Size()-1-c.Rank()
			ranks.Send(c, x, peer, 0)
			ranks.Recv(c, x, peer, 0)
		},
	} {
		if err := team.Run(t.Context(), func(c *ranks.Comm) error { f(c); return nil }); err != nil {
			t.Fatal(err)
		}
	}
}

// swapWithAll has every pair of ranks swap n bytes, one pair at a time for each rank.
func swapWithAll(c *ranks.Comm, n int) {
	dst, src := make([]byte, n), make([]byte, n)
	for shift := 1; shift < c.Size(); shift++ {
		from, to := (c.Rank()+c.Size()-shift)%c.Size(), (c.Rank()+shift)%c.Size()
		src[n-1] = byte(c.Rank() + 3*to)
		ranks.Sendrecv(c, dst, from, src, to, 0)
		check(dst[n-1] == byte(from+3*c.Rank()), "rank %d sent %d", from, dst[n-1])
	}
}

func TestMessagesLeaveAnIdleTeamLittleMemory(t *testing.T) {
	if testing.Short() || race.Enabled {
		t.Skip("slow")
	}
	burst := func(c *ranks.Comm) {
		x := make([]byte, 1000)
		rs := tabulate(40_000, func(i int) ranks.Request { return ranks.Isend(c, x, 1-c.Rank(), i) })
		for dst, i := make([]byte, len(x)), len(rs)-1; i >= 0; i-- {
			ranks.Recv(c, dst, 1-c.Rank(), i)
		}
		ranks.WaitAll(rs...)
	}
	for _, c := range []struct {
		name string
		n    int
		f    func(*ranks.Comm)
	}{
		{"every pair's swap", 256, func(c *ranks.Comm) { swapWithAll(c, 8) }},
		{"a burst", 2, burst},
	} {
		if _, kept := footprint(t, must(ranks.NewTeam(c.n)), nil, c.f); kept > float64(c.n)*4096+64<<10 {
			t.Errorf("after %s, %.0f bytes are kept for each rank", c.name, kept/float64(c.n))
		}
	}
}

func TestARankThatTalksToAllInTurnNeedsNoMemoryForEach(t *testing.T) {
	if testing.Short() || race.Enabled {
		t.Skip("slow")
	}
	perRank := func(n int) float64 {
		allocated, _ := footprint(t, must(ranks.NewTeam(n)), nil, func(c *ranks.Comm) { swapWithAll(c, 8) })
		return allocated / float64(n)
	}
	// A link for each pair gives nearly four times as much. The few reused links, which grow with use, give twice.
	if few, many := perRank(200), perRank(800); many > 2.8*few {
		t.Errorf("each of 200 ranks allocates %.0f bytes, and each of 800 %.0f", few, many)
	}
}

func TestMessagesAllocateNothingInSteadyState(t *testing.T) {
	if race.Enabled {
		t.Skip("the detector allocates")
	}
	for _, n := range []int{8, 1000, 8 << 10, 20 << 10, 100 << 10} {
		run(t, 1, func(c *ranks.Comm) {
			dst, src := make([]byte, n), make([]byte, n)
			step := func() {
				ranks.Sendrecv(c, dst, 0, src, 0, 0)
				send := ranks.Issend(c, src, 0, 1)
				c.Iprobe(ranks.AnySource, 1)
				withdrawn := ranks.Irecv(c, dst, 0, 2)
				withdrawn.Cancel()
				ranks.WaitAll(ranks.Irecv(c, dst, ranks.AnySource, 1), send, withdrawn)
			}
			for range 50 {
				step()
			}
			runtime.GC()
			allocations := testing.AllocsPerRun(200, step)
			check(allocations == 0, "%d bytes: %v allocations a step", n, allocations)
		})
	}
}

func TestASynchronousSwapOfEveryShortLengthCompletes(t *testing.T) {
	run(t, 2, func(c *ranks.Comm) {
		for n := range 40 {
			peer, dst := 1-c.Rank(), make([]byte, 40)
			check(ranks.Sendrecv(c, dst, peer, make([]byte, n), peer, 0).Count == n, "the count of %d", n)
		}
	}, ranks.WithSynchronousSends())
}

func TestMessagesWhoseReceivesArePostedLeaveTheBudget(t *testing.T) {
	sent := make(chan int)
	posted := make(chan int)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	err := ranks.Run(ctx, 3, func(c *ranks.Comm) error {
		b := make([]byte, 16<<10)
		switch c.Rank() {
		case 0:
			for range 64 {
				ranks.Send(c, b, 1, 0)
			}
			posted <- 1
			<-posted
			ranks.Send(c, b, 2, 0)
			close(sent)
		case 1:
			<-posted
			var q []ranks.Request
			for range 64 {
				q = append(q, ranks.Irecv(c, make([]byte, 16<<10), 0, 0))
			}
			posted <- 1
			select {
			case <-sent:
			case <-ctx.Done():
			}
			ranks.WaitAll(q...)
		case 2:
			select {
			case <-sent:
			case <-ctx.Done():
			}
			ranks.Recv(c, b, 0, 0)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}

func TestRunsThatEachSendALongMessageAllocateLittle(t *testing.T) {
	if race.Enabled {
		t.Skip("the detector allocates")
	}
	team := must(ranks.NewTeam(2))
	defer team.Close()
	data := [2][]byte{make([]byte, 300<<10), make([]byte, 300<<10)}
	f := func(c *ranks.Comm) error {
		if c.Rank() == 0 {
			ranks.Send(c, data[0], 1, 0)
		} else {
			ranks.Recv(c, data[1], 0, 0)
		}
		return nil
	}
	var before, after runtime.MemStats
	for i := range 110 {
		if i == 10 {
			runtime.ReadMemStats(&before)
		}
		if err := team.Run(context.Background(), f); err != nil {
			t.Fatal(err)
		}
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / 100; each > 64<<10 {
		t.Errorf("each run allocates %d bytes", each)
	}
}
