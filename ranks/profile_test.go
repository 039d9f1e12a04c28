package ranks_test

import (
	"bytes"
	"context"
	"maps"
	"runtime/pprof"
	"runtime/trace"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

func TestAProfileCountsCallsAndNamesTheStraggler(t *testing.T) {
	var p ranks.Profile
	for range 2 {
		run(t, 3, func(c *ranks.Comm) {
			x := make([]float32, 10)
			for c.Rank() == 1 && c.Sleepers() < 2 {
				time.Sleep(time.Millisecond)
			}
			if c.Rank() == 1 {
				time.Sleep(200 * time.Millisecond)
			}
			for range 5 {
				ranks.Allreduce(c, x, x, combine.Sum)
			}
			c.Barrier()
		}, ranks.WithProfile(&p))
	}
	for rank, r := range p.Ranks {
		call := r.Calls["Allreduce"]
		if call.Count != 10 || call.Bytes != 400 || r.Total().Count != 12 || call.Working <= 0 || call.Waiting+call.Working > r.Elapsed {
			t.Errorf("rank %d: %+v", rank, r)
		}
	}
	if len(p.Ranks) != 3 || p.Straggler() != 1 || !strings.Contains(p.String(), "wait for rank 1") {
		t.Errorf("got\n%v", &p)
	}
}

func TestAProfileHasARowForEachStartedCall(t *testing.T) {
	var p ranks.Profile
	run(t, 2, func(c *ranks.Comm) {
		x := func(n int) []int32 { return make([]int32, n) }
		c.Ibarrier().Wait()
		ranks.Ibcast(c, x(1), 0).Wait()
		ranks.WaitAll(ranks.Iallreduce(c, x(1), x(1), combine.Sum), ranks.Iallreduce(c, x(5000), x(5000), combine.Sum))
		ranks.WaitAny(ranks.Iallgather(c, x(6), x(3)))
		ranks.WaitAll(ranks.Ialltoall(c, x(8), x(8)), ranks.IexchangeHalo(c, x(7), []int{5}, 1))
		ranks.ExchangeHalo(c, x(7), []int{5}, 1)
	}, ranks.WithProfile(&p))
	for rank, r := range p.Ranks {
		got := map[string][2]int64{}
		for name, call := range r.Calls {
			got[name] = [2]int64{call.Count, call.Bytes}
		}
		want := map[string][2]int64{
			"Ibarrier": {1, 0}, "Ibcast": {1, 4}, "Iallreduce": {2, 20_004}, "Iallgather": {1, 12}, "Ialltoall": {1, 32},
			"IexchangeHalo": got["ExchangeHalo"], "ExchangeHalo": {1, got["ExchangeHalo"][1]},
			"Wait": {2, 0}, "WaitAll": {2, 0}, "WaitAny": {1, 0},
		}
		if !maps.Equal(got, want) || r.Calls["Iallreduce"].Waiting != 0 {
			t.Errorf("rank %d: got %+v, want the counts and bytes %v", rank, r.Calls, want)
		}
	}
}

func TestRanksAreLabelledAndTheirCallsTraced(t *testing.T) {
	labels := func() string {
		var dump bytes.Buffer
		check(pprof.Lookup("goroutine").WriteTo(&dump, 1) == nil, "WriteTo")
		return dump.String()
	}
	var traced bytes.Buffer
	if trace.Start(&traced) != nil {
		t.Skip("already tracing")
	}
	pprof.Do(t.Context(), pprof.Labels("job", "x"), func(ctx context.Context) {
		err := ranks.Run(ctx, 2, func(c *ranks.Comm) error {
			c.Barrier()
			dump := labels()
			check(strings.Contains(dump, `"job":"x", "rank":"0"`) && strings.Contains(dump, `"job":"x", "rank":"1"`), "%s", dump)
			ranks.ExscanValue(c, 1, combine.Sum)
			return nil
		})
		if dump := labels(); err != nil || strings.Contains(dump, `"rank":"0"`) || !strings.Contains(dump, `"job":"x"`) {
			t.Errorf("%v, and afterwards:\n%s", err, dump)
		}
	})
	trace.Stop()
	// The trace's strings have their length before them, which a function's name would not match.
	if !bytes.Contains(traced.Bytes(), []byte("\x0bExscanValue")) {
		t.Error("the trace has no region for the call")
	}
}
