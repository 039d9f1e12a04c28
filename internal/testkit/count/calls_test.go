package count_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/testkit/count"
)

// uncounted are the collectives that are not in Calls. Nor are those that make communicators or use files.
var uncounted = []kind.Kind{
	kind.BcastValue, kind.AllreduceValue, kind.ExscanValue, kind.AllgatherValue, // the call of one element
	kind.ExactSum, kind.ExactDot, kind.ExactSums, kind.ExactDots, // a reduction of a fixed length
	kind.Route,                         // an Alltoallv
	kind.NewGhosts,                     // it is made once, by an Allgather and an Alltoallv
	kind.For, kind.Shared, kind.Borrow, // they move no vector between ranks
}

// uncrossed are those of Calls that are not in CrossedCalls. Nor are started twins, which cross as the blocking calls do.
var uncrossed = []kind.Kind{
	kind.Exscan,                                   // it has Scan's messages
	kind.NeighborAllgather, kind.NeighborAlltoall, // they are routed as a halo is
	// Their plans depend on lengths that the ranks first exchange.
	kind.ReduceScatter, kind.AllreduceParts, kind.Gatherv, kind.Scatterv, kind.Allgatherv, kind.Alltoallv,
}

func TestEveryCollectiveIsCounted(t *testing.T) {
	for k := kind.Kind(0); k.Collective(); k++ {
		counted := slices.ContainsFunc(count.Calls, func(c count.Call) bool { return c.Name == k.String() })
		if excused := k.Derives() || k.HasFile() || slices.Contains(uncounted, k); counted == excused {
			t.Errorf("%v must be either in Calls, in calls.go, or in uncounted with a reason", k)
		}
		crossed := slices.ContainsFunc(count.CrossedCalls, func(c count.CrossedCall) bool { return c.Name == k.String() })
		if excused := k.Started() || slices.Contains(uncrossed, k); counted && crossed == excused {
			t.Errorf("%v must be either in CrossedCalls, in processes.go, or in uncrossed with a reason", k)
		}
	}
}
