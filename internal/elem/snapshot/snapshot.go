// Package snapshot tells whether the memory that some values lead to has been written.
//
// That memory is cut into regions: what one pointer, slice or map refers to. A snapshot
// keeps a hash of each, in which further references count only by their addresses. It takes
// the nearest regions first, and each only once, until its budget is spent. So cycles end,
// and a value that leads to a huge graph costs a bounded time.
//
// It leaves out a slice's spare capacity, which may be somebody else's, what lies behind a
// function, a channel or an unsafe.Pointer, and the types that change by themselves.
package snapshot

import (
	"hash/maphash"
	"math"
	"reflect"
	"slices"

	"github.com/lockstep/lockstep/internal/elem"
)

// regionCost and entryCost are the least that a region and a map's entry take from the budget.
// Reflection takes about as long over each as over that many bytes of small structs.
const regionCost, entryCost = 256, 64

// A Snapshot is not safe for concurrent use.
type Snapshot struct {
	budget  int // in bytes
	regions []region
	seen    map[identity]bool
}

type region struct {
	reference reflect.Value   // a pointer, a slice or a map; or the contents of an interface
	keys      []reflect.Value // if not nil, the only entries of the map that are covered
	hash      uint64
}

type identity struct {
	typ     reflect.Type
	address uintptr
	length  int
}

// New returns an empty snapshot, which will cover about so many bytes.
func New(budget int) *Snapshot { return &Snapshot{budget: budget, seen: map[identity]bool{}} }

// Add covers what the values lead to, but not the values themselves.
// A region that is covered already keeps the hash that it had.
func Add[T any](s *Snapshot, values ...[]T) {
	first, h := len(s.regions), hasher{found: s.admit}
	h.elements(reflect.ValueOf(slices.Concat(values...))) // a copy, since a region may be reached through it later
	for i := first; i < len(s.regions); i++ {
		hash := h.region(s.regions[i]) // which may move s.regions
		s.regions[i].hash = hash
	}
}

// Changed reports whether any region has been changed since it was added.
func (s *Snapshot) Changed() bool {
	h := hasher{found: func(reflect.Value) {}}
	return slices.ContainsFunc(s.regions, func(r region) bool { return h.region(r) != r.hash })
}

// admit adds the region that v refers to, unless it is covered already. If a slice or a map
// exceeds the budget, admit takes only a part of it, and leaves most of the budget to other regions.
func (s *Snapshot) admit(v reflect.Value) {
	if s.budget < regionCost {
		return
	}
	id, count, each := measure(v)
	if each == 0 || s.seen[id] {
		return
	}
	r, room := region{reference: v}, s.budget-regionCost
	if count > room/each {
		count = room / each / 8
		if count == 0 || v.Kind() != reflect.Slice && v.Kind() != reflect.Map {
			return
		}
	}
	if v.Kind() == reflect.Slice {
		r.reference = v.Slice(0, count)
	} else if v.Kind() == reflect.Map && count < v.Len() {
		for entry := v.MapRange(); len(r.keys) < count && entry.Next(); {
			r.keys = append(r.keys, entry.Key())
		}
	}
	s.seen[id] = id.address != 0 // the contents of an interface have no address
	s.budget, s.regions = room-count*each, append(s.regions, r)
}

// measure says which region v refers to, how many things it holds, and what each costs.
func measure(v reflect.Value) (id identity, count, each int) {
	switch t := v.Type(); v.Kind() {
	case reflect.Pointer:
		return identity{t, v.Pointer(), 1}, 1, int(t.Elem().Size())
	case reflect.Slice:
		return identity{t, v.Pointer(), v.Len()}, v.Len(), int(t.Elem().Size())
	case reflect.Map:
		return identity{t, v.Pointer(), 1}, v.Len(), max(entryCost, int(t.Key().Size()+t.Elem().Size()))
	default:
		return identity{}, 1, int(t.Size())
	}
}

// A hasher hashes one region, and passes each reference in it to found.
type hasher struct {
	found func(reference reflect.Value)
	boxed bool // whether it is inside an interface
}

var seed = maphash.MakeSeed()

func mix(a, b uint64) uint64 { return maphash.Comparable(seed, [2]uint64{a, b}) }

func (h hasher) region(r region) uint64 {
	switch v := r.reference; v.Kind() {
	case reflect.Pointer:
		return h.value(v.Elem())
	case reflect.Slice:
		return h.elements(v)
	case reflect.Map:
		return mix(uint64(v.Len()), h.entries(v, r.keys))
	default:
		return h.value(v)
	}
}

// entries hashes the entries of m that have these keys, or all its entries if keys is nil.
func (h hasher) entries(m reflect.Value, keys []reflect.Value) (hash uint64) {
	for _, key := range keys {
		if v := m.MapIndex(key); v.IsValid() {
			hash = mix(hash, h.value(v))
		}
	}
	for entry := m.MapRange(); keys == nil && entry.Next(); {
		hash += mix(h.value(entry.Key()), h.value(entry.Value())) // a sum, since their order varies
	}
	return hash
}

// elements hashes the elements of a slice or an array.
func (h hasher) elements(v reflect.Value) (hash uint64) {
	if t := v.Type().Elem(); v.Len() > 0 && v.Index(0).CanAddr() && layoutOf(t).flat {
		return maphash.Bytes(seed, elem.BytesAt((*byte)(v.Index(0).Addr().UnsafePointer()), v.Len()*int(t.Size())))
	}
	for i := range v.Len() {
		hash = mix(hash, h.value(v.Index(i)))
	}
	return hash
}

// value hashes v itself, and nothing that it refers to.
func (h hasher) value(v reflect.Value) (hash uint64) {
	switch v.Kind() {
	case reflect.Struct:
		if !layoutOf(v.Type()).ignored {
			for i := range v.NumField() {
				hash = mix(hash, h.value(v.Field(i)))
			}
		}
		return hash
	case reflect.Array:
		return h.elements(v)
	case reflect.Interface:
		return h.box(v.Elem())
	case reflect.Pointer, reflect.Slice, reflect.Map:
		if !v.IsNil() && Refers(v.Type()) {
			h.found(v)
		}
	}
	return shallow(v)
}

// box hashes the contents of an interface. Those may hold interfaces in turn, to
// any depth, so an inner struct or array is left to the budget as a region of its own.
func (h hasher) box(v reflect.Value) uint64 {
	if !v.IsValid() {
		return 0
	}
	hash := maphash.Comparable(seed, v.Type())
	if h.boxed && (v.Kind() == reflect.Struct || v.Kind() == reflect.Array) {
		h.found(v)
		return hash
	}
	h.boxed = true
	return mix(hash, h.value(v))
}

// shallow hashes a value that has no parts.
func shallow(v reflect.Value) uint64 {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return maphash.Comparable(seed, v.Bool())
	case v.CanInt():
		return uint64(v.Int())
	case v.CanUint():
		return v.Uint()
	case v.CanFloat():
		return math.Float64bits(v.Float())
	case v.CanComplex():
		return mix(math.Float64bits(real(v.Complex())), math.Float64bits(imag(v.Complex())))
	case kind == reflect.String, kind == reflect.Slice, kind == reflect.Map:
		return mix(uint64(v.Pointer()), uint64(v.Len()))
	}
	return uint64(v.Pointer())
}
