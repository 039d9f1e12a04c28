package meet_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/topo"
)

// A machine has a line of ranks on the first cores of two sockets.
type machine struct{ ranks, l3s, cores int }

// These have from one level to three, and on some a rank has no part in a level.
var machines = []machine{{5, 1, 8}, {13, 1, 16}, {17, 1, 32}, {7, 2, 2}, {16, 2, 4}, {19, 3, 6}, {23, 5, 3}}

func (c machine) plan() *schedule.Plan {
	grid, _ := topo.NewCart([]int{c.ranks}, nil)
	return schedule.NewPlan(grid, oracle.Machine(2, c.l3s, c.cores)[:c.ranks], c.cores, rowWith("pass=true"))
}

// nodes returns those under the top, leaves among them.
func nodes(top *schedule.Node) []*schedule.Node {
	if top.Left == nil {
		return nil
	}
	return append(append(nodes(top.Left), nodes(top.Right)...), top.Left, top.Right)
}

// The first operator neither commutes nor associates, so its result shows the whole tree.
// The second associates, and shows only the order.
func TestAWideWordFollowsTheOneTreeWhereItsSubtreesFitASlot(t *testing.T) {
	bracket := func(left, right uint64) uint64 { return 31*left + 17*right + 1 }
	compose := func(f, g uint64) uint64 { // of maps x → ax + b, with a above b
		return uint64(uint32(f>>32)*uint32(g>>32))<<32 | uint64(uint32(f>>32)*uint32(g)+uint32(f))
	}
	for _, c := range []struct {
		machine
		aligned, folds bool
	}{
		{machine{13, 1, 16}, true, true}, {machine{17, 1, 32}, true, true}, {machine{16, 2, 4}, true, true},
		{machine{19, 3, 6}, false, true}, {machine{14, 1, 7}, false, true}, {machine{30, 5, 3}, false, false},
	} {
		plan, op := c.plan(), compose
		if plan.Aligned != c.aligned || plan.FoldsWords() != c.folds {
			t.Fatalf("%+v: aligned is %v, and folds %v", c, plan.Aligned, plan.FoldsWords())
		}
		if c.folds {
			op = bracket
		}
		gatherOn(t, plan, newWaiters(c.ranks), func(rank int, m *meet.Member) {
			for late := range c.ranks {
				words := make([]uint64, c.ranks)
				for r := range words {
					words[r] = uint64(2*r+3)<<32 | uint64(late+r*r)
				}
				if rank == late {
					time.Sleep(time.Hour)
				}
				if got := m.Word(words[rank], op); got != oracle.Grid(words, []int{c.ranks}, op) {
					t.Errorf("%+v, with rank %d late: rank %d got %d", c, late, rank, got)
				}
			}
		})
	}
}

// A rendezvous by stages comes between the wide ones, and uses some of the same slots.
func TestAWideRendezvousCarriesFlagsTotalsAndBuffersWhoeverIsLate(t *testing.T) {
	for _, c := range machines {
		buffers := make([]byte, c.ranks)
		gatherOn(t, c.plan(), newWaiters(c.ranks), func(rank int, m *meet.Member) {
			for late := range c.ranks {
				m.Lend(buffers[rank:][:1], nil, nil)
				m.Count(uint64(late+1<<rank), true)
				m.Begin(map[bool]meet.Flags{true: meet.Unchecked}[rank == late])
				if rank == late {
					time.Sleep(time.Hour)
				}
				m.Finish()
				if m.Flags != meet.Unchecked || m.Total() != uint64(late*c.ranks+1<<c.ranks-1) || &m.First(late).Dst()[0] != &buffers[late] {
					t.Errorf("%+v, with rank %d late: rank %d has flags %b and total %#x", c, late, rank, m.Flags, m.Total())
				}
				m.Forget()
				for range late % 3 {
					byStages(m)
				}
			}
		})
	}
}

// The slots of a level's later stages hold only the tallies of earlier rounds. A rank that
// reads late does so when the rest have begun the next round.
func TestSharesAreFoundAfterARendezvousOfEitherForm(t *testing.T) {
	for _, c := range machines {
		gatherOn(t, c.plan(), newWaiters(c.ranks), func(rank int, m *meet.Member) {
			for round := range c.ranks {
				starts := make([]int, c.ranks+1)
				for r := range c.ranks {
					starts[r+1] = starts[r] + (r*r+round)%4
				}
				m.Count(uint64(starts[rank+1]-starts[rank]), false)
				if round%3 == 0 {
					byStages(m)
				} else {
					m.Sync()
				}
				if rank == round {
					time.Sleep(time.Hour)
				}
				checkShares(t, m, starts)
			}
		})
	}
}

func byStages(m *meet.Member) {
	m.Begin(0)
	for stage := range m.Seat.Stages {
		m.Swap(m.Step(stage))
	}
}

func byWord(m *meet.Member) { m.Word(0, nil) }

// A run lets go of all its members once one has panicked, as a team does.
type run struct {
	waiters []*wait.Waiter
	cause   atomic.Pointer[any]
	sleeps  atomic.Int32
}

func newRun(ranks int) *run {
	r := &run{waiters: newWaiters(ranks)}
	for _, w := range r.waiters {
		w.Host = r
	}
	return r
}

func (r *run) Progress() {}
func (r *run) Sleeping() { r.sleeps.Add(1) }

func (r *run) Check() {
	if r.cause.Load() != nil {
		panic("the run has failed")
	}
}

func (r *run) fail(p any) {
	r.cause.CompareAndSwap(nil, &p)
	for _, w := range r.waiters {
		w.Interrupt()
	}
}

// fails returns the first panic of members that each run f, none of which may return.
func (r *run) fails(t *testing.T, plan *schedule.Plan, f func(rank int, m *meet.Member)) any {
	t.Helper()
	gatherOn(t, plan, r.waiters, func(rank int, m *meet.Member) {
		defer func() { r.fail(recover()) }()
		f(rank, m)
		t.Errorf("rank %d has passed", rank)
	})
	return *r.cause.Load()
}

// The ranks of one node are in another call. All come one at a time, from either end,
// so that those who came before are asleep. A bubble panics if none is left awake.
func TestTheRanksOfANodeInAnotherCallAreFoundInAnyPairOfForms(t *testing.T) {
	type form = func(*meet.Member)
	for name, forms := range map[string]struct{ odd, rest form }{
		"stages among hops": {byStages, (*meet.Member).Sync},
		"hops among stages": {byWord, byStages},
		"hops among hops":   {(*meet.Member).Sync, byWord},
	} {
		for _, c := range machines {
			plan := c.plan()
			for i, odd := range nodes(plan.Top) {
				for _, way := range []int{-1, 1} {
					p := newRun(c.ranks).fails(t, plan, func(rank int, m *meet.Member) {
						time.Sleep(time.Hour + time.Duration(way*rank)*time.Minute)
						if !odd.Has(rank) {
							forms.rest(m)
							return
						}
						m.Signature.Len = uint64(i % 2)
						m.SetStarted(uint64(1 - i%2))
						forms.odd(m)
					})
					if _, mismatch := p.(meet.Mismatch); !mismatch {
						t.Errorf("%s on %+v, with %v odd: got %v", name, c, odd.Range, p)
					}
				}
			}
		}
	}
}

func TestAWideRendezvousFindsEachOverlapThatTheStagesWould(t *testing.T) {
	shared := elem.RefOf(make([]byte, 1))
	for _, c := range machines {
		plan, last := c.plan(), c.ranks-1
		for _, node := range plan.Seat(last).Stages {
			peer := node.Peer(last)
			var found atomic.Bool
			r := newRun(c.ranks)
			gatherOn(t, plan, r.waiters, func(rank int, m *meet.Member) {
				defer func() {
					if p := recover(); p == (meet.Overlap{Peer: peer}) || p == (meet.Overlap{Peer: last}) {
						found.Store(true)
						r.fail(p)
					}
				}()
				if rank == last || rank == peer {
					m.Writes(shared)
				}
				m.Sync()
			})
			if !found.Load() {
				t.Errorf("%+v: ranks %d and %d write the same byte", c, peer, last)
			}
		}
	}
}

// Rank 0 comes first. All its other sources come while it waits for rank 1.
func TestAPublisherWakesOnlyThoseWhoWaitForIt(t *testing.T) {
	c := machine{16, 1, 16}
	waiters, r := newWaiters(c.ranks), new(run)
	waiters[0].Host = r
	gatherOn(t, c.plan(), waiters, func(rank int, m *meet.Member) {
		time.Sleep(time.Duration(rank) * time.Minute)
		if rank == 1 {
			time.Sleep(time.Hour)
		}
		m.Sync()
	})
	if sleeps := r.sleeps.Load(); sleeps != 1 {
		t.Errorf("rank 0 slept %d times", sleeps)
	}
}

// Those in a wide rendezvous publish only the first slot of the level, and not that of the
// node at which they would come to the polling members.
func TestAPollingMemberFindsPeersThatAreInAWideRendezvous(t *testing.T) {
	for _, c := range machines {
		plan := c.plan()
		for _, arrived := range []*schedule.Node{plan.Top.Left, plan.Top.Right} {
			p := newRun(c.ranks).fails(t, plan, func(rank int, m *meet.Member) {
				if arrived.Has(rank) {
					m.Sync()
				}
				m.SetStarted(1)
				time.Sleep(time.Hour)
				m.CheckOrder()
				panic(fmt.Sprint("rank ", rank, " found nothing"))
			})
			if p != (meet.Mismatch{}) {
				t.Errorf("%+v, with %v in the rendezvous: got %v", c, arrived.Range, p)
			}
		}
	}
}
