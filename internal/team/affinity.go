package team

import (
	"cmp"
	"runtime"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/internal/team/goid"
	"github.com/lockstep/lockstep/internal/wait"
	"github.com/lockstep/lockstep/topo"
)

// This file keeps ranks where they should be while the machine changes. The team
// looks at the machine before each run and now and then during one, and publishes
// each rank's CPU. Each rank moves its own thread, at the start of a run and in [Rank.Housekeep].

// reviewEvery is how soon a run notices a new mask, a new GOMAXPROCS, or CPUs
// that another team has given up.
const reviewEvery = 10 * time.Millisecond

// maskCachedFor is how long runs reuse one reading of the affinity mask, which would be a third
// of an empty run. No rank leaves its mask meanwhile, since each pin reads the mask again.
// A team that pins nothing need not notice a change sooner than a running team does.
func (c *Config) maskCachedFor() time.Duration {
	if c.neverPinned() {
		return reviewEvery
	}
	return 50 * time.Microsecond
}

// A placementState is a placement, with the facts that it was made from.
type placementState struct {
	Placement
	cpuIDs  *[]int // the IDs of Placement.CPUs, or nil; the list does not change
	allowed []int
	procs   int
	oneNode bool          // the allowed CPUs are all in one NUMA node
	checked time.Duration // when a run last read allowed and procs
	quota   float64       // in CPUs, when the placement was made
	process []int         // what pin.Process last returned
	unheld  string        // why the latest run could not reserve the CPUs, or ""
	refusal string        // why the system would not pin a rank, or ""
}

// updatePlacement makes a new placement if the facts have changed. The caller holds mu.
func (t *Team) updatePlacement() {
	s := &t.placement
	allowed, procs := pin.Allowed(), runtime.GOMAXPROCS(0)
	if t.Share != nil {
		allowed = t.sharedOf(allowed)
	}
	if procs == s.procs && slices.Equal(allowed, s.allowed) {
		return
	}
	s.allowed, s.procs, s.cpuIDs, s.unheld, s.refusal = allowed, procs, nil, "", ""
	machine := t.machine(allowed)
	s.quota, s.oneNode = t.quota(), len(slices.CompactFunc(machine.CPUs(), func(a, b topo.CPU) bool { return a.Node == b.Node })) <= 1
	s.Placement = t.place(t.Size(), machine, procs, s.quota, t.turn)
	if s.CPUs != nil {
		s.cpuIDs = new([]int)
		for _, cpu := range s.CPUs {
			*s.cpuIDs = append(*s.cpuIDs, cpu.ID)
		}
	}
}

// sharedOf returns the allowed CPUs that are in the team's share, or all if none is any more.
func (c *Config) sharedOf(allowed []int) []int {
	shared := slices.DeleteFunc(slices.Clone(allowed), func(id int) bool { return !slices.Contains(c.Share, id) })
	if len(shared) == 0 {
		return allowed
	}
	return shared
}

// machine returns the host, with only these CPUs if the team has a share.
func (c *Config) machine(allowed []int) topo.Machine {
	if c.Share == nil {
		return topo.Host()
	}
	return topo.NewMachine(slices.DeleteFunc(topo.Host().CPUs(), func(cpu topo.CPU) bool { return !slices.Contains(allowed, cpu.ID) })...)
}

// reserveCPUs counts the run among the process's running teams, and publishes the CPUs that it
// gets. A run that could not lock its threads at its start requests none. The
// caller holds mu.
func (t *Team) reserveCPUs(canPin bool) {
	s := &t.placement
	var wanted []int
	if s.cpuIDs != nil && canPin {
		wanted = *s.cpuIDs
	}
	t.reservation.Reserve(t.Size(), min(s.procs, len(s.allowed)), wanted)
	var held *[]int
	switch {
	case t.reservation.Holds():
		held, s.unheld = s.cpuIDs, ""
	case canPin:
		s.unheld = "another running team holds its CPUs"
	default:
		s.unheld = "there was no room when the run began"
	}
	// Storing only what changes leaves this line in the ranks' caches.
	if t.heldCPUs.Load() != held {
		t.heldCPUs.Store(held)
	}
	if t.fills.Load() != t.reservation.Fills {
		t.fills.Store(t.reservation.Fills)
	}
}

// review has one of the ranks look at the machine again, if that is due.
func (t *Team) review(now time.Duration) {
	last := t.reviewed.Load()
	if now < time.Duration(last)+reviewEvery || !t.reviewed.CompareAndSwap(last, int64(now)) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// This thread's mask need not be the caller's, unless the whole process has moved.
	if process := pin.Process(); !slices.Equal(process, t.placement.process) || runtime.GOMAXPROCS(0) != t.placement.procs {
		t.placement.process = process
		t.updatePlacement()
	}
	t.reserveCPUs(t.locks)
}

// unpinReason returns why pinned ranks should be unpinned for now, or "".
func (t *Team) unpinReason(now time.Duration, bubbled bool) string {
	switch {
	case t.mustPin():
	case pin.Crowded():
		return "the running teams have more ranks than there are processors"
	case !bubbled && t.Company.Present(now):
		return "other threads are using its CPUs"
	}
	return ""
}

// Placement returns where the ranks are running, or last ran, or would run.
func (t *Team) Placement() Placement {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.running && t.ranks != nil {
		t.updatePlacement()
	}
	p := t.placement.Placement
	if p.CPUs == nil {
		return p
	}
	p.Reason = cmp.Or(t.placement.unheld, t.placement.refusal, t.unpinReason(wait.Clock()))
	p.CPUs = slices.Clone(p.CPUs)
	if p.Reason != "" {
		p.CPUs = nil
	}
	return p
}

// Intended returns each rank's CPU on a quiet machine, or nil if there is none.
// The caller must not change the slice.
func (t *Team) Intended() []topo.CPU {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.placement.CPUs
}

// wantedCPU returns the CPU that the rank should be pinned to, or pin.None.
func (r *Rank) wantedCPU(now time.Duration) int {
	t := r.team
	cpus := t.heldCPUs.Load()
	if cpus == nil || r.ticker.pinAt != 0 && now < r.ticker.pinAt || t.unpinReason(now, t.bubbled) != "" {
		return pin.None
	}
	return (*cpus)[r.ID]
}

// recheckPin is updatePin for the middle of a run, when the caller may be another
// goroutine than the rank's, and someone else may have moved the thread.
func (r *Rank) recheckPin(now time.Duration) {
	if !r.RunsOn(goid.Current()) {
		return
	}
	if r.thread.Disturbed() {
		r.thread.Unpin()
	}
	r.updatePin(now)
}

// updatePin pins or unpins the rank's thread. A refusal, as from a sandbox, only
// costs speed, and the rank tries again later.
func (r *Rank) updatePin(now time.Duration) {
	cpu := r.wantedCPU(now)
	if cpu == r.thread.CPU() {
		return
	}
	if cpu == pin.None {
		r.thread.Unpin()
		return
	}
	err := r.thread.Pin(cpu)
	if err == nil && !r.refused {
		return
	}
	t := r.team
	t.mu.Lock()
	defer t.mu.Unlock()
	r.refused, t.placement.refusal = err != nil, ""
	if r.refused {
		r.ticker.pinAt, t.placement.refusal = now+reviewEvery, err.Error()
	}
}
