package ranks_test

import (
	"runtime"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// heap returns the bytes that the process holds.
func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// liveHeap returns the bytes that the process holds outside its pools, once all c's ranks have called it.
func liveHeap(c *ranks.Comm) int {
	held := 0
	c.Barrier()
	if c.Local().Rank() == 0 {
		runtime.GC() // a pool is emptied by the second collection
		held = heap()
	}
	return ranks.BcastValue(c, held, 0)
}

// A workload makes its buffers and has its burst, and returns one round of what follows.
type workload struct {
	name          string
	ranks, rounds int
	opts          []ranks.Option
	begin         func(c *ranks.Comm) (round func())
}

// columns returns a grid on which the ranks' packed faces, of a block of rows × 1, have 16 bytes a row.
func columns(c *ranks.Comm) *ranks.Comm {
	return c.Cart(must(topo.NewCart([]int{1, c.Size()}, []bool{false, true})))
}

func pendingBarriers(c *ranks.Comm, n int) {
	ranks.WaitAll(tabulate(n, func(int) ranks.Request { return c.Ibarrier() })...)
}

func burstOfMessages(c *ranks.Comm, n int) {
	peer, got := c.Size()-1-c.Rank(), make([]int, 3*n)
	rs := tabulate(n, func(tag int) ranks.Request { return ranks.Isend(c, []int{1, 2, tag}, peer, tag) })
	for tag := range slices.Backward(rs) {
		rs = append(rs, ranks.Irecv(c, got[3*tag:][:3], peer, tag))
	}
	ranks.WaitAll(rs...)
}

// onceSettled repeats a round of one started call until the ring of a burst has shrunk, and its 16 notices have their
// buffers again. The heap is higher before the first, and lower before the second. The ring shrinks at its second
// review. A review waits for 64 calls, and then for the rank's housekeeping, which the clock may put off for 256 more.
func onceSettled(c *ranks.Comm, round func()) func() {
	if c.Local().Size() < c.Size() { // calls between processes make no long ring, and are slow
		return round
	}
	for range 2*(64+256) + 16 {
		round()
	}
	return round
}

var workloads = []workload{
	{"one halo at a time, after a burst", 2, 150, nil, func(c *ranks.Comm) func() {
		const rows = 4000
		c, block := columns(c), make([]float64, (rows+2)*3)
		pendingBarriers(c, 5000)
		return onceSettled(c, func() { ranks.IexchangeHalo(c, block, []int{rows, 1}, 1).Wait() })
	}},
	{"one long post at a time, after a burst", 3, 150, nil, func(c *ranks.Comm) func() {
		x := make([]int, 500)
		pendingBarriers(c, 20_000)
		return onceSettled(c, func() { ranks.Iallreduce(c, x, x, sum).Wait() })
	}},
	{"a long reduction among short ones", 6, 10, []ranks.Option{ranks.On(oracle.Machine(1, 2, 3))}, func(c *ranks.Comm) func() {
		x := make([]int, 100+32<<10)
		return func() {
			rs := tabulate(100, func(i int) ranks.Request { return ranks.Iallreduce(c, x[i:i+1], x[i:i+1], sum) })
			ranks.WaitAll(append(rs, ranks.Iallreduce(c, x[100:], x[100:], sum))...)
		}
	}},
	{"dropped communicators", 2, 40, nil, func(c *ranks.Comm) func() {
		const rows = 3000
		block := make([]float64, (rows+2)*3)
		return func() {
			grid := columns(c)
			ranks.IexchangeHalo(grid, block, []int{rows, 1}, 1).Wait()
			pendingBarriers(grid, 40)
		}
	}},
	{"short bursts of messages, after a long one", 2, 40, nil, func(c *ranks.Comm) func() {
		burstOfMessages(c, 30_000)
		return func() { burstOfMessages(c, 300) }
	}},
}

// checkHeap holds the heap to a few MiB above where it began, after some rounds and after ten times as many.
func (w workload) checkHeap(p process) {
	p.run(func(c *ranks.Comm) {
		before := liveHeap(c)
		round := w.begin(c)
		var grown [2]int
		for i, rounds := range []int{w.rounds, 9 * w.rounds} {
			for range rounds {
				round()
			}
			grown[i] = liveHeap(c) - before
		}
		runtime.KeepAlive(round)
		const slack, most = 1 << 20, 8 << 20
		check(grown[1] < grown[0]+slack && max(grown[0], grown[1]) < most, "%s: the heap grew by %d KiB, and in ten times as long by %d", w.name, grown[0]>>10, grown[1]>>10)
	})
}

func TestMemoryFollowsWhatIsInFlight(t *testing.T) {
	if testing.Short() || race.Enabled {
		t.Skip("slow")
	}
	for _, w := range workloads {
		inOneProcessAndInTwo(t, w.ranks, w.checkHeap, w.opts...)
	}
}
