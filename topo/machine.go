package topo

import (
	"cmp"
	"slices"
)

// A CPU is one hardware thread. Each domain that it belongs to is named by a
// number that only its other members share.
type CPU struct {
	ID     int // the operating system's number
	Core   int // shared by hyperthreads
	L3     int
	Node   int // NUMA node
	Socket int
	Slow   bool // an efficiency or low-power core, on a machine that has faster ones
}

// A Machine is the CPUs that a process may use.
type Machine struct {
	cpus     []CPU
	lowPower []int // the IDs of the slowest among the slow CPUs
}

// NewMachine returns a machine with these CPUs, real or described.
func NewMachine(cpus ...CPU) Machine {
	cpus = slices.Clone(cpus)
	slices.SortFunc(cpus, func(a, b CPU) int {
		return cmp.Or(a.Socket-b.Socket, a.Node-b.Node, a.L3-b.L3, a.Core-b.Core, a.ID-b.ID)
	})
	return Machine{cpus: cpus}
}

// CPUs returns the CPUs with neighbours adjacent: by socket, node, L3 and core.
func (m Machine) CPUs() []CPU { return slices.Clone(m.cpus) }

// Cores returns the number of physical cores.
func (m Machine) Cores() int {
	return len(slices.CompactFunc(m.CPUs(), func(a, b CPU) bool { return a.Core == b.Core }))
}

// Place chooses a CPU for each of n ranks, so that consecutive ranks are
// neighbours. It takes fast cores, then slow ones, and only then second
// hyperthreads. Of the slow cores, those that [Host] or [ReadMachine] found to be
// low-power come last. It keeps the team inside as few L3s and sockets as it can.
//
// Among equally good places it takes number turn, counted cyclically, so that
// teams and processes with different turns keep apart. More ranks than CPUs, or
// fewer than one, is [ErrArgument].
func (m Machine) Place(n, turn int) ([]CPU, error) {
	if n < 1 || n > len(m.cpus) {
		return nil, fail("Place", ErrArgument, "%d ranks on %d CPUs", n, len(m.cpus))
	}
	var fast, slow, lowPower, hyperthreads []CPU
	for i, cpu := range m.cpus {
		switch {
		case i > 0 && m.cpus[i-1].Core == cpu.Core:
			hyperthreads = append(hyperthreads, cpu)
		case slices.Contains(m.lowPower, cpu.ID):
			lowPower = append(lowPower, cpu)
		case cpu.Slow:
			slow = append(slow, cpu)
		default:
			fast = append(fast, cpu)
		}
	}
	var chosen []CPU
	for _, tier := range [][]CPU{fast, slow, lowPower, hyperthreads} {
		if want := min(n-len(chosen), len(tier)); want > 0 {
			chosen = append(chosen, tightest(tier, want, turn)...)
		}
	}
	return NewMachine(chosen...).cpus, nil
}

// tightest returns one of the disjoint runs of n CPUs that cross the fewest
// boundaries, a socket's counting most.
func tightest(cpus []CPU, n, turn int) []CPU {
	var starts []int
	var best [3]int
	for start := 0; start+n <= len(cpus); start++ {
		var crossed [3]int
		for i := start + 1; i < start+n; i++ {
			a, b := cpus[i-1], cpus[i]
			for level, differs := range []bool{a.Socket != b.Socket, a.Node != b.Node, a.L3 != b.L3} {
				if differs {
					crossed[level]++
				}
			}
		}
		switch order := slices.Compare(crossed[:], best[:]); {
		case start == 0 || order < 0:
			starts, best = []int{start}, crossed
		case order == 0 && start >= starts[len(starts)-1]+n:
			starts = append(starts, start)
		}
	}
	return cpus[starts[wrap(turn, len(starts))]:][:n]
}
