package ranks

import (
	"context"
	"runtime/trace"
	"time"

	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/measure"
	"github.com/lockstep/lockstep/internal/wait"
)

// An observer times one rank's calls, and shows them to the execution tracer.
type observer struct {
	on, traced, profiling bool
	current               siteNumber // of the latest call
	region                *trace.Region
	ctx                   context.Context // the run's

	elapsed, entered time.Duration
	sites            *siteTable // or nil without a profile
}

// A site is a kind of call, and the user's line that makes it.
type site struct {
	kind kind
	line string
}

// A siteNumber counts a rank's sites from 1. It is 0 for a call that was not profiled.
type siteNumber = int32

// A siteTable has the sites that a rank has called from in any run, and their sums for this one.
type siteTable struct {
	locator diagnose.Locator
	numbers map[site]siteNumber
	rows    []siteRow
}

type siteRow struct {
	site
	key string // in RankProfile.Sites
	sum CallProfile
}

// numberOf returns the number of a site, which it adds if it is new.
func (t *siteTable) numberOf(s site) siteNumber {
	number := t.numbers[s]
	if number == 0 {
		t.rows = append(t.rows, siteRow{site: s, key: s.kind.String() + " " + s.line})
		number = siteNumber(len(t.rows))
		t.numbers[s] = number
	}
	return number
}

func (t *siteTable) row(number siteNumber) *siteRow { return &t.rows[number-1] }

func init() {
	measure.Only = func(c measure.Comm, steps func()) {
		o := &c.(*Comm).self.observer
		o.restart()
		steps()
		o.pause()
	}
}

func (o *observer) checkTracer() {
	o.traced = trace.IsEnabled()
	o.on = o.traced || o.profiling
}

func (o *observer) begin(ctx context.Context, profiled bool) {
	o.ctx = ctx
	if profiled && o.sites == nil {
		o.sites = &siteTable{numbers: map[site]siteNumber{}}
	}
	o.restart()
}

func (o *observer) end() {
	o.ctx = nil
	o.pause()
}

// restart forgets what the rank's profile, if it has one, holds of this run.
func (o *observer) restart() {
	if o.sites != nil {
		for i := range o.sites.rows {
			o.sites.rows[i].sum = CallProfile{}
		}
		o.profiling, o.elapsed = true, -wait.Now()
	}
	o.checkTracer()
}

// pause leaves the rest of the run out of the profile.
func (o *observer) pause() {
	if o.profiling {
		o.elapsed += wait.Now()
		o.profiling, o.on, o.current = false, o.traced, 0
	}
}

func (o *observer) enter(r *rank) {
	if o.traced {
		o.region = trace.StartRegion(o.ctx, r.call.kind.String())
	}
	o.entered, r.Waiter.Waited = wait.Now(), 0
	if o.profiling {
		o.current = o.sites.numberOf(site{r.call.kind, o.sites.locator.Caller()})
	}
}

func (o *observer) leave(r *rank) {
	if o.profiling {
		waited := r.Waiter.Waited
		o.sites.row(o.current).sum.add(CallProfile{1, r.call.profiledBytes(), waited, wait.Now() - o.entered - waited})
	}
	if r.call.kind.started() && r.lastWords == nil { // one that has failed may have no record
		r.started[r.unsettled-1].site = o.current
	}
	if o.traced {
		o.region.End()
	}
}

// profiledBytes returns the call's share of CallProfile.Bytes.
func (c *call) profiledBytes() int64 {
	elements := int64(c.n)
	switch {
	case c.typ == nil:
		return 0
	case c.kind.hasHalo(), c.kind.hasFile():
		elements = int64(c.cells)
	case c.kind == callAllreduceParts:
		elements *= int64(c.parts)
	}
	return elements * int64(c.typ.Size)
}

// startedAt says, for a report, where a request was started, if a profile has found that out.
func (o *observer) startedAt(number siteNumber) string {
	if number == 0 {
		return ""
	}
	return ", started at " + o.sites.row(number).line
}
