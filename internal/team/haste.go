package team

import "time"

// This file keeps the start of a brief run from costing more than the run.
//
// A run is cold if no goroutine has lingered for it. Waking a thread for each rank and pinning it then takes
// about 100 µs. So a cold run of a function that was brief in its last one is hasty: its goroutines start as an
// errgroup's do, on whichever threads come first, and pin themselves only if they still make calls after a while.
// Any other function's ranks are pinned before they start. So are all ranks on several NUMA nodes, where a wrong
// guess would leave the memory that they touch first far from them.

// repaysPinning is a run long enough that pinning and unpinning its caller, at
// about 5 µs, cost a few percent of it.
const repaysPinning = 200 * time.Microsecond

// briefJobs has the functions whose last cold run was brief, by their addresses. Two may displace each other.
type briefJobs struct {
	current uintptr
	brief   [31]uintptr
}

// expect begins a cold run of a function, and reports whether that is likely to be brief.
func (b *briefJobs) expect(job uintptr) bool {
	b.current = job
	return b.brief[job%uintptr(len(b.brief))] == job
}

// learnLength ends a run that took so long, or 0 if it was not timed. The caller holds mu.
func (t *Team) learnLength(took time.Duration) {
	// A caller that has once been pinned stays on that CPU for as long as nothing else wants it.
	t.brief = took < repaysPinning
	if t.collided.Load() {
		t.collided.Store(false)
		t.brief = false
	}
	if b := &t.briefJobs; t.cold {
		place := &b.brief[b.current%uintptr(len(b.brief))]
		*place = b.current
		if t.lasted.Swap(false) {
			*place = 0
		}
	}
}

// neverPinned reports whether the team is that of a Run that library code makes, all of whose runs are hasty.
func (c *Config) neverPinned() bool { return c.Transient && c.Pinning == PinNever }
