package snapshot

import (
	"reflect"
	"strings"
	"sync"
	"time"
)

// A layout is what a snapshot needs to know of a type.
type layout struct {
	ignored bool // others may change it at any time, so it is not read
	flat    bool // its bytes are all of it: it has no pointer, and no part that is ignored
	refers  bool // it may lead to memory that can be written
}

var layouts sync.Map // of reflect.Type to layout

// Refers reports whether a value of this type may lead to memory that a snapshot would cover.
func Refers(t reflect.Type) bool { return layoutOf(t).refers }

func layoutOf(t reflect.Type) layout {
	l, ok := layouts.Load(t)
	if !ok {
		l, _ = layouts.LoadOrStore(t, newLayout(t))
	}
	return l.(layout)
}

func newLayout(t reflect.Type) layout {
	switch t.Kind() {
	case reflect.Pointer:
		return layout{refers: !changesByItself(t.Elem())}
	case reflect.Slice, reflect.Map, reflect.Interface:
		return layout{refers: true}
	case reflect.String, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return layout{}
	case reflect.Array:
		return layoutOf(t.Elem())
	case reflect.Struct:
		if changesByItself(t) {
			return layout{ignored: true}
		}
		whole := layout{flat: true}
		for field := range t.Fields() {
			part := layoutOf(field.Type)
			whole.flat, whole.refers = whole.flat && part.flat, whole.refers || part.refers
		}
		return whole
	}
	return layout{flat: true}
}

// module is the path that all of lockstep's packages start with.
var module, _, _ = strings.Cut(reflect.TypeFor[layout]().PkgPath(), "/internal/")

// changesByItself reports whether a correct program may change a struct of this type while an
// operator runs: one that has a lock, an atomic, a time zone that is loaded on first use, or
// the insides of Go or of lockstep, such as a file or a Comm. To read it would be a data race.
func changesByItself(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	for field := range t.Fields() {
		if isLock(field.Type) {
			return true
		}
	}
	switch pkg := t.PkgPath(); pkg {
	case "sync", "sync/atomic", "os", "runtime", module + "/ranks":
		return true
	default:
		return strings.HasPrefix(pkg, "internal/") || t == reflect.TypeFor[time.Location]()
	}
}

func isLock(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Array { // an empty array of locks marks a protocol buffer's own state
		t = t.Elem()
	}
	switch t {
	case reflect.TypeFor[sync.Mutex](), reflect.TypeFor[sync.RWMutex](), reflect.TypeFor[sync.Once](), reflect.TypeFor[sync.Locker]():
		return true
	}
	return false
}
