package pin

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Supported says whether this system can bind a thread to a CPU.
const Supported = true

const maxCPUs = 1024 // the bits in a unix.CPUSet

type mask struct{ set unix.CPUSet }

// narrow saves the calling thread's mask in m, and binds the thread to cpu.
func (m *mask) narrow(cpu int) error {
	var one unix.CPUSet
	one.Set(cpu)
	err := unix.SchedGetaffinity(0, &m.set)
	if err == nil {
		err = unix.SchedSetaffinity(0, &one)
	}
	if err != nil {
		return fmt.Errorf("pinning to CPU %d: %w", cpu, err)
	}
	return nil
}

func (m *mask) restore() {
	// This fails only if a new cpuset excludes every saved CPU, and then the
	// kernel has already replaced the thread's mask.
	_ = unix.SchedSetaffinity(0, &m.set)
}

func threadCPUs() []int {
	var set unix.CPUSet
	if unix.SchedGetaffinity(0, &set) != nil {
		return everyCPU()
	}
	cpus := make([]int, 0, set.Count())
	for cpu := 0; cpu < maxCPUs && len(cpus) < cap(cpus); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// Offer lets any other thread that is waiting for this CPU have it.
func Offer() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
