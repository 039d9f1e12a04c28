package pin

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A team holds cores only while it runs, so an idle one costs others nothing.
var ledger struct {
	sync.Mutex
	ranks int    // in all running teams
	held  []bool // by CPU number
}

// crowded mirrors the ledger for spinning ranks, which cannot take its lock.
var crowded atomic.Bool

// Crowded reports whether the running teams have more ranks than processors.
// A rank that spun then would keep another from working.
func Crowded() bool { return crowded.Load() }

// A Claim is one running team's entry in the ledger.
type Claim struct {
	ranks, procs int
	cpus         []int
	// Fits says that every rank has a processor, counting the other teams.
	Fits bool
	// Fills says that no processor is left for other goroutines.
	Fills bool
}

// Holds reports whether the claim got the CPUs that it asked for.
func (c Claim) Holds() bool { return c.cpus != nil }

// Acquire enters a team of so many ranks in a process that can run procs at
// once. If the team fits and all its cpus are free, it gets them.
func Acquire(ranks, procs int, cpus []int) Claim {
	ledger.Lock()
	defer ledger.Unlock()
	c := Claim{ranks: ranks, procs: procs, Fits: ledger.ranks+ranks <= procs, Fills: ledger.ranks+ranks >= procs}
	if c.Fits && !slices.ContainsFunc(cpus, isHeld) {
		c.cpus = cpus
	}
	c.book(1)
	return c
}

// Release removes the claim from the ledger.
func (c Claim) Release() {
	ledger.Lock()
	defer ledger.Unlock()
	c.book(-1)
}

func (c Claim) book(sign int) {
	ledger.ranks += sign * c.ranks
	for _, cpu := range c.cpus {
		for cpu >= len(ledger.held) {
			ledger.held = append(ledger.held, false)
		}
		ledger.held[cpu] = sign > 0
	}
	if now := ledger.ranks > c.procs; now != crowded.Load() {
		crowded.Store(now)
	}
}

func isHeld(cpu int) bool { return cpu < len(ledger.held) && ledger.held[cpu] }
