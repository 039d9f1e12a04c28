package ranks

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/topo"
)

// Tiny shrinks every threshold of the current row, so that short vectors take the deep paths.
func Tiny(c *comm.Config) {
	row, _ := tuning.Current()
	r := *row
	shrunk := func(n int) int { return n * 128 / max(1, row.Stage) }
	r.Stage, r.Tile, r.Partial, r.PairStage = 128, 128, 512, min(r.PairStage, 1024)
	r.PairFold, r.MessageStage = min(r.PairFold, 512), min(r.MessageStage, 1024)
	r.Borrow, r.PairBorrow = shrunk(r.Borrow), shrunk(r.PairBorrow)
	c.Row, c.Eager = &r, min(c.Eager, 128)
	c.Crossing.Carried, c.Crossing.Segment = 48, 400
}

// Impatient searches for deadlocks as often as it can.
func Impatient(c *comm.Config) { c.Patience = 50 * time.Microsecond }

// Beside gives a team this verdict on its company, and not the process's.
func Beside(company *wait.Company) Option { return func(c *comm.Config) { c.Company = company } }

// On plans as if the ranks sat on these CPUs.
func On(cpus []topo.CPU) Option { return func(c *comm.Config) { c.Described = cpus } }

// Buffered returns the length in bytes of the longest message that may be buffered.
func (c *Comm) Buffered() int { return int(c.field("self", "box", "Eager").Int()) }

// Thresholds returns the lengths in bytes at which c's calls change path.
func (c *Comm) Thresholds() []int {
	c.Barrier() // which makes the plan
	table := c.core().Engine().Plan().Tuning
	return append([]int{meet.Inline, table.Tile * c.Size()}, table.Thresholds()...)
}

// Rendezvous returns how many times the rank has met all the ranks of c.
func (c *Comm) Rendezvous() uint64 { return c.core().Engine().Seq }

// RunSettled runs f on a team that searches for deadlocks only once every rank
// is at rest, and not on a timer. A report then lists all the ranks that will
// ever be stuck, and so always reads the same.
func (t *Team) RunSettled(ctx context.Context, f func(*Comm) error) error {
	t.core().Life().Patience = time.Hour
	done := make(chan bool)
	var searcher sync.WaitGroup
	defer searcher.Wait()
	defer close(done)
	searcher.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Millisecond):
				t.core().Life().SearchAtRest()
			}
		}
	})
	return t.Run(ctx, f)
}

// Idle reports whether the team has no goroutine and no timer.
func (t *Team) Idle() bool { return t.core().Life().Idle() }

// Sleeping reports, to any goroutine, whether c's rank is asleep in a call.
func (c *Comm) Sleeping() bool { return c.core().Self().Waiter.Asleep() }

// Sleepers returns how many ranks of c are asleep in a call.
func (c *Comm) Sleepers() (n int) {
	for _, other := range c.field("comms").Seq2() {
		if (*Comm)(other.UnsafePointer()).Sleeping() {
			n++
		}
	}
	return n
}

// AtEachPoll has c's rank call f whenever it is about to look for what it awaits.
// Only that rank may call it.
func (c *Comm) AtEachPoll(f func()) {
	Isend(c, []int{}, topo.NoRank, 0).Wait() // a team that has made a request serves no other Run
	c.core().Self().Waiter.Host = hookedHost{c.core().Self().Waiter.Host, f}
}

type hookedHost struct {
	wait.Host
	hook func()
}

func (h hookedHost) Progress() {
	h.hook()
	h.Host.Progress()
}

// HeldBuffer returns which of a pair's two passed buffers the rank holds, or -1 if it has yet to meet.
func (c *Comm) HeldBuffer() int {
	if c.core().Engine().Seq == 0 {
		return -1
	}
	return int(c.field("engine", "holds").Uint() & 1)
}

// SearchingAfter sets the time from a rank's sleep to the search for a deadlock.
func SearchingAfter(d time.Duration) Option { return func(c *comm.Config) { c.Patience = d } }

// Stopped reports, to any goroutine, whether c's rank has left the current run.
func (c *Comm) Stopped() bool { return c.core().Self().Stopped() }

// MostAwaited bounds the number of requests that any one of the rank's waits has worked on.
func (c *Comm) MostAwaited() int { return c.field("self", "awaited").Cap() }

// Receivers returns the ranks that c's rank has a link to, in order. A few dozen links are kept for good.
func (c *Comm) Receivers() (ids []int) {
	for _, link := range c.field("self", "box", "routes", "bound").Seq2() {
		ids = append(ids, int(reflect.Indirect(link.Elem().FieldByName("receiver")).FieldByName("Rank").Int()))
	}
	slices.Sort(ids)
	return ids
}

// MessagesSent counts those on all the rank's links.
func (c *Comm) MessagesSent() (n uint64) {
	for _, link := range c.field("self", "box", "routes", "bound").Seq2() {
		n += link.Elem().FieldByName("sent").Uint()
	}
	return n
}

// field reads one that package comm does not export.
func (c *Comm) field(path ...string) reflect.Value {
	v := reflect.ValueOf(c)
	for _, name := range path {
		v = reflect.Indirect(v).FieldByName(name)
	}
	return v
}
