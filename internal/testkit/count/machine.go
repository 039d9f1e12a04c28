// Package count runs the real algorithms of package schedule on machines that are
// only described, with no memory behind them. It adds up their steps, times
// that by a simple model, and gives a lower bound under the same model.
// docs/scaling.md states the model and what it finds. Only tests use this package.
package count

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/topo"
)

// A Machine has one rank on each of its cores, in order.
type Machine struct {
	Sockets, L3s, Cores int // L3s in a socket, and cores in an L3
	// Shaped says that the ranks form a grid of those dimensions, and not a line.
	Shaped bool
}

// Machines are the machines that the library is held to.
var Machines = []Machine{
	{1, 1, 8, false}, {1, 8, 8, false}, {2, 1, 32, false}, {2, 4, 8, false}, {2, 16, 8, false},
	{2, 12, 8, false}, {2, 1, 96, false}, {2, 4, 6, false}, {2, 12, 8, true}, {2, 4, 6, true},
}

func (m Machine) String() string {
	name := fmt.Sprintf("%d×%d×%d", m.Sockets, m.L3s, m.Cores)
	if m.Shaped {
		return name + " grid"
	}
	return name
}

// Size returns the number of ranks.
func (m Machine) Size() int { return m.Sockets * m.L3s * m.Cores }

func (m Machine) dims() []int {
	if m.Shaped {
		return []int{m.Sockets, m.L3s, m.Cores}
	}
	return []int{m.Size()}
}

func (m Machine) grid() topo.Cart {
	grid, err := topo.NewCart(m.dims(), nil)
	if err != nil {
		panic(err)
	}
	return grid
}

// Defaults returns the generic row on a core with 32 KiB of L1 and 512 KiB of L2.
func Defaults() tuning.Row {
	row, _ := tuning.Parse("generic", tuning.Machine{Caches: topo.Caches{L1: 32 << 10, L2: 512 << 10}})
	return *row
}

// A Boundary is the edge of a core, of an L3 or of a socket. What lies inside one is a domain.
type Boundary int

// The boundaries. A line that crosses one crosses those before it too.
const (
	Core Boundary = iota
	L3
	Socket
	boundaries
)

// width returns the ranks in a domain.
func (m Machine) width(b Boundary) int { return [...]int{1, m.Cores, m.L3s * m.Cores}[b] }

// The model's assumed figures. Times are in nanoseconds.
const (
	handOff  = 2  // the transfers from the setting of a flag until a waiter sees it
	inFlight = 10 // the lines that a core moves at once
	perLine  = 1  // the time to copy or combine a line that is in the core's cache

	l3Link     = 32 // bytes in a nanosecond, each way
	socketLink = 64

	line    = elem.Line
	element = 8 // a float64
)

// latencies returns the time for a line to cross each boundary. They are published
// figures, from nviennot/core-to-core-latency, of the CPU that m is most like.
func (m Machine) latencies() [boundaries]float64 {
	switch {
	case m.L3s > 1:
		return [...]float64{23, 107, 197} // EPYC 7R13
	case m.Sockets > 1:
		return [...]float64{51, 108, 108} // Xeon 8375C, whose L3 ends where its socket does
	}
	return [...]float64{46, 46, 46} // Graviton 3
}

// bandwidth returns the bandwidth of a domain's link, or 0 if it has none of its own.
func (m Machine) bandwidth(b Boundary) float64 {
	switch {
	case b == Socket:
		return socketLink
	case b == L3 && m.L3s > 1:
		return l3Link
	}
	return 0
}

// A Counter counts calls on one machine.
type Counter struct {
	Machine
	Plan *schedule.Plan

	latency [boundaries]float64
	domains [][boundaries]int // by rank
	seats   []schedule.Seat
	stages  int // the most that a rank has
}

// New returns the counter of a machine.
func New(m Machine, row tuning.Row) *Counter {
	row.Push = m.L3s > 1 // as on the Zen 3 whose latencies such a machine has
	cpus := oracle.Machine(m.Sockets, m.L3s, m.Cores)
	c := &Counter{Machine: m, latency: m.latencies()}
	c.Plan = schedule.NewPlan(m.grid(), cpus, schedule.MostPerL3(cpus), &row)
	for rank := range cpus {
		c.domains = append(c.domains, [...]int{rank, rank / m.width(L3), rank / m.width(Socket)})
		c.seats = append(c.seats, c.Plan.Seat(rank))
		c.stages = max(c.stages, len(c.seats[rank].Stages))
	}
	return c
}

// between returns the widest boundary between two different ranks.
func (c *Counter) between(a, b int) Boundary {
	switch from, to := &c.domains[a], &c.domains[b]; {
	case from[Socket] != to[Socket]:
		return Socket
	case from[L3] != to[L3]:
		return L3
	}
	return Core
}

// Each domain above a core has two links, one for each way.
const (
	inward = iota
	outward
)

func link(b Boundary, domain, way int) int { return 4*domain + 2*int(b-L3) + way }

func boundaryOf(link int) Boundary { return L3 + Boundary(link/2%2) }

func (m Machine) links() int { return 4 * m.Sockets * m.L3s }
