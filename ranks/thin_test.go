package ranks_test

import (
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/testkit/oracle"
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

// swapParcels checks an Alltoallv whose parcels have these lengths, and returns the rendezvous that it took.
func swapParcels[T comparable](c *ranks.Comm, length func(from, to int) int, encode func(int) T) int {
	parcel := func(from, to int) []T {
		return tabulate(length(from, to), func(i int) T { return encode(i + 101*from + 10007*to) })
	}
	src := tabulate(c.Size(), func(to int) []T { return parcel(c.Rank(), to) })
	counts, before := make([]int, c.Size()), c.Rendezvous()
	got := ranks.Alltoallv(c, nil, src, counts)
	for _, part := range src {
		clear(part) // which no peer may still be reading
	}
	same("Alltoallv", got, slices.Concat(tabulate(c.Size(), func(from int) []T { return parcel(from, c.Rank()) })...))
	same("counts", counts, tabulate(c.Size(), func(from int) int { return length(from, c.Rank()) }))
	return int(c.Rendezvous() - before)
}

func TestThinParcelsGoInEnvelopesAndTheRestAreOfferedAgain(t *testing.T) {
	// but makes one parcel of the length n, among others of one element.
	but := func(n int) func(from, to int) int {
		return func(from, to int) int {
			if from == 7 && to == 41 {
				return n
			}
			return 1
		}
	}
	for name, test := range map[string]struct {
		length     func(from, to int) int
		rendezvous []int // the least and the most: lent parcels take one more than staged ones
	}{
		"empty":         {func(_, _ int) int { return 0 }, []int{2, 2}},
		"ragged":        {func(from, to int) int { return (from + to) % 5 }, []int{2, 2}},
		"one staged":    {but(20), []int{3, 3}},
		"one lent":      {but(100_000), []int{4, 4}},
		"unlike wishes": {func(from, _ int) int { return from % 4 }, []int{3, 4}},
		"sparse":        {func(from, to int) int { return 4 * max(0, 1-(from+to)%50) }, []int{3, 3}},
		"none thin":     {func(_, _ int) int { return 12 }, []int{2, 3}},
	} {
		t.Run(name, func(t *testing.T) {
			onUnevenMachines(t, func(c *ranks.Comm) {
				got := swapParcels(c, test.length, func(i int) int64 { return int64(i) })
				check(test.rendezvous[0] <= got && got <= test.rendezvous[1], "it took %d rendezvous", got)
				swapParcels(c, test.length, func(i int) byte { return byte(i) })
				swapParcels(c, test.length, strconv.Itoa)
				swapParcels(c, test.length, func(int) struct{} { return struct{}{} })
			})
		})
	}
}

func TestNoEnvelopeIsDeliveredIfARankWouldOverwriteItsSource(t *testing.T) {
	const n = 50
	var rooms [n][n]byte
	err := try(t, n, func(c *ranks.Comm) {
		src := slices.Repeat([][]byte{{1}}, n)
		if c.Rank() == n-1 {
			src[0] = rooms[n-1][3:4]
		}
		ranks.Alltoallv(c, rooms[c.Rank()][:0], src, nil)
	}, ranks.On(oracle.Machine(2, 5, 5)))
	wantError(t, err, ranks.ErrArgument, "would overlap src")
	if rooms != [n][n]byte{} {
		t.Error("a rank wrote its dst")
	}
}
