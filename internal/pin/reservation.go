package pin

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
)

// reserved records the ranks and CPUs of the running teams. A team holds CPUs only while it
// runs, so an idle one costs others nothing.
var reserved struct {
	_ elem.Pad // every run writes it, and the variables beside it are read by spinning ranks
	sync.Mutex
	ranks   int    // in all running teams
	held    []bool // by CPU number
	tickets uint64 // how many have been issued
	// lone lets a team that runs again and again, with no other beside it, leave its reservation
	// in place. It is that reservation's ticket, plus one between runs, or else zero. Whoever
	// takes the lock resets it, and removes a reservation that is between runs.
	lone atomic.Uint64
	_    elem.Pad
}

// crowded is a copy of what Crowded reports, since spinning ranks cannot take reserved's lock.
var crowded atomic.Bool

// Crowded reports whether the running teams have more ranks than processors.
// A rank that spun then would keep another from working.
func Crowded() bool { return crowded.Load() }

// A Reservation is one running team's ranks and CPUs. The zero value reserves nothing.
type Reservation struct {
	ranks, procs int
	cpus         []int
	ticket       uint64 // even, and zero unless no other team was running when it was made
	paused       bool   // it has been released, but may still be counted in reserved
	// Fits says that every rank has a processor, counting the other teams.
	Fits bool
	// Fills says that no processor is left for other goroutines.
	Fills bool
}

// Holds reports whether the team got the CPUs that it requested.
func (r *Reservation) Holds() bool { return r.cpus != nil && !r.paused }

// Reserve makes or renews the reservation of a team of so many ranks, in a process that
// can run procs at once. The team keeps cpus if it has them, and otherwise gets
// them if it fits and they are all free.
func (r *Reservation) Reserve(ranks, procs int, cpus []int) {
	if r.paused && r.ranks == ranks && r.procs == procs && slices.Equal(r.cpus, cpus) && reserved.lone.CompareAndSwap(r.ticket+1, r.ticket) {
		r.paused = false
		return
	}
	lockReserved()
	had := r.Holds() && slices.Equal(r.cpus, cpus)
	r.remove()
	reserved.ranks += ranks
	*r = Reservation{ranks: ranks, procs: procs, Fits: reserved.ranks <= procs, Fills: reserved.ranks >= procs}
	if had || r.Fits && !slices.ContainsFunc(cpus, isHeld) {
		r.cpus = cpus
		mark(cpus, true)
	}
	if r.Fits && reserved.ranks == ranks {
		reserved.tickets++
		r.ticket = 2 * reserved.tickets
		reserved.lone.Store(r.ticket)
	}
	updateCrowded(procs)
	reserved.Unlock()
}

// lockReserved takes reserved's lock, and removes a lone team's reservation if that team is between runs.
func lockReserved() {
	reserved.Lock()
	if reserved.lone.Swap(0)%2 == 1 {
		reserved.ranks = 0
		clear(reserved.held)
	}
}

// Release gives up the reservation.
func (r *Reservation) Release() {
	if r.ticket != 0 && reserved.lone.CompareAndSwap(r.ticket, r.ticket+1) {
		r.paused = true
		return
	}
	lockReserved()
	r.remove()
	updateCrowded(r.procs)
	reserved.Unlock()
	*r = Reservation{}
}

func (r *Reservation) remove() {
	if !r.paused {
		reserved.ranks -= r.ranks
		mark(r.cpus, false)
	}
}

func mark(cpus []int, held bool) {
	for _, cpu := range cpus {
		for cpu >= len(reserved.held) {
			reserved.held = append(reserved.held, false)
		}
		reserved.held[cpu] = held
	}
}

// updateCrowded stores only a change, which leaves the line in the spinning ranks' caches.
func updateCrowded(procs int) {
	if now := reserved.ranks > procs; now != crowded.Load() {
		crowded.Store(now)
	}
}

func isHeld(cpu int) bool { return cpu < len(reserved.held) && reserved.held[cpu] }
