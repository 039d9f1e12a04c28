package elem_test

import (
	"reflect"
	"testing"
	"unsafe"

	"github.com/lockstep/lockstep/internal/elem"
)

func check[T any](t *testing.T, pointers bool, seen map[uint32]bool) {
	t.Helper()
	got, want := elem.TypeOf[T](), reflect.TypeFor[T]()
	if got != elem.TypeOf[T]() || seen[got.ID] || got.Pointers != pointers || got.Size != int(want.Size()) || elem.ByID(got.ID).Name != want.String() {
		t.Errorf("%v is described as %+v", want, got)
	}
	if seen[got.ID] = true; want.Kind() != reflect.Interface && reflect.Kind(elem.Kind[T]()) != want.Kind() {
		t.Errorf("the kind of %v is %d", want, elem.Kind[T]())
	}
}

func TestTypesAgreeWithReflect(t *testing.T) {
	type named float64
	seen := map[uint32]bool{}
	check[bool](t, false, seen)
	check[uintptr](t, false, seen)
	check[float64](t, false, seen)
	check[named](t, false, seen)
	check[complex128](t, false, seen)
	check[[0]*int](t, false, seen)
	check[struct{ A, B [3]int8 }](t, false, seen)
	check[unsafe.Pointer](t, true, seen)
	check[error](t, true, seen)
	check[func()](t, true, seen)
	check[[2]struct{ M map[int]int }](t, true, seen)
}
