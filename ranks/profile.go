package ranks

import (
	"context"
	"fmt"
	"maps"
	"runtime/trace"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/lockstep/lockstep/internal/wait"
)

// A Profile says where a team's time went. Pass a new one to [WithProfile].
type Profile struct {
	Ranks []RankProfile // by rank in the whole team
}

// A RankProfile is one rank's part of a [Profile].
type RankProfile struct {
	Elapsed time.Duration          // in the function given to Run
	Calls   map[string]CallProfile // by name, such as "Allreduce"
}

// A CallProfile sums one rank's calls of one kind.
type CallProfile struct {
	Count   int64
	Bytes   int64         // in the rank's src, or its dst if it only receives
	Waiting time.Duration // for other ranks
	Working time.Duration // the rest of the time inside the call
}

func (p *CallProfile) add(q CallProfile) {
	*p = CallProfile{p.Count + q.Count, p.Bytes + q.Bytes, p.Waiting + q.Waiting, p.Working + q.Working}
}

// Total sums all the rank's calls.
func (p RankProfile) Total() (total CallProfile) {
	for _, call := range p.Calls {
		total.add(call)
	}
	return total
}

// Straggler returns the rank that the others wait for, which is the one that
// spent longest not waiting. It returns -1 if nothing has run.
func (p *Profile) Straggler() int {
	straggler, longest := -1, time.Duration(-1)
	for rank, r := range p.Ranks {
		if busy := r.Elapsed - r.Total().Waiting; busy > longest {
			straggler, longest = rank, busy
		}
	}
	return straggler
}

// String returns a table with a row for each rank and call, and a verdict.
func (p *Profile) String() string {
	straggler := p.Straggler()
	if straggler < 0 {
		return "nothing has run\n"
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "rank\tcall\tcount\tbytes\twaiting ms\tworking ms\t")
	ms := func(d time.Duration) float64 { return d.Seconds() * 1e3 }
	var othersWaited time.Duration
	for rank, r := range p.Ranks {
		for _, name := range slices.Sorted(maps.Keys(r.Calls)) {
			c := r.Calls[name]
			fmt.Fprintf(table, "%d\t%s\t%d\t%d\t%.3f\t%.3f\t\n", rank, name, c.Count, c.Bytes, ms(c.Waiting), ms(c.Working))
		}
		total := r.Total()
		fmt.Fprintf(table, "%d\t(own code)\t\t\t\t%.3f\t\n", rank, ms(r.Elapsed-total.Waiting-total.Working))
		if rank != straggler {
			othersWaited += total.Waiting / time.Duration(len(p.Ranks)-1)
		}
	}
	_ = table.Flush() // a strings.Builder does not fail
	if len(p.Ranks) > 1 {
		fmt.Fprintf(&out, "The others wait for rank %d: it waited %.3f ms, and they %.3f ms on average.\n",
			straggler, ms(p.Ranks[straggler].Total().Waiting), ms(othersWaited))
	}
	return out.String()
}

func (p *Profile) gather(ranks []*rank) {
	for _, r := range ranks {
		if r.ID == len(p.Ranks) {
			p.Ranks = append(p.Ranks, RankProfile{})
		}
		into := &p.Ranks[r.ID]
		if into.Elapsed += r.observer.elapsed; into.Calls == nil {
			into.Calls = map[string]CallProfile{}
		}
		for k, call := range r.observer.calls {
			if call.Count > 0 {
				call.add(into.Calls[kindTable[k].name])
				into.Calls[kindTable[k].name] = call
			}
		}
	}
}

// An observer times one rank's calls, and shows them to the execution tracer.
type observer struct {
	on, traced bool
	calls      []CallProfile // by kind, or nil without a profile
	region     *trace.Region
	ctx        context.Context // the run's

	elapsed, entered time.Duration
}

func (o *observer) checkTracer() {
	o.traced = trace.IsEnabled()
	o.on = o.traced || o.calls != nil
}

func (o *observer) begin(ctx context.Context, profiled bool) {
	o.ctx = ctx
	if profiled {
		o.calls = slices.Grow(o.calls[:0], int(kinds))[:kinds]
		clear(o.calls)
		o.elapsed = -wait.Now()
	}
	o.checkTracer()
}

func (o *observer) end() {
	o.ctx = nil
	if o.calls != nil {
		o.elapsed += wait.Now()
	}
}

func (o *observer) enter(r *rank) {
	if o.traced {
		o.region = trace.StartRegion(o.ctx, r.call.kind.String())
	}
	o.entered, r.Waiter.Waited = wait.Now(), 0
}

func (o *observer) leave(r *rank) {
	if c := &r.call; o.calls != nil {
		call := CallProfile{Count: 1, Waiting: r.Waiter.Waited, Working: wait.Now() - o.entered - r.Waiter.Waited}
		if c.typ != nil {
			call.Bytes = int64(c.n) * int64(c.typ.Size)
		}
		if c.kind.hasHalo() {
			call.Bytes = int64(c.cells) * int64(c.typ.Size)
		}
		o.calls[c.kind].add(call)
	}
	if o.traced {
		o.region.End()
	}
}
