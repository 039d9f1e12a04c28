package pin

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
)

// A team holds cores only while it runs, so an idle one costs others nothing.
var ledger struct {
	_ elem.Pad // every run writes it, and the variables beside it are read by spinning ranks
	sync.Mutex
	ranks    int    // in all running teams
	held     []bool // by CPU number
	bookings uint64
	// lone lets a team that runs again and again, with no other beside it, leave its entry
	// in place. It is that entry's ticket, plus one between runs, or else zero. Whoever
	// takes the lock first resets it, and strikes out an entry that is between runs.
	lone atomic.Uint64
	_    elem.Pad
}

// crowded mirrors the ledger for spinning ranks, which cannot take its lock.
var crowded atomic.Bool

// Crowded reports whether the running teams have more ranks than processors.
// A rank that spun then would keep another from working.
func Crowded() bool { return crowded.Load() }

// A Claim is one running team's entry in the ledger. The zero value is no entry.
type Claim struct {
	ranks, procs int
	cpus         []int
	ticket       uint64 // even, and zero unless it was booked alone
	paused       bool   // it has been released, but may still be in the ledger
	// Fits says that every rank has a processor, counting the other teams.
	Fits bool
	// Fills says that no processor is left for other goroutines.
	Fills bool
}

// Holds reports whether the claim got the CPUs that it asked for.
func (c *Claim) Holds() bool { return c.cpus != nil && !c.paused }

// Book makes or renews the entry of a team of so many ranks, in a process that
// can run procs at once. The team keeps cpus if it has them, and otherwise gets
// them if it fits and they are all free.
func (c *Claim) Book(ranks, procs int, cpus []int) {
	if c.paused && c.ranks == ranks && c.procs == procs && slices.Equal(c.cpus, cpus) && ledger.lone.CompareAndSwap(c.ticket+1, c.ticket) {
		c.paused = false
		return
	}
	lockLedger()
	had := c.Holds() && slices.Equal(c.cpus, cpus)
	c.remove()
	ledger.ranks += ranks
	*c = Claim{ranks: ranks, procs: procs, Fits: ledger.ranks <= procs, Fills: ledger.ranks >= procs}
	if had || c.Fits && !slices.ContainsFunc(cpus, isHeld) {
		c.cpus = cpus
		mark(cpus, true)
	}
	if c.Fits && ledger.ranks == ranks {
		ledger.bookings++
		c.ticket = 2 * ledger.bookings
		ledger.lone.Store(c.ticket)
	}
	mirror(procs)
	ledger.Unlock()
}

func lockLedger() {
	ledger.Lock()
	if ledger.lone.Swap(0)%2 == 1 {
		ledger.ranks = 0
		clear(ledger.held)
	}
}

// Release removes the claim from the ledger.
func (c *Claim) Release() {
	if c.ticket != 0 && ledger.lone.CompareAndSwap(c.ticket, c.ticket+1) {
		c.paused = true
		return
	}
	lockLedger()
	c.remove()
	mirror(c.procs)
	ledger.Unlock()
	*c = Claim{}
}

func (c *Claim) remove() {
	if !c.paused {
		ledger.ranks -= c.ranks
		mark(c.cpus, false)
	}
}

func mark(cpus []int, held bool) {
	for _, cpu := range cpus {
		for cpu >= len(ledger.held) {
			ledger.held = append(ledger.held, false)
		}
		ledger.held[cpu] = held
	}
}

func mirror(procs int) {
	if now := ledger.ranks > procs; now != crowded.Load() {
		crowded.Store(now)
	}
}

func isHeld(cpu int) bool { return cpu < len(ledger.held) && ledger.held[cpu] }
