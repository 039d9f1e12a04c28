// Package elem lets one engine move and combine slices of every element type,
// by viewing them as bytes and describing their type at run time.
//
// It is the home of unsafe. A byte view keeps its array alive and is bounds
// checked like any slice. The one rule is that a view of elements that hold
// pointers is written only as its own type, through [Type.Copy] or [Typed], so
// that the collector sees the pointers move.
//
// A stack can move at any call, and an address held as a number does not move
// with it. Instrumented and unoptimised builds make calls that others do not. So
// [RefOf] keeps its argument off the stack, and [Hidden], [Overlap] and [Shifted]
// are done with their numbers before they call anything.
package elem

import "unsafe"

// Line is the size of a cache line: the unit in which cores exchange memory.
const Line = 64

// Pad keeps the fields on either side of it off each other's cache lines. It
// is two lines long, because x86 fetches lines in pairs and Apple's are as long.
type Pad [2 * Line]byte

// Size returns the size of a T in bytes.
func Size[T any]() int {
	var p *T
	return int(unsafe.Sizeof(*p))
}

// Bytes views s as bytes.
func Bytes[T any](s []T) []byte {
	return view[byte](unsafe.Pointer(unsafe.SliceData(s)), len(s)*Size[T]())
}

// Typed views b as elements of T, which must not have size zero.
func Typed[T any](b []byte) []T {
	return view[T](unsafe.Pointer(unsafe.SliceData(b)), len(b)/Size[T]())
}

// TypedN views b as n elements of T, of any size.
func TypedN[T any](b []byte, n int) []T {
	if n*Size[T]() == 0 {
		return make([]T, n) // takes no memory
	}
	return Typed[T](b)[:n]
}

// TypedAt views the memory from first on as n elements of T, of any size.
func TypedAt[T any](first *byte, n int) []T { return view[T](unsafe.Pointer(first), n) }

// One views *p as bytes.
func One[T any](p *T) []byte { return view[byte](unsafe.Pointer(p), Size[T]()) }

// view is unsafe.Slice without its overflow checks, which n cannot fail here
// and which are a fifth of a short kernel call.
func view[T any](p unsafe.Pointer, n int) []T {
	header := struct {
		p        unsafe.Pointer
		len, cap int
	}{p, n, n}
	return *(*[]T)(unsafe.Pointer(&header))
}

// Aligned returns n zeroed bytes, for pointer-free data, that start at a
// multiple of align, which is a power of two.
func Aligned(n, align int) []byte {
	b := make([]byte, n)
	if RefOf(b).Addr&uintptr(align-1) == 0 {
		return b
	}
	b = make([]byte, n+align)
	return b[-RefOf(b).Addr&uintptr(align-1):][:n:n]
}

// Padded returns n zeroed elements that share no cache line with other memory.
func Padded[T any](n int) []T {
	margin := (len(Pad{}) + Size[T]() - 1) / Size[T]()
	return make([]T, n+2*margin)[margin:][:n:n]
}

// A Ref locates a byte view without holding a pointer, so that it can sit in
// untyped memory and retains nothing.
type Ref struct{ Addr, Len uintptr }

// RefOf returns where b is. It makes b escape, so that b stays there.
func RefOf(b []byte) Ref {
	if len(b) < 0 { //nolint:staticcheck // escape analysis sees this branch, and the optimiser then removes it
		escaped = b
	}
	return Ref{uintptr(unsafe.Pointer(unsafe.SliceData(b))), uintptr(len(b))}
}

// BytesAt views the n bytes from first on, and so undoes [First]. A pointer takes one register, where a slice takes three.
func BytesAt(first *byte, n int) []byte { return view[byte](unsafe.Pointer(first), n) }

// escaped is never written or read. See [RefOf].
var escaped []byte //nolint:unused // only escape analysis uses it

// Bytes returns the view that r locates. Its owner must be holding that view
// in a heap object, which keeps it alive.
func (r Ref) Bytes() []byte {
	addr := r.Addr // a copy, so that the rest of r can stay in registers
	return view[byte](*(*unsafe.Pointer)(unsafe.Pointer(&addr)), int(r.Len))
}

// At returns the T at an address within a [Ref]'s view.
func At[T any](addr uintptr) *T { return *(**T)(unsafe.Pointer(&addr)) }

// Overlaps reports whether r and s share a byte.
func (r Ref) Overlaps(s Ref) bool {
	return r.Addr < s.Addr+s.Len && s.Addr < r.Addr+r.Len && r.Len != 0 && s.Len != 0
}

// IsBlockOf reports whether r is the ith of whole's blocks of that length.
func (r Ref) IsBlockOf(whole Ref, i int) bool { return r.Addr == whole.Addr+uintptr(i)*r.Len }

// Overlap reports whether a and b share a byte.
func Overlap(a, b []byte) bool {
	gap := uintptr(unsafe.Pointer(unsafe.SliceData(a))) - uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	return (gap < uintptr(len(b)) || -gap < uintptr(len(a))) && len(a) != 0 && len(b) != 0
}

// Same reports whether a and b start at the same byte.
func Same(a, b []byte) bool { return unsafe.SliceData(a) == unsafe.SliceData(b) }

// Cast reinterprets v as a type with the same layout, such as a function on
// float64 as the same function on a named float64.
func Cast[To, From any](v From) To { return *(*To)(unsafe.Pointer(&v)) }

// Hidden returns b without letting it escape, so that a buffer on the stack can
// pass through a function value. That function must be ours, and not keep it.
func Hidden[T any](b []T) []T {
	// The number that escape analysis cannot follow is where the pointer is kept,
	// and not the pointer itself. The optimiser would go on holding that as a
	// number, which would be left behind when the stack next moved.
	first := unsafe.Pointer(unsafe.SliceData(b))
	var where uintptr
	asPointer := (**unsafe.Pointer)(unsafe.Pointer(&where)) // a call under checkptr, so it comes before where is set
	where = uintptr(unsafe.Pointer(&first))
	return view[T](**asPointer, len(b))
}

// Shifted reports whether the n > 0 bytes at a and at b overlap without being the same.
func Shifted[T any](a, b []T, n int) bool {
	gap := uintptr(unsafe.Pointer(unsafe.SliceData(a))) - uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	return min(gap-1, ^gap) < uintptr(n)-1 // the lesser is one short of the distance, unless that is zero
}

// First returns the address of s's first byte.
func First[T any](s []T) *byte { return (*byte)(unsafe.Pointer(unsafe.SliceData(s))) }

// A View is a slice's bytes in two registers.
type View struct {
	First *byte
	Len   int
}

// ViewOf returns s's bytes.
func ViewOf[T any](s []T) View { return View{First(s), len(s) * Size[T]()} }

// Bytes returns v as a slice.
func (v View) Bytes() []byte { return BytesAt(v.First, v.Len) }
