package ranks_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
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
			"IexchangeHalo": {1, 4}, "ExchangeHalo": {1, 4},
			"Wait": {2, 0}, "WaitAll": {2, 0}, "WaitAny": {1, 0},
		}
		if !maps.Equal(got, want) || r.Calls["Iallreduce"].Waiting != 0 {
			t.Errorf("rank %d: got %+v, want the counts and bytes %v", rank, r.Calls, want)
		}
	}
}

// here returns its caller's line, as reports and profiles give it.
func here() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", filepath.Base(file), line)
}

func TestAProfileCountsTheBytesThatARankGives(t *testing.T) {
	var p ranks.Profile
	run(t, 4, func(c *ranks.Comm) {
		x := func(n int) []int32 { return make([]int32, n) }
		ranks.ExchangeHalo(c.Cart(grid(2, 2)), x(14*24), []int{10, 20}, 2)
		ranks.IexchangeHalo(c, x(102), []int{100}, 1).Wait()
		ranks.AllreduceParts(c, x(5), tabulate(c.Rank(), func(int) []int32 { return x(5) }), combine.Sum)
		ranks.Scatterv(c, nil, tabulate(4, x), 0)
	}, ranks.WithProfile(&p))
	for name, elements := range map[string][4]int64{
		"ExchangeHalo":   {64, 64, 64, 64}, // faces of 2×10 and 2×20, and a corner
		"IexchangeHalo":  {1, 2, 2, 1},
		"AllreduceParts": {0, 5, 10, 15},
		"Scatterv":       {6, 1, 2, 3},
	} {
		for rank, r := range p.Ranks {
			if got := r.Calls[name].Bytes; got != 4*elements[rank] {
				t.Errorf("%s on rank %d: %d bytes, want %d", name, rank, got, 4*elements[rank])
			}
		}
	}
}

func TestAProfileTellsSitesApart(t *testing.T) {
	var p ranks.Profile
	want := map[string]int64{}
	team := must(ranks.NewTeam(2, ranks.WithProfile(&p)))
	defer team.Close()
	for round := range 3 {
		err := team.Run(t.Context(), func(c *ranks.Comm) error {
			x, peer := make([]int, 64), 1-c.Rank()
			// at notes the calls of a line, and returns the arguments of one.
			at := func(line string, names ...string) (*ranks.Comm, []int, int, int) {
				for i := 0; c.Rank() == 0 && i < len(names); i++ {
					want[names[i]+" "+line]++
				}
				return c, x[32*c.Rank():][:1], peer, 0
			}
			on := func(c *ranks.Comm, _ []int, _, _ int) *ranks.Comm { return c }
			for range round {
				ranks.Allreduce(on(at(here(), "Allreduce")), x, x, combine.Sum)
				ranks.Allreduce(on(at(here(), "Allreduce")), x[:1], x[:1], combine.Sum)
				ranks.Send(at(here(), "Send"))
				ranks.WaitAll(ranks.Irecv(at(here(), "Irecv", "WaitAll")))
			}
			on(at(here(), "Ibarrier", "Wait")).Ibarrier().Wait()
			ranks.WaitAll(on(at(here(), "Ibarrier", "WaitAll")).Ibarrier())
			on(at(here(), "Dup", "Barrier")).Dup().Barrier()
			ranks.Allgatherv(on(at(here(), "Allgatherv")), nil, x, nil)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for rank, r := range p.Ranks {
		got, sums := map[string]int64{}, map[string]ranks.CallProfile{}
		for key, site := range r.Sites {
			got[key] = site.Count
			name, line, _ := strings.Cut(key, " ")
			sums[name] = ranks.RankProfile{Calls: map[string]ranks.CallProfile{"so far": sums[name], line: site}}.Total()
		}
		if !maps.Equal(got, want) || !maps.Equal(sums, r.Calls) {
			t.Errorf("rank %d: got %+v, want the counts %v", rank, r, want)
		}
	}
}

func TestAProfileShowsSitesInOrderUnderTheirCall(t *testing.T) {
	call := func(n int64) ranks.CallProfile {
		return ranks.CallProfile{Count: n, Bytes: 8 * n, Waiting: time.Duration(n) * time.Millisecond}
	}
	p := ranks.Profile{Ranks: []ranks.RankProfile{{
		Elapsed: time.Second,
		Calls:   map[string]ranks.CallProfile{"Send": call(7), "Bcast": call(8)},
		Sites:   map[string]ranks.CallProfile{"Send a.go:10": call(1), "Send a.go:9": call(2), "Send b.go:1": call(4), "Bcast my file.go:3": call(8)},
	}}}
	const want = `  rank        call  count  bytes  waiting ms  working ms  site
     0       Bcast      8     64       8.000       0.000  my file.go:3
     0        Send      7     56       7.000       0.000  (all)
     0        Send      2     16       2.000       0.000  a.go:9
     0        Send      1      8       1.000       0.000  a.go:10
     0        Send      4     32       4.000       0.000  b.go:1
     0  (own code)                               985.000
`
	if got := p.String(); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestAProfileOutlivesAFailedStart(t *testing.T) {
	var p ranks.Profile
	var unwinding string
	err := try(t, 1, func(c *ranks.Comm) {
		defer func() { unwinding = fmt.Sprint(recover()) }()
		ranks.Ibcast(c, []int{0}, 7)
	}, ranks.WithProfile(&p))
	wantError(t, err, ranks.ErrArgument, "root 7 is outside")
	if p.Ranks[0].Calls["Ibcast"].Count != 1 || strings.Contains(unwinding, "runtime error") {
		t.Errorf("the rank unwound with %q, and got\n%v", unwinding, &p)
	}
}

func TestAProfiledCallAllocatesOnlyAtANewSite(t *testing.T) {
	if race.Enabled {
		t.Skip("the detector allocates")
	}
	run(t, 1, func(c *ranks.Comm) {
		x, y := make([]int, 4), make([]int, 4)
		allocations := testing.AllocsPerRun(100, func() {
			ranks.Allreduce(c, x, x, combine.Sum)
			ranks.WaitAll(ranks.Irecv(c, x, 0, 0), ranks.Isend(c, y, 0, 0), c.Ibarrier())
		})
		check(allocations == 0, "%v allocations", allocations)
	}, ranks.WithProfile(new(ranks.Profile)))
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
