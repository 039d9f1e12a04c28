// Package bucket is a stable counting sort whose buckets may lie anywhere. The caller gives each item a key,
// learns each bucket's length, makes room, and has every item copied once.
//
// Its loops take four items at a time. Some CPUs let no load pass a store whose address is unknown, so the usual loop
// waits at every item for the last one's key and counter. And where most items stay at home, one update serves all four.
package bucket

import (
	"bytes"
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

// few is the most buckets for which a pass in SIMD for each is quicker than one pass for all.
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
	add := func(key Key, n int) {
		if b := uint(key - First); b < uint(len(counts)) {
			counts[b] += n
		}
	}
	keys := s.Keys
	for ; len(keys) >= 4; keys = keys[4:] {
		a, b, c, d := keys[0], keys[1], keys[2], keys[3]
		if allEqual(a, b, c, d) {
			add(a, 4)
			continue
		}
		add(a, 1)
		add(b, 1)
		add(c, 1)
		add(d, 1)
	}
	for _, key := range keys {
		add(key, 1)
	}
	return counts
}

// allEqual takes one branch, which predicts better than three.
func allEqual(a, b, c, d Key) bool { return (a^b)|(a^c)|(a^d) == 0 }

// Scatter copies each item to the room of its bucket, in their order. It uses up s.Places.
func Scatter[T any](s *Sort, items []T) {
	keys, next := s.Keys, s.Places
	items = items[:len(keys)]
	take := func(key Key, n uintptr) uintptr { // the place of n items
		at := next[key-First]
		next[key-First] = at + n*uintptr(elem.Size[T]())
		return at
	}
	for i := 0; i < len(keys); i++ {
		for ; i < len(keys)-4; i += 4 {
			a, b, c, d := keys[i], keys[i+1], keys[i+2], keys[i+3]
			if a == Nowhere || b == Nowhere || c == Nowhere || d == Nowhere {
				break
			}
			four := (*[4]T)(items[i:])
			if allEqual(a, b, c, d) {
				*elem.At[[4]T](take(a, 4)) = *four
				continue
			}
			p, q, r, s := take(a, 1), take(b, 1), take(c, 1), take(d, 1)
			*elem.At[T](p) = four[0]
			*elem.At[T](q) = four[1]
			*elem.At[T](r) = four[2]
			*elem.At[T](s) = four[3]
		}
		if keys[i] != Nowhere {
			*elem.At[T](take(keys[i], 1)) = items[i]
		}
	}
}
