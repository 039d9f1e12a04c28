package shm_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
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

func TestFilesHoldBareElements(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x")
	created := must(shm.Create[uint32](path, 3))
	opened := must(shm.Open[uint32](path))
	created.Slice()[0], opened.Slice()[2] = 7, 9
	if got := opened.Slice(); !slices.Equal(got, []uint32{7, 0, 9}) {
		t.Errorf("the second mapping sees %v", got)
	}
	if err := errors.Join(created.Close(), opened.Close()); err != nil {
		t.Fatal(err)
	}
	if err := errOf(shm.Create[byte](path, 1)); !errors.Is(err, os.ErrExist) {
		t.Errorf("Create over a file gave %v", err)
	}
	if got := must(os.ReadFile(path)); !bytes.Equal(got, must(binary.Append(nil, binary.NativeEndian, []uint32{7, 0, 9}))) {
		t.Errorf("the file holds %v", got)
	}
}

func TestBadInputNamesTheValueAndLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	odd, fresh := filepath.Join(dir, "odd"), filepath.Join(dir, "fresh")
	if err := os.WriteFile(odd, make([]byte, 13), 0o600); err != nil {
		t.Fatal(err)
	}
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
		{errOf(shm.Open[float64](odd)), shm.ErrSize, "13 bytes"},
		{errOf(shm.Open[any](odd)), shm.ErrType, "interface"},
		{errOf(shm.Open[struct{}](odd)), shm.ErrType, "struct {}"},
		{errOf(shm.Open[byte](fresh)), os.ErrNotExist, "fresh"},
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

func faults(s []byte) (faulted bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { faulted = recover() != nil }()
	s[0]++
	return false
}

func TestTheLastCloseLeavesTheRangeInaccessible(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows may reuse the range at once")
	}
	dir := t.TempDir()
	first := must(shm.Create[byte](filepath.Join(dir, "a"), 1<<16))
	second, stale := must(first.Share()), first.Slice()
	if first.Close() != nil || faults(stale) || second.Slice()[0] != 1 {
		t.Fatal("the array went with its first handle")
	}
	if err := second.Close(); err != nil {
		t.Fatal(err)
	}
	next := must(shm.Create[byte](filepath.Join(dir, "b"), 1<<16))
	defer next.Close()
	if !faults(stale) {
		t.Error("a stale slice can still be written")
	}
}
