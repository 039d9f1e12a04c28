package shm_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/shm"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errOf[T any](_ T, err error) error { return err }

func Example() {
	b, err := shm.Alloc[float64](3)
	if err != nil {
		panic(err)
	}
	defer b.Close()
	b.Slice()[1] = 2.5
	fmt.Println(b.Slice())
	// Output: [0 2.5 0]
}

func TestAllocIsZeroedAndPageAligned(t *testing.T) {
	for _, n := range []int{0, 1, 1000, 1 << 20} {
		b := must(shm.Alloc[[3]int32](n))
		s := b.Slice()
		if len(s) != n || cap(s) != n || slices.ContainsFunc(s, func(v [3]int32) bool { return v != [3]int32{} }) {
			t.Errorf("Alloc(%d) is not %d zeros", n, n)
		}
		if n > 0 && reflect.ValueOf(s).Pointer()%uintptr(os.Getpagesize()) != 0 {
			t.Errorf("Alloc(%d) is at %p", n, s)
		}
		if err := errors.Join(b.Close(), b.Close()); err != nil || b.Slice() != nil {
			t.Errorf("after Close: %v, %d elements", err, len(b.Slice()))
		}
	}
	if got := len(must(shm.Alloc[struct{}](7)).Slice()); got != 7 {
		t.Errorf("%d empty structs, want 7", got)
	}
}

func TestSyncOfAnAnonymousBufferFailsOnlyOnceItsHandleIsClosed(t *testing.T) {
	first := must(shm.Alloc[int](5))
	second := must(first.Share())
	defer second.Close()
	if err := errors.Join(first.Sync(), first.Close(), second.Sync()); err != nil {
		t.Error(err)
	}
	if err := first.Sync(); !errors.Is(err, shm.ErrClosed) {
		t.Errorf("a closed handle gave %v", err)
	}
}

func TestBadInputNamesTheValueAndLeavesNoFile(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "fresh")
	type nested struct{ A [2]struct{ S string } }
	for i, c := range []struct {
		err, want error
		text      string
	}{
		{errOf(shm.Alloc[int](-3)), shm.ErrSize, "-3"},
		{errOf(shm.Alloc[int](math.MaxInt)), shm.ErrSize, fmt.Sprint(math.MaxInt)},
		{errOf(shm.Alloc[nested](1)), shm.ErrType, "nested"},
		{errOf(shm.Alloc[[]int](0)), shm.ErrType, "[]int"},
		{errOf(shm.Create[*int](fresh, 1)), shm.ErrType, "*int"},
		{errOf(shm.Create[int](fresh, -1)), shm.ErrSize, "-1"},
		{errOf(shm.Open[any](fresh)), shm.ErrType, "interface"},
		{errOf(shm.Open[struct{}](fresh)), shm.ErrType, "struct {}"},
		{errOf(shm.OpenReadOnly[string](fresh)), shm.ErrType, "OpenReadOnly"},
		{new(shm.Buffer[int]).Sync(), shm.ErrClosed, "Sync"},
		{errOf(new(shm.Buffer[int]).Share()), shm.ErrClosed, "Share"},
	} {
		if !errors.Is(c.err, c.want) || !strings.Contains(c.err.Error(), c.text) {
			t.Errorf("row %d: got %v, want %v naming %q", i, c.err, c.want, c.text)
		}
	}
	if math.MaxInt > math.MaxInt32 && (errOf(shm.Alloc[byte](math.MaxInt)) == nil || errOf(shm.Create[byte](fresh, math.MaxInt)) == nil) {
		t.Error("the whole address space was granted")
	}
	if _, err := os.Stat(fresh); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a failed Create left its file: %v", err)
	}
}
