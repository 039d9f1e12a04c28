package ranks

import (
	"sync"
	"time"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/process/remote"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/topo"
)

// An Option configures a team.
type Option func(*config)

type config struct {
	life        team.Config
	synchronous bool
	profile     *Profile
	agent       remote.Agent[RankProfile] // or nil, in a team of one process

	// Tests change the rest, to reach deep paths cheaply.
	eager     int // the longest message that is buffered
	sizes     schedule.Sizes
	lengths   schedule.Lengths
	described []topo.CPU // a made-up placement to plan for
}

// defaults is the configuration with no options.
var defaults = sync.OnceValue(func() config {
	caches := topo.HostCaches()
	return config{
		life: team.Defaults(),
		// Whether a program deadlocks can depend on this, so it is the same on every CPU.
		eager: 16 << 10,
		sizes: schedule.Sizes{
			// Staging costs a copy and saves a rendezvous, which pays while both
			// turns of it, src and dst stay in L1.
			Small:   caches.L1 / 4,
			Tile:    caches.L1 / 4,             // two operands, a result, and room for the next
			Partial: min(caches.L2/4, 256<<10), // it stays in L2
		},
		lengths: schedule.DefaultLengths,
	}
})

// isOrdinary reports whether the options have changed nothing but pinning and spinning.
func (c *config) isOrdinary() bool {
	d := defaults()
	return !c.synchronous && c.profile == nil && c.sizes == d.sizes && c.described == nil &&
		c.life.CPUs == nil && c.life.Patience == d.life.Patience && c.life.Company == d.life.Company
}

// configure sets c to the defaults, changed by opts.
func (c *config) configure(opts []Option) error {
	*c = defaults()
	for i, opt := range opts {
		if opt == nil {
			return words.Errorf(ErrArgument, "option %d is nil", i)
		}
		opt(c)
	}
	if c.life.Spin < 0 {
		return words.Errorf(ErrArgument, "WithSpin is given %v, which is negative", c.life.Spin)
	}
	return nil
}

// WithCPUs puts rank i on cpus[i]. The CPUs must be distinct, allowed to this
// process, and no fewer than the ranks. It implies WithPinning(true).
func WithCPUs(cpus ...int) Option {
	cpus = append([]int{}, cpus...) // never nil
	return func(c *config) { c.life.CPUs = cpus }
}

// WithPinning says whether ranks are bound to CPUs. By default they are, unless
// GOMAXPROCS or the CPU quota is below the allowed CPUs, which suggests a shared machine, and they
// let go for as long as other threads want those CPUs. With on they stay. A team
// with more ranks than free processors is never pinned, nor is any outside
// Linux. [Team.Placement] says what happened.
//
// A pinned rank is locked to its thread. So a process that it starts inherits its
// one CPU, and an iterator from iter.Pull must be made, used and stopped inside
// the same rank's function, as runtime.LockOSThread demands.
func WithPinning(on bool) Option {
	return func(c *config) {
		c.life.Pinning = team.PinNever
		if on {
			c.life.Pinning = team.PinAlways
		}
	}
}

// WithSpin sets the longest that a wait spins before it sleeps. The default is
// 0.5 ms, and 0 never spins, which suits ranks that wait for a device or for I/O.
// Whatever d is, a wait does not spin while other threads want its CPU, nor for
// more than a second, since only sleeping ranks are searched for a deadlock.
// Ranks that outnumber the CPU quota spin for at most 30 µs, unless the team has
// WithPinning(true) or WithCPUs. A negative d is [ErrArgument].
func WithSpin(d time.Duration) Option { return func(c *config) { c.life.Spin = min(d, time.Second) } }

// WithSynchronousSends makes every send wait for its receive, as MPI_Ssend
// does. Use it in tests: a program that works only because short messages are
// buffered then fails with [ErrDeadlock].
func WithSynchronousSends() Option { return func(c *config) { c.synchronous = true } }

// WithProfile adds each run's counts and times to p as the run ends. Do not use
// p while the team runs. Profiling reads the clock up to four times in a call, and
// looks up the stack for the call's line.
func WithProfile(p *Profile) Option { return func(c *config) { c.profile = p } }
