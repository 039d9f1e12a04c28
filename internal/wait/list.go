package wait

import (
	"sync"
	"sync/atomic"
)

// A List holds the sleepers of a publisher that cannot know who they are.
//
// It adds one step to each side of the package's protocol. A sleeper joins before
// its last look, and the publisher reads the list after its fence.
type List struct {
	occupied atomic.Bool // written under mu, and read by every publisher
	mu       sync.Mutex
	waiters  map[*Waiter]bool
}

// Join has the next WakeAll wake w, if w is about to sleep. The function that w's
// owner gave to Until calls it, and only then looks at what it waits for.
func (l *List) Join(w *Waiter) { // steps: wake-up
	if w.state.Load() != awake {
		l.add(w) // step: list.add
	}
}

func (l *List) add(w *Waiter) { // steps: wake-up
	l.mu.Lock() // step: list.lock
	defer l.mu.Unlock()
	if l.waiters == nil {
		l.waiters = map[*Waiter]bool{}
	}
	l.waiters[w] = true
	l.occupied.Store(true) // step: list.mark
}

// WakeAll is [Waiter.Wake] for all who have joined, and empties the list.
func (l *List) WakeAll() { // steps: wake-up
	if l.occupied.Load() {
		l.empty() // step: list.empty
	}
}

func (l *List) empty() { // steps: wake-up
	l.mu.Lock()
	defer l.mu.Unlock() // step: list.unlock
	for w := range l.waiters {
		w.Wake() // step: list.wake
	}
	clear(l.waiters)
	l.occupied.Store(false) // step: atomic
}
