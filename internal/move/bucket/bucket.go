// Package bucket is a stable counting sort whose buckets may lie anywhere. The caller gives each item a key,
// learns each bucket's length, makes room, and has every item copied once.
//
// The usual loop keeps a counter for each bucket in memory. With few buckets, nearly every item then waits for the
// store of one just before it, which takes 2.6 ns an item on a Zen 3. So there the counters share one register.
package bucket

import (
	"bytes"
	"math"
	"sync"

	"github.com/lockstep/lockstep/internal/elem"
)

// A Key is First plus the number of an item's bucket, or Nowhere.
type Key = int32

// Nowhere is the key of an item that is dropped, and First is that of bucket 0.
const (
	Nowhere Key = iota
	First
)

// few is how many counters of one byte fill a register.
const few = 8

// A Sort is the scratch of one sort.
type Sort struct {
	_ elem.Pad
	// Keys has one for each item, which the caller sets.
	Keys []Key
	// Places has the address of each bucket's room, which the caller sets before [Scatter], and keeps alive.
	Places []uintptr
	counts []int
	_      elem.Pad
}

var spare = sync.Pool{New: func() any { return new(Sort) }}

// New returns a sort of so many items into so many buckets.
func New(items, buckets int) *Sort {
	s := spare.Get().(*Sort)
	resize(&s.Keys, items)
	resize(&s.Places, buckets)
	resize(&s.counts, buckets)
	return s
}

// resize leaves room to spare, since a program's lengths often creep up.
func resize[E any](s *[]E, n int) {
	if n > cap(*s) {
		*s = elem.Padded[E](n + n/8)
	}
	*s = (*s)[:n]
}

// Free lets a later sort reuse s.
func (s *Sort) Free() { spare.Put(s) }

// Count returns the number of items in each bucket.
func (s *Sort) Count() []int {
	counts := s.counts
	if len(counts) <= few {
		for b := range counts { // all but one byte of a key are zero, and bytes.Count is in SIMD
			counts[b] = bytes.Count(elem.Bytes(s.Keys), []byte{byte(First) + byte(b)})
		}
		return counts
	}
	clear(counts)
	for _, key := range s.Keys {
		if b := uint(key - First); b < uint(len(counts)) {
			counts[b]++
		}
	}
	return counts
}

// Scatter copies each item to the room of its bucket, in their order. It uses up s.Places.
func Scatter[T any](s *Sort, items []T) {
	keys, next, size := s.Keys, s.Places, uintptr(elem.Size[T]())
	if len(next) > few {
		items = items[:len(keys)]
		for i, key := range keys {
			if b := uint(key - First); b < uint(len(next)) {
				at := next[b]
				next[b] = at + size
				*elem.At[T](at) = items[i]
			}
		}
		return
	}
	for len(keys) > 0 {
		n := min(len(keys), math.MaxUint8)
		counts := scatterFew(next, keys[:n], items)
		for b := range next {
			next[b] += uintptr(uint8(counts>>(8*b))) * size
		}
		keys, items = keys[n:], items[n:]
	}
}

// scatterFew copies at most 255 items to few buckets. Byte b of its result is how many went to bucket b.
//
//go:noinline
func scatterFew[T any](next []uintptr, keys []Key, items []T) (counts uint64) {
	items = items[:len(keys)]
	for i, key := range keys {
		if b := uint(key - First); b < uint(len(next)) {
			shift := 8 * b % 64
			*elem.At[T](next[b] + uintptr(uint8(counts>>shift))*uintptr(elem.Size[T]())) = items[i]
			counts += 1 << shift
		}
	}
	return counts
}
