package team

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/internal/pin/cgroup"
	"github.com/lockstep/lockstep/topo"
)

// Pinning says when ranks are bound to CPUs.
type Pinning int

// The kinds of pinning.
const (
	PinIfAlone Pinning = iota
	PinAlways
	PinNever
)

// A Placement says where a team's ranks run: on these CPUs or, if nil, why not.
type Placement struct {
	Ranks  int
	CPUs   []topo.CPU
	Reason string
}

// teamsPlaced, with the process ID, spreads teams over the machine.
var teamsPlaced atomic.Int32

// initPlacement checks a new team's CPUs, and decides its size and its first placement.
func (t *Team) initPlacement(n int) error {
	allowed := pin.Allowed()
	for i, id := range t.CPUs {
		if !slices.Contains(allowed, id) {
			return words.Errorf(topo.ErrArgument, "CPU %d is not among the allowed %s", id, words.Spans(allowed))
		}
		if slices.Contains(t.CPUs[:i], id) {
			return words.Errorf(topo.ErrArgument, "CPU %d is given twice", id)
		}
	}
	switch {
	case t.CPUs != nil && max(n, 1) > len(t.CPUs):
		return words.Errorf(topo.ErrArgument, "WithCPUs gives %s for %s", words.Plural(len(t.CPUs), "CPU"), words.Plural(max(n, 1), "rank"))
	case n == 0 && t.CPUs != nil:
		n = len(t.CPUs)
	case n == 0:
		n = DefaultSize()
	}
	t.ranks, t.turn = make([]*Rank, 0, n), os.Getpid()+int(teamsPlaced.Add(1))
	t.placement.process = pin.Process()
	t.updatePlacement()
	return nil
}

// DefaultSize is one rank for each allowed core, up to [Processors].
func DefaultSize() int { return min(topo.Host().Cores(), Processors()) }

// Processors is GOMAXPROCS, or the CPU quota rounded up if that is less.
func Processors() int { return int(min(float64(runtime.GOMAXPROCS(0)), math.Ceil(cpuQuota()))) }

// cpuQuota is a variable so that tests can describe a container.
var cpuQuota = cgroup.Quota

// quota returns the CPU quota that limits the team. A team that the user has told to pin ignores the quota.
func (c *Config) quota() float64 {
	if c.mustPin() {
		return math.Inf(1)
	}
	return cpuQuota()
}

// spinBeyondQuota is the longest spin of ranks that outnumber their quota, for which spinning uses
// up the time to work. It is about what a sleep and a wake-up cost, so short steps keep their speed.
const spinBeyondQuota = 30 * time.Microsecond

// spin returns the longest that a wait spins in this run.
func (t *Team) spin() time.Duration {
	if t.beyondQuota {
		return min(t.Spin, spinBeyondQuota)
	}
	return t.Spin
}

// place decides where n ranks run when they have the machine to themselves.
func (c Config) place(n int, machine topo.Machine, procs int, quota float64, turn int) Placement {
	p, allowed := Placement{Ranks: n}, machine.CPUs()
	switch {
	case c.Pinning == PinNever:
		p.Reason = "pinning is switched off"
	case !pin.Supported:
		p.Reason = runtime.GOOS + " cannot pin threads"
	case n > len(allowed):
		p.Reason = "there is only room for " + words.Plural(len(allowed), "rank") + " on the allowed CPUs"
	case n > procs:
		p.Reason = fmt.Sprintf("GOMAXPROCS is only %d", procs)
	case c.CPUs != nil:
		for _, id := range c.CPUs[:n] {
			at := slices.IndexFunc(allowed, func(cpu topo.CPU) bool { return cpu.ID == id })
			if at < 0 {
				return Placement{Ranks: n, Reason: fmt.Sprintf("CPU %d is no longer allowed", id)}
			}
			p.CPUs = append(p.CPUs, allowed[at])
		}
	case c.Pinning == PinIfAlone && procs < len(allowed):
		p.Reason = fmt.Sprintf("GOMAXPROCS is %d on %d CPUs, so other programs may be using them", procs, len(allowed))
	case quota < float64(len(allowed)):
		p.Reason = fmt.Sprintf("the CPU quota is %.4g on %s, so other programs may be using them", quota, words.Plural(len(allowed), "CPU"))
	default:
		p.CPUs, _ = machine.Place(n, turn) // there is room, so it cannot fail
	}
	return p
}

// mustPin reports whether the user has requested pinning. Ranks then stay pinned even if other threads use their CPUs.
func (c *Config) mustPin() bool { return c.Pinning == PinAlways || c.CPUs != nil }

// String returns the placement in one line.
func (p Placement) String() string {
	if p.CPUs == nil {
		return fmt.Sprintf("%s, not pinned: %s", words.Plural(p.Ranks, "rank"), p.Reason)
	}
	ids, l3s, sockets := []string{}, map[int]bool{}, map[int]bool{}
	for _, cpu := range p.CPUs {
		ids, l3s[cpu.L3], sockets[cpu.Socket] = append(ids, fmt.Sprint(cpu.ID)), true, true
	}
	text := fmt.Sprintf("%s, pinned to CPU %s (%s, %s)",
		words.Plural(p.Ranks, "rank"), strings.Join(ids, ","), words.Plural(len(l3s), "L3"), words.Plural(len(sockets), "socket"))
	if p.Reason != "" {
		text += "; " + p.Reason
	}
	return text
}
