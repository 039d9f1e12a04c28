package topo

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/pin"
)

// host remembers the last reading, which takes several files for every CPU.
var host struct {
	sync.Mutex
	allowed []int
	machine Machine
}

// Host returns the CPUs that this process may use. A thread that a team has
// pinned still sees them all.
func Host() Machine {
	allowed := pin.Allowed()
	host.Lock()
	defer host.Unlock()
	if !slices.Equal(allowed, host.allowed) {
		host.allowed, host.machine = allowed, ReadMachine(os.DirFS("/sys"), allowed)
	}
	return host.machine
}

// ReadMachine describes the allowed CPUs from a Linux sysfs tree, rooted where
// /sys would be. What the tree does not say is taken to be simple: every CPU is
// a core, and all share one L3, node and socket.
func ReadMachine(sys fs.FS, allowed []int) Machine {
	read := func(name string) string {
		text, _ := fs.ReadFile(sys, name) // a missing file reads as empty
		return strings.TrimSpace(string(text))
	}
	atoms := read("devices/cpu_atom/cpus") // Intel's efficiency cores
	cpus := make([]CPU, len(allowed))
	capacity, fastest := make([]int, len(allowed)), 0
	for i, id := range allowed {
		dir := fmt.Sprintf("devices/system/cpu/cpu%d/", id)
		cpu := CPU{
			ID:     id,
			Core:   leading(read(dir+"topology/thread_siblings_list"), id),
			Socket: leading(read(dir+"topology/physical_package_id"), 0),
			Slow:   listHas(atoms, id),
		}
		cpu.L3 = -1 - cpu.Socket // no L3 of its own: a name that no CPU list gives
		caches, _ := fs.Glob(sys, dir+"cache/index*")
		for _, cache := range caches {
			if read(cache+"/level") == "3" {
				cpu.L3 = leading(read(cache+"/shared_cpu_list"), cpu.L3)
			}
		}
		if nodes, _ := fs.Glob(sys, dir+"node*"); len(nodes) > 0 {
			cpu.Node = leading(strings.TrimPrefix(path.Base(nodes[0]), "node"), 0)
		}
		capacity[i] = leading(read(dir+"cpu_capacity"), 0) // Arm's big and little cores
		fastest = max(fastest, capacity[i])
		cpus[i] = cpu
	}
	for i := range cpus {
		// Favoured cores of one design differ by a few percent, and are not slow.
		cpus[i].Slow = cpus[i].Slow || capacity[i] < fastest*4/5
	}
	return NewMachine(cpus...)
}

// leading returns the number that starts text, such as 4 for "4-7,12".
func leading(text string, otherwise int) int {
	var n int
	if _, err := fmt.Sscanf(text, "%d", &n); err != nil {
		return otherwise
	}
	return n
}

// listHas reports whether a kernel CPU list such as "4-7,12" holds id.
func listHas(list string, id int) bool {
	for span := range strings.SplitSeq(list, ",") {
		first, last, _ := strings.Cut(span, "-")
		if lo, err := strconv.Atoi(first); err == nil && lo <= id && id <= leading(last, lo) {
			return true
		}
	}
	return false
}

// Caches holds the sizes in bytes of one core's L1 data cache and L2, and of
// one L3.
type Caches struct{ L1, L2, L3 int }

// HostCaches returns this CPU's cache sizes. Where cpuid reports none, as on
// Arm and under emulation, it gives sizes that current servers reach.
func HostCaches() Caches {
	or := func(size, otherwise int) int {
		if size > 0 {
			return size
		}
		return otherwise
	}
	c := cpuid.CPU.Cache
	return Caches{or(c.L1D, 32<<10), or(c.L2, 512<<10), or(c.L3, 32<<20)}
}
