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

// Types that are declared in different functions have one name, as they would in different builds.
func TestAFingerprintCoversTheLayout(t *testing.T) {
	original := func() *elem.Type {
		type V struct{ X, Y float32 }
		type P struct {
			At [2][3]V
			ID int32
		}
		return elem.TypeOf[P]()
	}()
	same := func() *elem.Type {
		type V struct{ X, Y float32 }
		type P struct {
			At [2][3]V
			ID int32 `json:"id"`
		}
		return elem.TypeOf[P]()
	}()
	if same == original || same.Fingerprint != original.Fingerprint {
		t.Errorf("equal types are %+v and %+v", original, same)
	}
	type V struct{ X, Y float32 }
	for change, other := range map[string]func() *elem.Type{
		"reordered": func() *elem.Type {
			type P struct {
				ID int32
				At [2][3]V
			}
			return elem.TypeOf[P]()
		},
		"renamed": func() *elem.Type {
			type P struct {
				At   [2][3]V
				Cell int32
			}
			return elem.TypeOf[P]()
		},
		"retyped": func() *elem.Type {
			type P struct {
				At [2][3]V
				ID uint32
			}
			return elem.TypeOf[P]()
		},
		"reshaped": func() *elem.Type {
			type P struct {
				At [3][2]V
				ID int32
			}
			return elem.TypeOf[P]()
		},
		"reordered inside": func() *elem.Type {
			type V struct{ Y, X float32 }
			type P struct {
				At [2][3]V
				ID int32
			}
			return elem.TypeOf[P]()
		},
		"no struct": func() *elem.Type {
			type P [13]int32
			return elem.TypeOf[P]()
		},
	} {
		if o := other(); o.Name != original.Name || o.Size != original.Size || o.Fingerprint == original.Fingerprint {
			t.Errorf("%s: it is %+v, and the original %+v", change, o, original)
		}
	}
}
