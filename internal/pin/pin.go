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

// A Thread is one goroutine's hold on its thread. The zero value has none, and
// only that goroutine may use it.
//
// Locking is apart from pinning because the runtime ends the process if an
// iterator from iter.Pull sees the lock change. So the lock changes only between
// users' functions, while the pin may change at any time.
type Thread struct {
	locked, pinned bool
	saved          mask
}

// Lock locks the goroutine to its thread, or unpins and unlocks it.
func (t *Thread) Lock(on bool) {
	switch {
	case on == t.locked:
	case on:
		runtime.LockOSThread()
	default:
		t.Unpin() // an unlocked thread keeps its affinity, and runs other goroutines
		runtime.UnlockOSThread()
	}
	t.locked = on
}

// Pin binds the locked thread to cpu, unless it is pinned. On failure it changes nothing.
func (t *Thread) Pin(cpu int) error {
	if t.pinned {
		return nil
	}
	countPinned(1)
	err := t.saved.narrow(cpu)
	if t.pinned = err == nil; !t.pinned {
		countPinned(-1)
	}
	return err
}

// Unpin gives the thread back the CPUs that it had.
func (t *Thread) Unpin() {
	if t.pinned {
		t.pinned = false
		t.saved.restore()
		countPinned(-1)
	}
}

func everyCPU() []int {
	cpus := make([]int, runtime.NumCPU())
	for i := range cpus {
		cpus[i] = i
	}
	return cpus
}
