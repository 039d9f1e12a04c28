// Package pin binds goroutines to CPUs, and records which CPUs the process's running
// teams have reserved.
//
// Others may change a thread's mask at any time, as taskset does. So nothing is
// cached that can be read again. A pin stays inside a mask that someone else has set,
// and an unpin does not undo that mask.
package pin

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
)

// A binding is one pin of one thread. Only that thread changes it.
type binding struct {
	thread, cpu int
	before      []int // the CPUs that the thread could use before the pin
	process     []int // what Process returned at the time of the pin
	// A team that runs inside a rank pins that rank's thread a second time.
	outer *binding
}

// covered reports whether the thread has a later binding, made by an inner team.
func (b *binding) covered() bool { return bindingOf(b.thread) != b }

// home returns the CPUs that the thread would have if we had never pinned it.
func (b *binding) home() []int {
	if now := Process(); !slices.Equal(now, b.process) {
		return now
	}
	return b.before
}

// bindings has the innermost binding of each pinned thread.
var bindings = struct {
	sync.Mutex
	byThread map[int]*binding
}{byThread: map[int]*binding{}}

func bindingOf(thread int) *binding {
	bindings.Lock()
	defer bindings.Unlock()
	return bindings.byThread[thread]
}

func setBinding(thread int, b *binding) {
	bindings.Lock()
	defer bindings.Unlock()
	if b == nil {
		delete(bindings.byThread, thread)
	} else {
		bindings.byThread[thread] = b
	}
}

// Allowed returns the CPUs that the calling thread may use, in ascending order.
// If we have pinned it, they are those that it would have otherwise. The caller
// must not change the slice.
func Allowed() []int {
	own := cpusOf(callingThread)
	if len(own) == 1 {
		if b := bindingOf(threadID()); b != nil && b.cpu == own[0] {
			return b.home()
		}
	}
	return own
}

// A Thread is one goroutine's hold on its thread. The zero value has none, and
// only that goroutine may use it.
//
// Locking is separate from pinning because the runtime ends the process if an
// iterator from iter.Pull sees the lock change. So the lock changes only between
// users' functions, while the pin may change at any time.
type Thread struct {
	locked  bool
	binding *binding // or nil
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

// None is the CPU of a thread that is not pinned.
const None = -1

// CPU returns the CPU that the thread was last pinned to, or None.
func (t *Thread) CPU() int {
	if t.binding == nil {
		return None
	}
	return t.binding.cpu
}

// Disturbed reports whether someone else has changed the pinned thread's mask.
func (t *Thread) Disturbed() bool {
	b := t.binding
	return b != nil && !b.covered() && !confinedTo(b.cpu)
}

// Pin binds the locked thread to cpu, which must be allowed to it. After a
// failure the thread is not pinned.
func (t *Thread) Pin(cpu int) error {
	t.Unpin()
	if t.binding != nil {
		return nil // an inner team has the thread for now
	}
	b := &binding{thread: threadID(), cpu: cpu, process: Process(), before: Allowed()}
	if !slices.Contains(b.before, cpu) {
		return fmt.Errorf("CPU %d is no longer allowed", cpu)
	}
	if err := confine(cpu); err != nil {
		return fmt.Errorf("pinning to CPU %d: %w", cpu, err)
	}
	b.outer = bindingOf(b.thread)
	setBinding(b.thread, b)
	t.binding = b
	return nil
}

// Unpin gives the thread back the CPUs that it would have had.
func (t *Thread) Unpin() {
	b := t.binding
	if b == nil || b.covered() {
		return
	}
	if confinedTo(b.cpu) {
		cpus := b.home()
		if b.outer != nil && slices.Contains(cpus, b.outer.cpu) {
			cpus = []int{b.outer.cpu}
		}
		// This fails only if a new cpuset excludes all those CPUs, and then the
		// kernel has already replaced the thread's mask.
		_ = confine(cpus...)
	}
	setBinding(b.thread, b.outer)
	t.binding = nil
}

var everyCPU = sync.OnceValue(func() []int {
	cpus := make([]int, runtime.NumCPU())
	for i := range cpus {
		cpus[i] = i
	}
	return cpus
})

// callingThread stands for the caller's own thread ID.
const callingThread = 0
