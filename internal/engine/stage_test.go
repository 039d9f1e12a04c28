package engine_test

import (
	"testing"
	"testing/synctest"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/topo"
)

// A stage is a group whose members the test plays one step at a time, in the order
// that it chooses. That is possible because neither starting nor advancing waits.
type stage struct {
	signal  abort.Signal
	ranks   []*engine.Rank
	members []*engine.Member
}

// newStage returns a line of n ranks, of which perL3 share an L3.
func newStage(n, perL3 int) *stage { return newGridStage(perL3, n) }

func newGridStage(perL3 int, dims ...int) *stage { return newTunedStage("", perL3, dims...) }

// newTunedStage changes these fields of its row.
func newTunedStage(fields string, perL3 int, dims ...int) *stage {
	grid, _ := topo.NewCart(dims, nil)
	n := grid.Size()
	cpus := make([]topo.CPU, n)
	for rank := range cpus {
		cpus[rank].L3, cpus[rank].Socket = rank/perL3, rank/perL3/2
	}
	plan := schedule.NewPlan(grid, cpus, perL3, rowWith(fields))
	s := new(stage)
	group := engine.NewGroup(&s.signal, func() *schedule.Plan { return plan })
	for range n {
		r := &engine.Rank{Waiter: new(wait.Waiter), Epoch: 1}
		r.Waiter.Init()
		s.ranks, s.members = append(s.ranks, r), append(s.members, group.Add(r))
	}
	for _, m := range s.members {
		m.Join()
	}
	return s
}

// wait has a rank wait for the first call, on a goroutine of its own.
func (s *stage) wait(rank int, attending bool) (returned func() bool) {
	return background(func() {
		s.ranks[rank].Waiter.Until(func() bool { return s.members[rank].Advance(0, attending) })
	})
}

// background starts f in the bubble, and lets it get as far as it can. The result
// reports whether f has returned, once nothing more can happen.
func background(f func()) (returned func() bool) {
	done := make(chan bool, 1)
	go func() {
		f()
		done <- true
	}()
	synctest.Wait()
	return func() bool {
		synctest.Wait()
		return len(done) == 1
	}
}

func panicOf(f func()) (p any) {
	defer func() { p = recover() }()
	f()
	return nil
}

func dataOf(dst, src []uint64) engine.Data {
	return engine.Data{Type: elem.TypeOf[uint64](), Dst: elem.Bytes(dst), Src: elem.Bytes(src), Bytes: 8 * len(src), Root: schedule.Everyone}
}

// sized returns d with these Bytes and this Root.
func sized(d engine.Data, bytes, root int) engine.Data {
	d.Bytes, d.Root = bytes, root
	return d
}

func inBubble(t *testing.T, f func()) {
	t.Helper()
	synctest.Test(t, func(*testing.T) { f() })
}

// abandon lets the test look at the buffers of calls that will never finish.
func (s *stage) abandon() {
	for _, r := range s.ranks {
		r.Pending.Acquire()
	}
}

// rowWith returns this CPU's row, with these fields changed.
func rowWith(fields string) *tuning.Row {
	row, err := tuning.Parse("stage=256,tile=128,partial=256,pairstage=0,pairfold=0,borrow=256,"+fields, tuning.Host)
	if err != nil {
		panic(err)
	}
	return row
}
