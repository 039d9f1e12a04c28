package comm

import (
	"context"
	"runtime/trace"
	"time"

	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose"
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

// A Timing is what a profile learns of one rank in one run.
type Timing struct {
	Elapsed time.Duration
	Sites   []SiteTiming
}

// A SiteTiming sums the calls from one site.
type SiteTiming struct {
	Site
	Count, Bytes     int64
	Waiting, Working time.Duration
}

// A Site is a kind of call, and the user's line that makes it.
type Site struct {
	Kind kind.Kind
	Line string
}

// A siteNumber counts a rank's sites from 1. It is 0 for a call that was not profiled.
type siteNumber = int32

// A siteTable has the sites that a rank has called from in any run, and their sums for this one.
type siteTable struct {
	locator diagnose.Locator
	numbers map[Site]siteNumber
	rows    []SiteTiming
}

// numberOf returns the number of a site, which it adds if it is new.
func (t *siteTable) numberOf(s Site) siteNumber {
	number := t.numbers[s]
	if number == 0 {
		t.rows = append(t.rows, SiteTiming{Site: s})
		number = siteNumber(len(t.rows))
		t.numbers[s] = number
	}
	return number
}

func (t *siteTable) row(number siteNumber) *SiteTiming { return &t.rows[number-1] }

// ProfileOnly calls steps, and makes them all that the rank's profile has of this run.
func (r *Rank) ProfileOnly(steps func()) {
	r.observer.restart()
	steps()
	r.observer.pause()
}

// take returns the timing of the run that has ended, and forgets it.
func (o *observer) take() (t Timing) {
	t.Elapsed, o.elapsed = o.elapsed, 0
	for i := 0; o.sites != nil && i < len(o.sites.rows); i++ {
		if row := &o.sites.rows[i]; row.Count > 0 {
			t.Sites, *row = append(t.Sites, *row), SiteTiming{Site: row.Site}
		}
	}
	return t
}

func (o *observer) checkTracer() {
	o.traced = trace.IsEnabled()
	o.on = o.traced || o.profiling
}

func (o *observer) begin(ctx context.Context, profiled bool) {
	o.ctx = ctx
	if profiled && o.sites == nil {
		o.sites = &siteTable{numbers: map[Site]siteNumber{}}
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
		o.take()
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

func (o *observer) enter(r *Rank) {
	if o.traced {
		o.region = trace.StartRegion(o.ctx, r.Call.Kind.String())
	}
	o.entered, r.Waiter.Waited = wait.Now(), 0
	if o.profiling {
		o.current = o.sites.numberOf(Site{r.Call.Kind, o.sites.locator.Caller()})
	}
}

func (o *observer) leave(r *Rank) {
	if o.profiling {
		row, waited := o.sites.row(o.current), r.Waiter.Waited
		row.Count, row.Bytes = row.Count+1, row.Bytes+r.Call.profiledBytes()
		row.Waiting, row.Working = row.Waiting+waited, row.Working+wait.Now()-o.entered-waited
	}
	if r.Call.Kind.Started() && r.finalState == nil { // one that has failed may have no record
		r.started[r.unsettled-1].site = o.current
	}
	if o.traced {
		o.region.End()
	}
}

// profiledBytes returns the call's share of ranks.CallProfile.Bytes.
func (c *Call) profiledBytes() int64 {
	elements := int64(c.N)
	switch {
	case c.Type == nil:
		return 0
	case c.Kind.HasHalo(), c.Kind.HasFile():
		elements = int64(c.Cells)
	case c.Kind == kind.AllreduceParts:
		elements *= int64(c.Parts)
	}
	return elements * int64(c.Type.Size)
}

// startedAt says, for a report, where a request was started, if a profile has found that out.
func (o *observer) startedAt(number siteNumber) string {
	if number == 0 {
		return ""
	}
	return ", started at " + o.sites.row(number).Line
}
