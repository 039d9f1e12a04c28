package ranks_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/shm"
	"github.com/lockstep/lockstep/topo"
)

// Each call is made by two ranks, with x a rank's own eight elements. Calls share
// their checks, but each must still make them, so each has a row for each.
var badArguments = []struct {
	call, text string
	f          func(c *ranks.Comm, x []int)
}{
	{"Bcast", "root 2 is outside", func(c *ranks.Comm, x []int) { ranks.Bcast(c, x, 2) }},
	{"BcastValue", "root 2 is outside", func(c *ranks.Comm, _ []int) { ranks.BcastValue(c, 1, 2) }},
	{"Gather", "root 2 is outside", func(c *ranks.Comm, x []int) { ranks.Gather(c, x[:4], x[4:6], 2) }},
	{"Scatter", "root 2 is outside", func(c *ranks.Comm, x []int) { ranks.Scatter(c, x[4:6], x[:4], 2) }},
	{"Scatterv", "root 2 is outside", func(c *ranks.Comm, x []int) { ranks.Scatterv(c, nil, [][]int{x, x}, 2) }},
	{"Send", "destination 2 is outside", func(c *ranks.Comm, x []int) { ranks.Send(c, x, 2, 0) }},
	{"Sendrecv", "source 2 is outside", func(c *ranks.Comm, x []int) { ranks.Sendrecv(c, x, 2, x, c.Rank(), 0) }},
	{"Probe", "source 2 is outside", func(c *ranks.Comm, _ []int) { c.Probe(2, 0) }},
	{"RecvAppend", "source 2 is outside", func(c *ranks.Comm, x []int) { ranks.RecvAppend(c, x, 2, 0) }},
	{"Route", "to(0) is -1, which is outside", func(c *ranks.Comm, x []int) { ranks.Route(c, nil, x, func(int) int { return -1 }) }},
	{"Route", "to is nil", func(c *ranks.Comm, _ []int) { ranks.Route[int](c, nil, nil, nil) }},
	{"Route", "dst has 8 elements, and must be empty", func(c *ranks.Comm, x []int) { ranks.Route(c, x, x, func(int) int { return 0 }) }},
	{"Route", "dst and src overlap", func(c *ranks.Comm, x []int) { ranks.Route(c, x[1:1], x, func(int) int { return 0 }) }},
	{"Route", "the Comm is nil", func(_ *ranks.Comm, x []int) { ranks.Route(nil, nil, x, func(int) int { return 0 }) }},
	{"Iprobe", "source 2 is outside", func(c *ranks.Comm, _ []int) { c.Iprobe(2, 0) }},
	{"Issend", "destination 2 is outside", func(c *ranks.Comm, x []int) { ranks.Issend(c, x, 2, 0) }},
	{"Irecv", "source 2 is outside", func(c *ranks.Comm, x []int) { ranks.Irecv(c, x, 2, 0) }},
	{"Recv", "tag -5 is negative", func(c *ranks.Comm, x []int) { ranks.Recv(c, x, 0, -5) }},
	{"ExchangeHalo", "width -1 is negative", func(c *ranks.Comm, x []int) { ranks.ExchangeHalo(c, x, []int{10}, -1) }},

	{"Reduce", "dst has 3 elements, and needs 4", func(c *ranks.Comm, x []int) { ranks.Reduce(c, x[:3], x[4:], sum, 0) }},
	{"Scan", "dst has 3 elements, and needs 4", func(c *ranks.Comm, x []int) { ranks.Scan(c, x[:3], x[4:], sum) }},
	{"Exscan", "dst has 3 elements, and needs 4", func(c *ranks.Comm, x []int) { ranks.Exscan(c, x[:3], x[4:], sum) }},
	{"Alltoall", "dst has 3 elements, and needs 4", func(c *ranks.Comm, x []int) { ranks.Alltoall(c, x[:3], x[4:]) }},
	{"NeighborAlltoall", "dst has 3 elements, and needs 4", func(c *ranks.Comm, x []int) { ranks.NeighborAlltoall(c, x[:3], x[4:]) }},
	{"NeighborAlltoall", "src has 3 elements, and needs 2 blocks", func(c *ranks.Comm, x []int) { ranks.NeighborAlltoall(c, x[:3], x[5:]) }},
	{"Allgather", "dst has 3 elements, and needs 2 blocks of 2", func(c *ranks.Comm, x []int) { ranks.Allgather(c, x[:3], x[6:]) }},
	{"Scatterv", "src has 1 element, and needs 2", func(c *ranks.Comm, x []int) { ranks.Scatterv(c, nil, [][]int{x}, 0) }},
	{"Alltoallv", "counts has 3 elements, and needs 2", func(c *ranks.Comm, x []int) { ranks.Alltoallv(c, nil, [][]int{x, x}, make([]int, 3)) }},
	{"Allgatherv", "longer than a slice can be", func(c *ranks.Comm, _ []int) { ranks.Allgatherv(c, nil, make([]struct{}, math.MaxInt), nil) }},

	{"Gather", "dst and src overlap", func(c *ranks.Comm, x []int) { ranks.Gather(c, x[:4], x[1:3], 0) }},
	{"Scatter", "dst and src overlap", func(c *ranks.Comm, x []int) { ranks.Scatter(c, x[1:3], x[:4], 0) }},
	{"NeighborAllgather", "dst and src overlap", func(c *ranks.Comm, x []int) { ranks.NeighborAllgather(c, x[:4], x[:2]) }},
	{"NeighborAlltoall", "dst and src overlap", func(c *ranks.Comm, x []int) { ranks.NeighborAlltoall(c, x, x) }},
	{"ReduceScatter", "dst and src overlap", func(c *ranks.Comm, x []int) { ranks.ReduceScatter(c, x[1:3], x[:4], sum) }},
	{"Scan", "dst and src overlap", func(c *ranks.Comm, x []int) { ranks.Scan(c, x[1:], x[:7], sum) }},
	{"Sendrecv", "dst and src overlap", func(c *ranks.Comm, x []int) { ranks.Sendrecv(c, x[1:], c.Rank(), x[:7], c.Rank(), 0) }},

	{"Ibcast", "root 2 is outside", func(c *ranks.Comm, x []int) { ranks.Ibcast(c, x, 2) }},
	{"Ibcast", "root -1 is outside", func(c *ranks.Comm, x []int) { ranks.Ibcast(c, x[:1], -1) }},
	{"Iallreduce", "dst has 3 elements, and needs 1", func(c *ranks.Comm, x []int) { ranks.Iallreduce(c, x[:3], x[7:], sum) }},
	{"Iallreduce", "dst and src overlap", func(c *ranks.Comm, x []int) { ranks.Iallreduce(c, x[1:], x[:7], sum) }},
	{"Iallreduce", "nil", func(c *ranks.Comm, x []int) { ranks.Iallreduce(c, x[:1], x[:1], nil) }},
	{"Iallreduce", "8 elements, in records of 3", func(c *ranks.Comm, x []int) { ranks.Iallreduce(c, x, x, triples) }},
	{"Iallgather", "dst has 3 elements, and needs 2 blocks of 2", func(c *ranks.Comm, x []int) { ranks.Iallgather(c, x[:3], x[6:]) }},
	{"Iallgather", "dst and src overlap", func(c *ranks.Comm, x []int) { ranks.Iallgather(c, x[:4], x[1:3]) }},
	{"Ialltoall", "src has 3 elements, and needs 2 blocks", func(c *ranks.Comm, x []int) { ranks.Ialltoall(c, x[:3], x[5:]) }},
	{"Ialltoall", "dst has 3 elements, and needs 4", func(c *ranks.Comm, x []int) { ranks.Ialltoall(c, x[:3], x[4:]) }},
	{"Ialltoall", "dst and src overlap", func(c *ranks.Comm, x []int) { ranks.Ialltoall(c, x, x) }},
	{"IexchangeHalo", "width -1 is negative", func(c *ranks.Comm, x []int) { ranks.IexchangeHalo(c, x, []int{10}, -1) }},
	{"IexchangeHalo", "width 3 is more than the 2 inner", func(c *ranks.Comm, x []int) { ranks.IexchangeHalo(c, x, []int{2}, 3) }},
	{"IexchangeHalo", "negative size -1 in dimension 1", func(c *ranks.Comm, _ []int) {
		ranks.IexchangeHalo(c.Cart(must(topo.NewCart([]int{2, 1}, nil))), []int{}, []int{0, -1}, 0)
	}},
	{"IexchangeHalo", "shape has 2 dimensions", func(c *ranks.Comm, x []int) { ranks.IexchangeHalo(c, x, []int{2, 4}, 1) }},
	{"IexchangeHalo", "block has 8 elements", func(c *ranks.Comm, x []int) { ranks.IexchangeHalo(c, x, []int{5}, 1) }},

	{"Ibarrier", "the Comm is nil", func(*ranks.Comm, []int) { (*ranks.Comm)(nil).Ibarrier() }},
	{"Rank", "the Comm is nil", func(*ranks.Comm, []int) { (*ranks.Comm)(nil).Rank() }},
	{"Size", "the Comm is nil", func(*ranks.Comm, []int) { new(ranks.Comm).Size() }},
	{"Reduce", "the Comm is nil", func(_ *ranks.Comm, x []int) { ranks.Reduce(new(ranks.Comm), x[:4], x[4:], sum, 0) }},
	{"Allreduce", "the Comm is nil", func(_ *ranks.Comm, x []int) { ranks.Allreduce(new(ranks.Comm), x[:4], x[4:], sum) }},
	{"Bcast", "the Comm is nil", func(_ *ranks.Comm, x []int) { ranks.Bcast(new(ranks.Comm), x, 0) }},
}

func TestEachCallMakesEachOfItsChecks(t *testing.T) {
	for _, bad := range badArguments {
		err := try(t, 2, func(c *ranks.Comm) { bad.f(c, make([]int, 8)) })
		if !errors.Is(err, ranks.ErrArgument) || !strings.Contains(err.Error(), ": "+bad.call) || !strings.Contains(err.Error(), bad.text) {
			t.Errorf("%s: want ErrArgument with %q, got:\n%v", bad.call, bad.text, err)
		}
	}
}

func TestAResultMayNotGrowOverAnotherRanksSource(t *testing.T) {
	for _, n := range []int{2, 4} { // of four, the first and the last never meet directly
		x := make([]int, 1<<16) // long enough to be read where it lies
		err := try(t, n, func(c *ranks.Comm) {
			switch c.Rank() {
			case 0:
				ranks.Gatherv(c, x[:0], nil, nil, 0)
			case n - 1:
				ranks.Gatherv(c, nil, x[1:], nil, 0)
			default:
				ranks.Gatherv[int](c, nil, nil, nil, 0)
			}
		})
		if !errors.Is(err, ranks.ErrArgument) || !strings.Contains(err.Error(), fmt.Sprint("overlap those of rank ", n-1)) {
			t.Errorf("%d ranks: got %v", n, err)
		}
	}
}

func TestSharedPassesOnTheSystemsRefusal(t *testing.T) {
	const n = math.MaxInt / 2
	buffer, refusal := shm.Alloc[byte](n)
	if refusal == nil {
		defer buffer.Close()
		t.Skip("the system maps even this much")
	}
	err := try(t, 2, func(c *ranks.Comm) { ranks.Shared[byte](c, n) })
	if err == nil || errors.Is(err, ranks.ErrArgument) || !strings.Contains(err.Error(), refusal.Error()) {
		t.Errorf("want %v, got: %v", refusal, err)
	}
}
