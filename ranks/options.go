package ranks

import (
	"time"

	"github.com/lockstep/lockstep/internal/sliced"
	"github.com/lockstep/lockstep/topo"
)

// An Option configures a team.
type Option func(*config)

type config struct {
	cpus        []int // nil unless WithCPUs was given
	pinning     pinning
	synchronous bool
	profile     *Profile

	// Tests change the rest, to reach deep paths cheaply.
	small     int // the most bytes that travel through slots, between two ranks
	sizes     sliced.Sizes
	patience  time.Duration // between a rank's sleep and the search for a deadlock
	described []topo.CPU    // a made-up placement to plan for
}

type pinning int

const (
	pinIfAlone pinning = iota
	pinAlways
	pinNever
)

func defaults() config {
	caches := topo.HostCaches()
	return config{
		// Staging costs a copy and saves a rendezvous, which pays while both
		// turns of it, src and dst stay in L1.
		small: caches.L1 / 4,
		sizes: sliced.Sizes{
			Tile:    caches.L1 / 4,             // two operands, a result, and room for the next
			Partial: min(caches.L2/4, 256<<10), // two stay in L2, and under 1 MiB a rank
		},
		// Long enough that searching costs a busy team under 0.1%.
		patience: 50 * time.Millisecond,
	}
}

// WithCPUs puts rank i on cpus[i]. The CPUs must be distinct, allowed to this
// process, and no fewer than the ranks. It implies WithPinning(true).
func WithCPUs(cpus ...int) Option {
	cpus = append([]int{}, cpus...) // never nil
	return func(c *config) { c.cpus = cpus }
}

// WithPinning says whether ranks are bound to CPUs. By default they are, unless
// GOMAXPROCS is below the allowed CPUs, which suggests a shared machine. A team
// with more ranks than free processors is never pinned, nor is any outside
// Linux. [Team.Placement] says what happened.
//
// A pinned rank is locked to its thread. So a process that it starts inherits its
// one CPU, and an iterator from iter.Pull must be made, used and stopped inside
// the same rank's function, as runtime.LockOSThread demands.
func WithPinning(on bool) Option {
	return func(c *config) {
		if c.pinning = pinNever; on {
			c.pinning = pinAlways
		}
	}
}

// WithSynchronousSends makes every send wait for its receive, as MPI_Ssend
// does. Use it in tests: a program that works only because short messages are
// buffered then fails with [ErrDeadlock].
func WithSynchronousSends() Option { return func(c *config) { c.synchronous = true } }

// WithProfile adds each run's counts and times to p as the run ends. Do not use
// p while the team runs. Profiling reads the clock up to four times in a call.
func WithProfile(p *Profile) Option { return func(c *config) { c.profile = p } }
