package ranks_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/race"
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
		for _, lengths := range [][]int{{8, 8192}, {24, 8192, 17, 4000, 0}, {4000, 4000}} {
			err := team.Run(t.Context(), func(c *ranks.Comm) error {
				for _, n := range lengths {
					n, want := min(n, c.Buffered()), 64*peers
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

// Rank 1 sends at once, and receives only after a Barrier, which rank 0 reaches only if its send is buffered.
func TestOnlySendrecvBuffersLongerMessagesAndOnlyWhereRanksSetOut(t *testing.T) {
	defer func(saved int) { move.LongestSetOut = saved }(move.LongestSetOut)
	for _, c := range []struct {
		setsOut, bytes, room int // room is that of rank 0's receive, or 0 if it only sends
		want                 error
	}{
		{1 << 20, 1024, 1024, nil}, {1 << 20, 1024, 1, nil},
		{1 << 20, 1025, 1025, ranks.ErrDeadlock}, {1 << 20, 129, 0, ranks.ErrDeadlock}, {0, 129, 129, ranks.ErrDeadlock},
	} {
		move.LongestSetOut = c.setsOut
		sent := tabulate(c.bytes, func(i int) byte { return byte(i / 3) })
		err := try(t, 2, func(comm *ranks.Comm) {
			for x, peer := []byte{0}, 1-comm.Rank(); x[0] < 100; x[0]++ { // so that the short path is open
				ranks.Sendrecv(comm, x, peer, x, peer, 1)
			}
			switch {
			case comm.Rank() == 0 && c.room == 0:
				ranks.Send(comm, sent, 1, 0)
			case comm.Rank() == 0:
				ranks.Sendrecv(comm, make([]byte, c.room), 1, sent, 1, 0)
			case c.room > 0:
				ranks.Send(comm, []byte{1}, 0, 0)
			}
			comm.Barrier()
			if got := make([]byte, c.bytes); comm.Rank() == 1 {
				ranks.Recv(comm, got, 0, 0)
				same("the message", got, sent)
			}
		}, ranks.Tiny, ranks.Impatient)
		if !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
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
