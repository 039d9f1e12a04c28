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
	ranks int    // in all running teams
	held  []bool // by CPU number
	_     elem.Pad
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
	// Fits says that every rank has a processor, counting the other teams.
	Fits bool
	// Fills says that no processor is left for other goroutines.
	Fills bool
}

// Holds reports whether the claim got the CPUs that it asked for.
func (c *Claim) Holds() bool { return c.cpus != nil }

// Book makes or renews the entry of a team of so many ranks, in a process that
// can run procs at once. The team keeps cpus if it has them, and otherwise gets
// them if it fits and they are all free.
func (c *Claim) Book(ranks, procs int, cpus []int) {
	ledger.Lock()
	had := c.Holds() && slices.Equal(c.cpus, cpus)
	c.remove()
	ledger.ranks += ranks
	*c = Claim{ranks: ranks, procs: procs, Fits: ledger.ranks <= procs, Fills: ledger.ranks >= procs}
	if had || c.Fits && !slices.ContainsFunc(cpus, isHeld) {
		c.cpus = cpus
		mark(cpus, true)
	}
	mirror(procs)
	ledger.Unlock()
}

// Release removes the claim from the ledger.
func (c *Claim) Release() {
	ledger.Lock()
	c.remove()
	mirror(c.procs)
	ledger.Unlock()
	*c = Claim{}
}

func (c *Claim) remove() {
	ledger.ranks -= c.ranks
	mark(c.cpus, false)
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
