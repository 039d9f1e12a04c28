package topo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/cpuid/v2"

	"github.com/lockstep/lockstep/internal/pin"
)

// Host returns the CPUs that this process may use. A thread that a team has
// pinned still sees them all. If the system's description cannot be read just
// now, as when no file descriptor is free, Host fills the gaps as [ReadMachine]
// does, and the next call reads it again.
func Host() Machine { return host.read(os.DirFS("/sys"), pin.Allowed()) }

var host machineCache

// A machineCache keeps the last machine that was read in full, since reading one takes
// several files for every CPU.
type machineCache struct {
	sync.Mutex
	allowed []int
	machine Machine
}

func (last *machineCache) read(sys fs.FS, allowed []int) Machine {
	last.Lock()
	defer last.Unlock()
	if slices.Equal(allowed, last.allowed) {
		return last.machine
	}
	tree := sysfs{root: sys}
	machine := tree.machine(allowed)
	if !tree.failed {
		last.allowed, last.machine = allowed, machine
	}
	return machine
}

// ReadMachine describes the allowed CPUs from a Linux sysfs tree, rooted where
// /sys would be. What the tree does not say is taken to be simple: every CPU is
// a core, and all share one L3, node and socket.
func ReadMachine(sys fs.FS, allowed []int) Machine {
	return (&sysfs{root: sys}).machine(allowed)
}

// A sysfs reads a tree in which whatever cannot be read counts as empty.
type sysfs struct {
	root   fs.FS
	failed bool // something that may exist could not be read
}

func (s *sysfs) machine(allowed []int) Machine {
	// Intel lists its efficiency cores, and apart from them its low-power ones.
	atoms, lowPower := s.text("devices/cpu_atom/cpus"), s.text("devices/cpu_lowpower/cpus")
	cpus := make([]CPU, len(allowed))
	capacity, fastest := make([]int, len(allowed)), 0
	for i, id := range allowed {
		dir := fmt.Sprintf("devices/system/cpu/cpu%d", id)
		cpus[i] = s.cpu(dir, id)
		capacity[i] = leading(s.text(dir+"/cpu_capacity"), 0) // Arm's big and little cores
		fastest = max(fastest, capacity[i])
	}
	var lowPowerIDs []int
	for i, cpu := range cpus {
		isAtom, isLowPower := listHas(atoms, cpu.ID), listHas(lowPower, cpu.ID)
		if lowPower == "" {
			// Meteor Lake lists its low-power cores among the efficiency cores, but gives them no L3.
			isLowPower = isAtom && cpu.L3 < 0
		}
		if isLowPower {
			lowPowerIDs = append(lowPowerIDs, cpu.ID)
		}
		// Favoured cores of one design differ by a few percent, and are not slow.
		cpus[i].Slow = isAtom || isLowPower || capacity[i] < fastest*4/5
	}
	machine := NewMachine(cpus...)
	machine.lowPower = lowPowerIDs
	return machine
}

// cpu reads the domains of the CPU that dir describes.
func (s *sysfs) cpu(dir string, id int) CPU {
	cpu := CPU{
		ID:     id,
		Core:   leading(s.text(dir+"/topology/thread_siblings_list"), id),
		Socket: leading(s.text(dir+"/topology/physical_package_id"), 0),
	}
	cpu.L3 = -1 - cpu.Socket // no L3 of its own: a name that no CPU list gives
	for _, index := range s.suffixes(dir+"/cache", "index") {
		cache := dir + "/cache/index" + index
		if s.text(cache+"/level") == "3" {
			cpu.L3 = leading(s.text(cache+"/shared_cpu_list"), cpu.L3)
		}
	}
	if nodes := s.suffixes(dir, "node"); len(nodes) > 0 {
		cpu.Node = leading(nodes[0], 0)
	}
	return cpu
}

func (s *sysfs) text(name string) string {
	text, err := fs.ReadFile(s.root, name)
	s.note(err)
	return strings.TrimSpace(string(text))
}

// suffixes returns what follows prefix in the names in dir that start with it.
// It does not use fs.Glob, which hides errors.
func (s *sysfs) suffixes(dir, prefix string) []string {
	entries, err := fs.ReadDir(s.root, dir)
	s.note(err)
	var found []string
	for _, entry := range entries {
		if suffix, ok := strings.CutPrefix(entry.Name(), prefix); ok {
			found = append(found, suffix)
		}
	}
	return found
}

// note records an error other than a missing file, so that the reading is not cached.
func (s *sysfs) note(err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.failed = true
	}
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
	c := cpuid.CPU.Cache // a size that is unknown is 0 or -1
	return Caches{cmp.Or(max(c.L1D, 0), 32<<10), cmp.Or(max(c.L2, 0), 512<<10), cmp.Or(max(c.L3, 0), 32<<20)}
}
