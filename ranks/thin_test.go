package ranks_test

import (
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/oracle"
	"github.com/lockstep/lockstep/ranks"
)

// onUnevenMachines runs f on enough ranks for thin blocks to go by levels. The last
// L3 is short: it has one rank on the first machine, and three on the second.
func onUnevenMachines(t *testing.T, f func(*ranks.Comm)) {
	run(t, 50, f, ranks.On(oracle.Machine(2, 4, 7)[:50]))
	run(t, 53, f, ranks.On(oracle.Machine(3, 1, 25)[:53]), ranks.Tiny)
}

// blocksOf returns a block of n elements for each rank, or from each.
func blocksOf[T any](c *ranks.Comm, n int, encode func(int) T) (sent, received []T) {
	element := func(from, to, i int) T { return encode(i%n + 101*from + 10007*to) }
	sent = tabulate(n*c.Size(), func(i int) T { return element(c.Rank(), i/n, i) })
	received = tabulate(n*c.Size(), func(i int) T { return element(i/n, c.Rank(), i) })
	return sent, received
}

func swapThinBlocks[T comparable](c *ranks.Comm, encode func(int) T) {
	for _, n := range []int{1, 3, 7} {
		src, want := blocksOf(c, n, encode)
		blocking, started := make([]T, len(src)), make([]T, len(src))
		request := ranks.Ialltoall(c, started, src)
		ranks.Alltoall(c, blocking, src)
		request.Wait()
		clear(src) // which no peer may still be reading
		same("Alltoall", blocking, want)
		same("Ialltoall", started, want)
	}
}

func TestThinBlocksReachTheirRanks(t *testing.T) {
	onUnevenMachines(t, func(c *ranks.Comm) {
		swapThinBlocks(c, func(i int) byte { return byte(i) })
		swapThinBlocks(c, func(i int) int64 { return int64(i) })
		swapThinBlocks(c, strconv.Itoa)
	})
}

func TestOneRankCanFinishAThinIalltoallAlone(t *testing.T) {
	var finished atomic.Int32
	onUnevenMachines(t, func(c *ranks.Comm) {
		src, want := blocksOf(c, 2, strconv.Itoa)
		dst, before := make([]string, len(src)), finished.Load()
		request := ranks.Ialltoall(c, dst, src)
		for c.Rank() != c.Size()-1 && finished.Load() == before {
			time.Sleep(time.Millisecond)
		}
		request.Wait()
		finished.Add(1)
		clear(src)
		same("Ialltoall", dst, want)
	})
}
