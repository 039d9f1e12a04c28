package pin

import (
	"errors"
	"math/bits"
	"os"
	"slices"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// Supported says whether this system can bind a thread to a CPU.
const Supported = true

// mostCPUs is far more than any kernel can be built for.
const mostCPUs = 1 << 20

// readMask returns a thread's mask, in room if that is long enough. The kernel
// wants a bit for every CPU that could ever be plugged in, and does not say how many.
func readMask(thread int, room unix.CPUSetDynamic) (unix.CPUSetDynamic, error) {
	for {
		err := unix.SchedGetaffinityDynamic(thread, room)
		if !errors.Is(err, unix.EINVAL) || capacity(room) >= mostCPUs {
			return room, err
		}
		room = unix.NewCPUSet(2 * capacity(room))
	}
}

func capacity(mask unix.CPUSetDynamic) int { return len(mask) * bits.UintSize }

func maskOf(cpus []int) unix.CPUSetDynamic {
	mask := unix.NewCPUSet(slices.Max(cpus) + 1)
	for _, cpu := range cpus {
		mask.Set(cpu)
	}
	return mask
}

func listOf(mask unix.CPUSetDynamic) []int {
	cpus := make([]int, 0, mask.Count())
	for cpu := 0; len(cpus) < cap(cpus); cpu++ {
		if mask.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// A reading is a mask, with its CPUs as a list.
type reading struct {
	mask unix.CPUSetDynamic
	cpus []int
}

// lastReading lets every run list its CPUs without allocating.
var lastReading atomic.Pointer[reading]

func cpusOf(thread int) []int {
	var room unix.CPUSet
	mask, err := readMask(thread, room[:])
	if err != nil { // as in a sandbox that forbids the call
		return everyCPU()
	}
	last := lastReading.Load()
	if last == nil || !slices.Equal(last.mask, mask) {
		last = &reading{append(unix.CPUSetDynamic{}, mask...), listOf(mask)}
		lastReading.Store(last)
	}
	return last.cpus
}

func confinedTo(cpu int) bool {
	var room unix.CPUSet
	mask, err := readMask(callingThread, room[:])
	return err != nil || mask.Count() == 1 && mask.IsSet(cpu)
}

func confine(cpus ...int) error { return unix.SchedSetaffinityDynamic(callingThread, maskOf(cpus)) }

func threadID() int { return unix.Gettid() }

// Process returns the CPUs of a thread that we never pin. They change when the
// whole process is moved. It returns nil if there is no such thread.
func Process() []int {
	if witness.Load() == 0 {
		witness.Store(secondThread())
	}
	if thread := witness.Load(); thread != 0 {
		return cpusOf(int(thread))
	}
	return nil
}

// witness is the ID of the thread whose mask Process reads, or 0 until one is found.
var witness atomic.Int64

// secondThread returns the first thread that was started after the main one, or
// 0. That is the runtime's monitor, or one of a C library's, so it runs no goroutine.
func secondThread() int64 {
	tasks, err := os.Open("/proc/self/task")
	if err != nil {
		return 0
	}
	defer tasks.Close()
	names, _ := tasks.Readdirnames(2) // in the order of their starts
	if len(names) < 2 {
		return 0
	}
	thread, _ := strconv.ParseInt(names[1], 10, 64)
	return thread
}

// Offer lets any other thread that is waiting for this CPU have it.
func Offer() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
