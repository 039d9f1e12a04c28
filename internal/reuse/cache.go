package reuse

import (
	"math/rand/v2"
	"slices"
)

// A Key names a value in a Cache.
type Key struct{ A, B, C, D uint64 }

func (k Key) set() uint64 { return (k.A + k.B + k.C) * golden >> (64 - setBits) }

// KeyOf hashes some numbers. Two lists may share a key, so the caller must check what it finds.
func KeyOf(a, b uint64, rest []int) Key {
	for _, n := range rest {
		b = b*golden + uint64(n)
	}
	return Key{A: a, B: b}
}

const golden = 0x9e3779b97f4a7c15

// A Cache has sets of up to ways entries. That is enough for several fields on every level of a multigrid.
const setBits, ways = 4, 16

// A Cache keeps what its one owner has recorded for calls that repeat. The zero value is empty.
//
// A full set drops an entry at random. Dropping the least recently used would miss on every
// call of a loop that has just one more than fit.
type Cache[V any] struct{ sets [1 << setBits][]entry[V] }

type entry[V any] struct {
	key   Key
	value *V
}

// Get returns a key's value, or nil. It is inlined.
func (c *Cache[V]) Get(key Key) *V {
	for _, e := range c.sets[key.set()] {
		if e.key == key {
			return e.value
		}
	}
	return nil
}

// Put adds a value, and returns the one that it has replaced, or nil.
func (c *Cache[V]) Put(key Key, value *V) (dropped *V) {
	set := &c.sets[key.set()]
	i := slices.IndexFunc(*set, func(e entry[V]) bool { return e.key == key })
	switch {
	case i >= 0:
	case len(*set) < ways:
		i, *set = len(*set), append(*set, entry[V]{})
	default:
		i = rand.N(ways)
	}
	dropped, (*set)[i] = (*set)[i].value, entry[V]{key, value}
	return dropped
}
