package ranks

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/pin"
	"github.com/lockstep/lockstep/topo"
)

// A Placement says where a team's ranks run.
type Placement struct {
	Ranks int
	// CPUs has each rank's CPU, or is nil if the ranks are not pinned.
	CPUs []topo.CPU
	// Reason says why they are not.
	Reason string
}

// String returns the placement in one line.
func (p Placement) String() string {
	if p.CPUs == nil {
		return fmt.Sprintf("%s, not pinned: %s", plural(p.Ranks, "rank"), p.Reason)
	}
	ids, l3s, sockets := []string{}, map[int]bool{}, map[int]bool{}
	for _, cpu := range p.CPUs {
		ids, l3s[cpu.L3], sockets[cpu.Socket] = append(ids, fmt.Sprint(cpu.ID)), true, true
	}
	return fmt.Sprintf("%s, pinned to CPU %s (%s, %s)",
		plural(p.Ranks, "rank"), strings.Join(ids, ","), plural(len(l3s), "L3"), plural(len(sockets), "socket"))
}

// Placement returns where the ranks are running, or last ran, or would run.
func (t *Team) Placement() Placement {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.placement
	if t.unpinned != "" && p.CPUs != nil {
		p.CPUs, p.Reason = nil, t.unpinned
	}
	p.CPUs = slices.Clone(p.CPUs)
	return p
}

// teamsPlaced, with the process ID, spreads teams over the machine.
var teamsPlaced atomic.Int32

// place decides the size of a team, and where it runs when it has the process to itself.
func place(n int, machine topo.Machine, c config) (Placement, error) {
	allowed, procs := machine.CPUs(), runtime.GOMAXPROCS(0)
	var cpus []topo.CPU
	for i, id := range c.cpus {
		at := slices.IndexFunc(allowed, func(cpu topo.CPU) bool { return cpu.ID == id })
		if at < 0 {
			return Placement{}, errorf(ErrArgument, "CPU %d is not among the allowed %s", id, spans(pin.Allowed()))
		}
		if slices.Contains(c.cpus[:i], id) {
			return Placement{}, errorf(ErrArgument, "CPU %d is given twice", id)
		}
		cpus = append(cpus, allowed[at])
	}
	switch {
	case c.cpus != nil && max(n, 1) > len(cpus):
		return Placement{}, errorf(ErrArgument, "WithCPUs gives %s for %s", plural(len(cpus), "CPU"), plural(max(n, 1), "rank"))
	case n == 0 && c.cpus != nil:
		n = len(cpus)
	case n == 0:
		n = min(machine.Cores(), procs)
	}

	p := Placement{Ranks: n}
	var err error
	switch {
	case c.pinning == pinNever:
		p.Reason = "pinning is switched off"
	case !pin.Supported:
		p.Reason = runtime.GOOS + " cannot pin threads"
	case n > len(allowed):
		p.Reason = "there is only room for " + plural(len(allowed), "rank") + " on the allowed CPUs"
	case n > procs:
		p.Reason = fmt.Sprintf("GOMAXPROCS is only %d", procs)
	case c.cpus != nil:
		p.CPUs = cpus[:n]
	case c.pinning == pinIfAlone && procs < len(allowed):
		p.Reason = fmt.Sprintf("GOMAXPROCS is %d on %d CPUs, so other programs may be using them", procs, len(allowed))
	default:
		p.CPUs, err = machine.Place(n, os.Getpid()+int(teamsPlaced.Add(1)))
	}
	return p, err
}

// lock locks the rank to its thread, or frees it, between runs.
func (r *rank) lock(on bool) {
	r.thread.Lock(on)
	r.waiter.Locked, r.idle.Locked = on, on
}

// pinSelf binds the locked rank to its CPU. A refusal, as from a sandbox, only costs speed.
func (r *rank) pinSelf() {
	t := r.team
	if err := r.thread.Pin(t.cpus[r.id]); err != nil {
		r.pulse.pinAt = math.MaxInt64
		t.mu.Lock()
		defer t.mu.Unlock()
		t.unpinned = err.Error()
	}
}
