package agent

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/topo"
)

// divideCPUs returns assignments that say only which CPUs each process has. Cores that the same
// processes of a host may use are divided between those, in blocks of neighbours. A process
// that has named its CPUs keeps them, and takes no part.
func divideCPUs(hellos []*hello) []assignment {
	assignments, hosts := make([]assignment, len(hellos)), map[string][]int{}
	for process, h := range hellos {
		if h.NamedCPUs == 0 {
			hosts[h.Host] = append(hosts[h.Host], process)
		}
	}
	for _, processes := range hosts {
		for _, p := range poolsOf(hellos, processes) {
			for i, process := range p.users {
				lo, hi := topo.Block(len(p.cores), len(p.users), i)
				assignments[process].CPUs = append(assignments[process].CPUs, slices.Concat(p.cores[lo:hi]...)...)
			}
		}
	}
	for process, h := range hellos {
		settle(&assignments[process], h)
	}
	return assignments
}

// A pool is the CPUs of one host that just these processes may use, by core.
type pool struct {
	users []int
	cores [][]int
	last  int // the Core of the last entry of cores
}

func poolsOf(hellos []*hello, processes []int) map[string]*pool {
	var cpus []topo.CPU
	users := map[int][]int{}
	for _, process := range processes {
		for _, cpu := range hellos[process].CPUs {
			if users[cpu.ID] == nil {
				cpus = append(cpus, cpu)
			}
			users[cpu.ID] = append(users[cpu.ID], process)
		}
	}
	pools := map[string]*pool{}
	for _, cpu := range topo.NewMachine(cpus...).CPUs() {
		key := fmt.Sprint(users[cpu.ID])
		if pools[key] == nil {
			pools[key] = &pool{users: users[cpu.ID]}
		}
		p := pools[key]
		if len(p.cores) == 0 || p.last != cpu.Core {
			p.cores, p.last = append(p.cores, nil), cpu.Core
		}
		p.cores[len(p.cores)-1] = append(p.cores[len(p.cores)-1], cpu.ID)
	}
	return pools
}

// settle finishes an assignment whose CPUs are what the division has given the process.
func settle(a *assignment, h *hello) {
	slices.Sort(a.CPUs)
	switch {
	case h.NamedCPUs > 0 || len(a.CPUs) == len(h.CPUs):
		a.CPUs = nil
	case len(a.CPUs) == 0:
		a.CPUs, a.Coreless, a.Remark = []int{h.CPUs[0].ID}, true, "other processes of the team have all its cores"
	}
	if topo.NewMachine(h.CPUs...).Cores() == 1 {
		a.Remark = "the process is confined to one CPU core; if the launcher did that, tell it not to bind, as with --bind-to none"
	}
}

// coresOf returns how many cores a process has been assigned.
func coresOf(h *hello, a *assignment) int {
	others := func(cpu topo.CPU) bool { return a.CPUs != nil && !slices.Contains(a.CPUs, cpu.ID) }
	return topo.NewMachine(slices.DeleteFunc(slices.Clone(h.CPUs), others)...).Cores()
}
