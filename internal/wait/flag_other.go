//go:build !amd64 || race || purego

package wait

import "sync/atomic"

// A Flag is a word with one writer, which publishes that writer's earlier stores.
type Flag struct{ word atomic.Uint64 }

// Set writes the flag.
func (f *Flag) Set(v uint64) { f.word.Store(v) } // steps: atomic

// Load reads the flag, and acquires what it published.
func (f *Flag) Load() uint64 { return f.word.Load() }

// Fence orders earlier calls of Set before later loads, as sync/atomic already has.
func Fence() {} // steps: fence
