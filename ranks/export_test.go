package ranks

import (
	"context"
	"reflect"
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/topo"
)

// Tiny shrinks every threshold, so that short vectors take the deep paths.
func Tiny(c *config) {
	c.eager, c.sizes = 128, schedule.Sizes{Small: 128, Tile: 128, Partial: 512}
	c.lengths = schedule.Lengths{Carried: 48, Stretch: 400}
}

// Impatient searches for deadlocks as often as it can.
func Impatient(c *config) { c.life.Patience = 50 * time.Microsecond }

// Beside gives a team this verdict on its company, and not the process's.
func Beside(company *wait.Company) Option { return func(c *config) { c.life.Company = company } }

// On plans as if the ranks sat on these CPUs.
func On(cpus []topo.CPU) Option { return func(c *config) { c.described = cpus } }

// Buffered returns the length in bytes of the longest message that may be buffered.
func (c *Comm) Buffered() int { return c.self.team.config.eager }

// Thresholds returns the lengths in bytes at which c's calls change path.
func (c *Comm) Thresholds() []int {
	t := c.self.team
	c.Barrier() // which makes the plan
	return append([]int{meet.Inline, t.config.sizes.Tile * c.Size()}, c.engine.Plan().Thresholds()...)
}

// Rendezvous returns how many times the rank has met all the ranks of c.
func (c *Comm) Rendezvous() uint64 { return c.engine.Seq }

// RunSettled runs f on a team that searches for deadlocks only once every rank
// is at rest, and not on a timer. A report then lists all the ranks that will
// ever be stuck, and so always reads the same.
func (t *Team) RunSettled(ctx context.Context, f func(*Comm) error) error {
	t.life.Patience = time.Hour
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
				t.life.SearchAtRest()
			}
		}
	})
	return t.Run(ctx, f)
}

// Idle reports whether the team has no goroutine and no timer.
func (t *Team) Idle() bool { return t.life.Idle() }

// Sleeping reports, to any goroutine, whether c's rank is asleep in a call.
func (c *Comm) Sleeping() bool { return c.self.Waiter.Asleep() }

// Sleepers returns how many ranks of c are asleep in a call.
func (c *Comm) Sleepers() (n int) {
	for _, other := range c.comms {
		if other.Sleeping() {
			n++
		}
	}
	return n
}

// AtEachPoll has c's rank call f whenever it is about to look for what it awaits.
// Only that rank may call it.
func (c *Comm) AtEachPoll(f func()) { c.self.Waiter.Host = hookedHost{c.self.Waiter.Host, f} }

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
	if c.engine.Seq == 0 {
		return -1
	}
	return int(reflect.ValueOf(&c.engine.Member).Elem().FieldByName("holds").Uint() & 1)
}

// SearchingAfter sets the time from a rank's sleep to the search for a deadlock.
func SearchingAfter(d time.Duration) Option { return func(c *config) { c.life.Patience = d } }

// Stopped reports, to any goroutine, whether c's rank has left the current run.
func (c *Comm) Stopped() bool { return c.self.Stopped() }

// MostAwaited bounds the number of requests that any one of the rank's waits has worked on.
func (c *Comm) MostAwaited() int { return cap(c.self.awaited) }
