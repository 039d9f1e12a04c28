package elem

import (
	"fmt"
	"hash/fnv"
	"io"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

// A Type describes an element type. There is one for each Go type, so they
// compare as pointers.
type Type struct {
	key      uintptr
	ID       uint32 // small, and never zero
	Size     int
	Pointers bool // whether an element holds any
	IsString bool // whether its kind is string
	Name     string
	// Fingerprint stands for the type between processes, whose IDs differ. It covers the
	// layout, since another build may give one name to another type.
	Fingerprint uint64

	// New returns a view of n new elements.
	New func(n int) []byte
	// Copy is copy for views of this type.
	Copy func(dst, src []byte)
	// Clear zeroes a view of this type.
	Clear func([]byte)
}

var (
	// recent answers nearly every lookup with one load. An entry is written
	// once, so its line stays shared; a type whose entry is taken is looked up in the map.
	recent [1024]atomic.Pointer[Type]
	all    sync.Map // of key to *Type
)

// TypeOf returns T's description.
func TypeOf[T any]() *Type {
	if t := Known[T](); t != nil {
		return t
	}
	return find[T]()
}

// Known is TypeOf for a type that has been looked up before, and may return nil.
// Unlike TypeOf it is inlined.
func Known[T any]() *Type {
	// An interface's first word is the address of its dynamic type. Reading it
	// takes a nanosecond, where a map keyed by reflect.Type takes twenty.
	var boxed any = (*T)(nil)
	key := *(*uintptr)(unsafe.Pointer(&boxed))
	if t := recent[key/32%uintptr(len(recent))].Load(); t != nil && t.key == key {
		return t
	}
	return nil
}

//go:noinline
func find[T any]() *Type {
	var boxed any = (*T)(nil)
	key := *(*uintptr)(unsafe.Pointer(&boxed))
	found, ok := all.Load(key)
	if !ok {
		found, _ = all.LoadOrStore(key, describe[T](key))
		recent[key/32%uintptr(len(recent))].CompareAndSwap(nil, found.(*Type))
	}
	return found.(*Type)
}

func describe[T any](key uintptr) *Type {
	rt := reflect.TypeFor[T]()
	t := &Type{
		key: key, Size: Size[T](), Pointers: hasPointers(rt), IsString: rt.Kind() == reflect.String, Name: rt.String(),
		New:   func(n int) []byte { return Bytes(make([]T, n)) },
		Copy:  func(dst, src []byte) { copy(Typed[T](dst), Typed[T](src)) },
		Clear: func(b []byte) { clear(Typed[T](b)) },
	}
	hash := fnv.New64a()
	fmt.Fprint(hash, rt.PkgPath(), t.Name)
	writeLayout(hash, rt)
	t.ID, t.Fingerprint = t.newID(), hash.Sum64()
	return t
}

// writeLayout writes all that gives an element's bytes their meaning. It follows no pointer,
// since none crosses a process.
func writeLayout(w io.Writer, t reflect.Type) {
	fmt.Fprintf(w, "(%s %v %d", t.Name(), t.Kind(), t.Size())
	switch t.Kind() {
	case reflect.Array:
		writeLayout(w, t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			fmt.Fprintf(w, " %s %d", field.Name, field.Offset)
			writeLayout(w, field.Type)
		}
	}
	fmt.Fprint(w, ")")
}

func hasPointers(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return t.Len() > 0 && hasPointers(t.Elem())
	case reflect.Struct:
		return slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return hasPointers(f.Type) })
	default:
		return t.Kind() > reflect.Complex128 // the kinds up to Complex128 are booleans and numbers
	}
}

type record struct {
	of    *Type
	width int
}

var records sync.Map // of record to uint32

// RecordID returns a number that stands for records of width elements of type t,
// and for no type or other record.
func (t *Type) RecordID(width int) uint32 {
	id, ok := records.Load(record{t, width})
	if !ok {
		id, _ = records.LoadOrStore(record{t, width}, t.newID())
	}
	return id.(uint32)
}

// byID has the type of each ID. Its slice is read with no lock, and replaced by a longer one under the lock.
var byID struct {
	sync.Mutex
	types atomic.Pointer[[]*Type]
}

func (t *Type) newID() uint32 {
	byID.Lock()
	defer byID.Unlock()
	types := []*Type{nil}
	if old := byID.types.Load(); old != nil {
		types = *old
	}
	byID.types.Store(new(append(types, t)))
	return uint32(len(types))
}

// ByID returns the type with this ID or RecordID, or nil for zero.
func ByID(id uint32) *Type {
	if id == 0 {
		return nil
	}
	return (*byID.types.Load())[id]
}

// Kind returns T's reflect.Kind. A call of reflect is too long to be inlined, and
// would be a sixth of a short kernel call.
func Kind[T any]() uint8 {
	var boxed any = *new(T)
	return (*(**runtimeType)(unsafe.Pointer(&boxed))).kind & 31
}

// A runtimeType is the start of the runtime's description of a type. A test checks it against reflect.
type runtimeType struct {
	_    [2]uintptr
	_    [7]byte
	kind uint8
}
