package ranks

import (
	"time"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/team"
)

// An Option configures a team.
type Option func(*comm.Config)

// configure returns the defaults, changed by opts, and what is wrong with those.
func configure(opts []Option) (c *comm.Config, refusal error) {
	c = &comm.Config{Config: team.Defaults(), Eager: comm.DefaultEager, RankError: newRankError}
	for i, opt := range opts {
		if opt == nil {
			return c, words.Errorf(ErrArgument, "option %d is nil", i)
		}
		opt(c)
	}
	if c.Spin < 0 {
		return c, words.Errorf(ErrArgument, "WithSpin is given %v, which is negative", c.Spin)
	}
	return c, nil
}

// WithCPUs puts rank i on cpus[i]. The CPUs must be distinct, allowed to this
// process, and no fewer than the ranks. It implies WithPinning(true).
func WithCPUs(cpus ...int) Option {
	cpus = append([]int{}, cpus...) // never nil
	return func(c *comm.Config) { c.CPUs = cpus }
}

// WithPinning says whether ranks are bound to CPUs. By default they are, unless
// GOMAXPROCS or the CPU quota is below the allowed CPUs, which suggests a shared machine, and they
// let go for as long as other threads want those CPUs. With on they stay. A team
// with more ranks than free processors is never pinned, nor is any outside
// Linux. [Team.Placement] says what happened. By default, a function whose last run was
// brief starts before its ranks are pinned.
//
// A pinned rank is locked to its thread. So a process that it starts inherits its
// one CPU, and an iterator from iter.Pull must be made, used and stopped inside
// the same rank's function, as runtime.LockOSThread demands.
func WithPinning(on bool) Option {
	return func(c *comm.Config) {
		c.Pinning = team.PinNever
		if on {
			c.Pinning = team.PinAlways
		}
	}
}

// WithSpin sets the longest that a wait spins before it sleeps. The default is
// 0.5 ms, and 0 never spins, which suits ranks that wait for a device or for I/O.
// Whatever d is, a wait does not spin while other threads want its CPU, nor for
// more than a second, since only sleeping ranks are searched for a deadlock.
// Ranks that outnumber the CPU quota spin for at most 30 µs, unless the team has
// WithPinning(true) or WithCPUs. A wait for another process may spin for longer: see
// docs/cluster.md. A negative d is [ErrArgument].
func WithSpin(d time.Duration) Option { return func(c *comm.Config) { c.Spin = min(d, time.Second) } }

// WithSynchronousSends makes every send wait for its receive, as MPI_Ssend
// does. Use it in tests: a program that works only because short messages are
// buffered then fails with [ErrDeadlock].
func WithSynchronousSends() Option { return func(c *comm.Config) { c.Eager = -1 } }

// WithProfile adds each run's counts and times to p as the run ends. Do not use
// p while the team runs. Profiling reads the clock up to four times in a call, and
// looks up the stack for the call's line.
func WithProfile(p *Profile) Option {
	return func(c *comm.Config) {
		c.Profile = nil
		if p != nil {
			c.Profile = p.add
		}
	}
}
