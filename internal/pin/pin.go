// Package pin binds goroutines to CPUs, and keeps the process's ledger of the
// CPUs that running teams hold.
package pin

import (
	"runtime"
	"sync"
)

// A pinned thread's own mask is one CPU, which would starve a team nested in a
// rank. So while any thread is pinned, the last reading stands for the process.
var allowed struct {
	sync.Mutex
	pinned int
	cpus   []int
}

// Allowed returns the CPUs that the process may use, in ascending order. The
// caller must not change the slice.
func Allowed() []int {
	allowed.Lock()
	defer allowed.Unlock()
	if allowed.pinned == 0 {
		allowed.cpus = threadCPUs()
	}
	return allowed.cpus
}

func countPinned(delta int) {
	allowed.Lock()
	defer allowed.Unlock()
	if allowed.cpus == nil {
		allowed.cpus = threadCPUs()
	}
	allowed.pinned += delta
}

// A Thread is one goroutine's pin. The zero value is unpinned, and only that
// goroutine may use it.
type Thread struct {
	pinned bool
	saved  mask
}

// Pinned reports whether Pin has succeeded since the last Unpin.
func (t *Thread) Pinned() bool { return t.pinned }

// Pin locks the goroutine to its thread, and the thread to cpu. On failure it
// changes nothing.
func (t *Thread) Pin(cpu int) error {
	runtime.LockOSThread()
	countPinned(1)
	if err := t.saved.narrow(cpu); err != nil {
		countPinned(-1)
		runtime.UnlockOSThread()
		return err
	}
	t.pinned = true
	return nil
}

// Unpin undoes Pin. The mask is restored first, because an unlocked thread
// keeps its affinity and goes on to run other goroutines.
func (t *Thread) Unpin() {
	if !t.pinned {
		return
	}
	t.pinned = false
	t.saved.restore()
	countPinned(-1)
	runtime.UnlockOSThread()
}

func everyCPU() []int {
	cpus := make([]int, runtime.NumCPU())
	for i := range cpus {
		cpus[i] = i
	}
	return cpus
}
