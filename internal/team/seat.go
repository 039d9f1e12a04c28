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
// its seats. Each rank moves its own thread, at the start of a run and on its pulse.

// reviewEvery is how soon a run notices a new mask, a new GOMAXPROCS, or CPUs
// that another team has given up.
const reviewEvery = 10 * time.Millisecond

// Asking for the mask would be a third of an empty run, so runs in quick succession
// share one answer. No rank leaves its mask meanwhile, since each pin asks again.
// A transient team pins nothing, and may be as late as a run that is under way.
func (c *Config) trustsSeatingFor() time.Duration {
	if c.Transient {
		return reviewEvery
	}
	return 50 * time.Microsecond
}

// A seating is a placement, with the facts that it was made from.
type seating struct {
	Placement
	seats   *seats // of the placement, or nil
	allowed []int
	procs   int
	checked time.Duration // when a run last asked for those two
	quota   float64       // in CPUs, when the placement was made
	process []int         // what pin.Process last said
	// Why the latest run does not have the placement, by the ledger and by the system.
	unheld, refusal string
}

// seats has each rank's CPU. It does not change.
type seats struct{ cpus []int }

// reseat makes a new placement if the facts have changed. The caller holds mu.
func (t *Team) reseat() {
	s := &t.seating
	allowed, procs := pin.Allowed(), runtime.GOMAXPROCS(0)
	if t.Share != nil {
		allowed = t.sharedOf(allowed)
	}
	if procs == s.procs && slices.Equal(allowed, s.allowed) {
		return
	}
	s.allowed, s.procs, s.seats, s.unheld, s.refusal = allowed, procs, nil, "", ""
	s.quota = t.quota()
	s.Placement = t.place(t.Size(), t.machine(allowed), procs, s.quota, t.turn)
	if s.CPUs != nil {
		s.seats = new(seats)
		for _, cpu := range s.CPUs {
			s.seats.cpus = append(s.seats.cpus, cpu.ID)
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

// book enters the run in the process's ledger, and publishes the seats that it
// gets. A run that could not lock its threads at its start asks for none. The
// caller holds mu.
func (t *Team) book(canPin bool) {
	s := &t.seating
	var wanted []int
	if s.seats != nil && canPin {
		wanted = s.seats.cpus
	}
	t.claim.Book(t.Size(), min(s.procs, len(s.allowed)), wanted)
	var held *seats
	switch {
	case t.claim.Holds():
		held, s.unheld = s.seats, ""
	case canPin:
		s.unheld = "another running team holds its CPUs"
	default:
		s.unheld = "there was no room when the run began"
	}
	// Storing only what changes leaves this line in the ranks' caches.
	if t.seats.Load() != held {
		t.seats.Store(held)
	}
	if t.fills.Load() != t.claim.Fills {
		t.fills.Store(t.claim.Fills)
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
	if process := pin.Process(); !slices.Equal(process, t.seating.process) || runtime.GOMAXPROCS(0) != t.seating.procs {
		t.seating.process = process
		t.reseat()
	}
	t.book(t.locks)
}

// yields returns why pinned ranks should leave their placing to the system for now, or "".
func (t *Team) yields(now time.Duration, bubbled bool) string {
	switch {
	case t.insists():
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
		t.reseat()
	}
	p := t.seating.Placement
	if p.CPUs == nil {
		return p
	}
	p.Reason = cmp.Or(t.seating.unheld, t.seating.refusal, t.yields(wait.Clock()))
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
	return t.seating.CPUs
}

// wantedCPU returns the CPU that the rank should be pinned to, or pin.None.
func (r *Rank) wantedCPU(now time.Duration) int {
	t := r.team
	s := t.seats.Load()
	if s == nil || r.pulse.pinAt != 0 && now < r.pulse.pinAt || t.yields(now, t.bubbled) != "" {
		return pin.None
	}
	return s.cpus[r.ID]
}

// checkSeat is takeSeat for the middle of a run, when the caller may be another
// goroutine than the rank's, and someone else may have moved the thread.
func (r *Rank) checkSeat(now time.Duration) {
	if !r.PlayedBy(goid.Current()) {
		return
	}
	if r.thread.Disturbed() {
		r.thread.Unpin()
	}
	r.takeSeat(now)
}

// takeSeat pins or unpins the rank's thread. A refusal, as from a sandbox, only
// costs speed, and the rank tries again later.
func (r *Rank) takeSeat(now time.Duration) {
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
	r.refused, t.seating.refusal = err != nil, ""
	if r.refused {
		r.pulse.pinAt, t.seating.refusal = now+reviewEvery, err.Error()
	}
}
