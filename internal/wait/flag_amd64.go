//go:build !race && !purego

package wait

import "sync/atomic"

// A Flag is a word with one writer, which publishes that writer's earlier stores.
type Flag struct{ word uint64 }

// Set is a plain store: x86 keeps stores in order, and so does Go's compiler.
// An atomic store would be an XCHG, which delays the load of the peer's
// flag until this line has been fetched, making two transfers in a row of two
// that can overlap.
func (f *Flag) Set(v uint64) { f.word = v } // steps: atomic

// Load reads the flag, and acquires what it published.
func (f *Flag) Load() uint64 { return atomic.LoadUint64(&f.word) }

// Fence orders earlier calls of Set before later loads.
func Fence() { // steps: fence
	var word uint32
	atomic.StoreUint32(&word, 0) // step: park.fence
}
