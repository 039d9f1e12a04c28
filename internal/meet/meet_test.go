package meet_test

import (
	"bytes"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/topo"
)

// gather runs f as each member of a grid, in a bubble: there a member that sleeps
// by the clock lets all the others get as far as they can, and a lost wake-up panics.
func gather(t *testing.T, dims []int, f func(rank int, m *meet.Member)) {
	t.Helper()
	grid, err := topo.NewCart(dims, nil)
	if err != nil {
		t.Fatal(err)
	}
	gatherOn(t, schedule.NewPlan(grid, nil, 1, rowWith("pass=true")), newWaiters(grid.Size()), f)
}

func newWaiters(n int) []*wait.Waiter {
	waiters := make([]*wait.Waiter, n)
	for rank := range waiters {
		waiters[rank] = new(wait.Waiter)
		waiters[rank].Init()
	}
	return waiters
}

// gatherOn is gather for the members of a plan.
func gatherOn(t *testing.T, plan *schedule.Plan, waiters []*wait.Waiter, f func(rank int, m *meet.Member)) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		table := meet.NewTable(plan, waiters)
		var wg sync.WaitGroup
		for rank := range waiters {
			wg.Go(func() {
				time.Sleep(time.Duration(rank%3) * time.Second) // so that some wait for a peer that has no desk yet
				m := new(meet.Member)
				m.Join(table, rank)
				f(rank, m)
			})
		}
		wg.Wait()
	})
}

var shapes = [][]int{{1}, {2}, {3}, {4}, {5}, {8}, {13}, {3, 2}, {2, 3, 3}}

func size(dims []int) int {
	grid, _ := topo.NewCart(dims, nil)
	return grid.Size()
}

func TestNobodyPassesBeforeTheLastArrivesAndAllAreWoken(t *testing.T) {
	for _, dims := range shapes {
		gather(t, dims, func(rank int, m *meet.Member) {
			m.Sync()
			start := time.Now()
			for late := range size(dims) {
				m.Begin(map[bool]meet.Flags{true: meet.Lent}[rank == late])
				if rank == late {
					time.Sleep(time.Hour)
				}
				m.Finish()
				if time.Since(start) != time.Duration(late+1)*time.Hour || m.Flags != meet.Lent {
					t.Errorf("%v: rank %d passed without rank %d, or its flag", dims, rank, late)
				}
			}
		})
	}
}

func TestASlowReaderStillFindsEveryPayload(t *testing.T) {
	for _, dims := range shapes {
		for _, n := range []int{meet.Inline, 300} {
			payload := func(rank, round int) []byte { return bytes.Repeat([]byte{byte(rank), byte(round)}, n/2) }
			gather(t, dims, func(rank int, m *meet.Member) {
				for round := range 2 * size(dims) {
					copy(m.Begin(0).Reserve(n), payload(rank, round))
					m.Finish()
					if rank == round/2 { // the others meanwhile fill their slots for the next round
						time.Sleep(time.Hour)
					}
					for other := range size(dims) {
						if !bytes.Equal(m.First(other).Payload()[:n], payload(other, round)) {
							t.Errorf("%v: rank %d read another round of rank %d's", dims, rank, other)
						}
					}
				}
			})
		}
	}
}

func TestBothOfAPairSeeTheirDisagreement(t *testing.T) {
	shared := make([]byte, 8)
	for name, c := range map[string]struct {
		open    func(rank int, m *meet.Member)
		overlap bool
	}{
		"code":   {func(rank int, m *meet.Member) { m.Signature.Code = uint64(rank) << 63 }, false},
		"length": {func(rank int, m *meet.Member) { m.Signature.Len = uint64(rank) }, false},
		"order":  {func(rank int, m *meet.Member) { m.SetStarted(uint64(rank)) }, false},
		"dst":    {func(rank int, m *meet.Member) { m.Writes(elem.RefOf(shared[rank*7:])) }, true},
		"src": {func(rank int, m *meet.Member) {
			m.Lend([][]byte{shared, nil}[rank], [][]byte{nil, shared}[rank], nil)
		}, true},
	} {
		gather(t, []int{2}, func(rank int, m *meet.Member) {
			defer func() {
				p := recover()
				if _, mismatch := p.(meet.Mismatch); mismatch == c.overlap || c.overlap && p != (meet.Overlap{Peer: 1 - rank}) {
					t.Errorf("%s: rank %d got %v", name, rank, p)
				}
			}()
			c.open(rank, m)
			m.Sync()
		})
	}
}

func TestAPollingMemberFindsOnlyAPeerThatMeetsWithoutStartingItsCalls(t *testing.T) {
	const wraps = 1 << meet.StartedBits
	for _, c := range []struct {
		mine, theirs uint64
		mismatch     bool
	}{{1, 0, true}, {wraps, wraps - 1, true}, {1, 1, false}, {1, 2, false}, {wraps - 1, wraps, false}} {
		gather(t, []int{2}, func(rank int, m *meet.Member) {
			m.Sync()
			m.Sync() // so that both turns hold old stamps
			if rank == 1 {
				time.Sleep(time.Minute)
				m.SetStarted(c.theirs)
				m.Sync()
				return
			}
			m.SetStarted(c.mine)
			if isOutOfOrder(m) {
				t.Errorf("%+v: a mismatch before the peer has come", c)
			}
			time.Sleep(time.Hour)
			if isOutOfOrder(m) != c.mismatch {
				t.Errorf("%+v: got the opposite", c)
			}
			m.SetStarted(c.theirs) // which lets the peer go
			m.Sync()
		})
	}
}

func isOutOfOrder(m *meet.Member) (mismatch bool) {
	defer func() {
		if p := recover(); p != nil {
			mismatch = p == meet.Mismatch{}
		}
	}()
	m.CheckOrder()
	return false
}

// rowWith returns this CPU's row, with these fields changed.
func rowWith(fields string) *tuning.Row {
	row, err := tuning.Parse(fields, tuning.Host)
	if err != nil {
		panic(err)
	}
	return row
}
