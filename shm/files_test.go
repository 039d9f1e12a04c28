//go:build unix || windows

package shm_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/shm"
)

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

func fileOf(t *testing.T, content string, mode os.FileMode) string {
	path := filepath.Join(t.TempDir(), "x")
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOpeningABadFileNamesWhatIsWrong(t *testing.T) {
	odd := fileOf(t, "thirteen long", 0o600)
	for name, open := range map[string]func(string) (*shm.Buffer[float64], error){
		"shm.Open ": shm.Open[float64], "shm.OpenReadOnly ": shm.OpenReadOnly[float64],
	} {
		if err := errOf(open(odd)); !errors.Is(err, shm.ErrSize) || !strings.Contains(err.Error(), "13 bytes") {
			t.Errorf("%sof an odd length gave %v", name, err)
		}
		if err := errOf(open(odd + "y")); !errors.Is(err, os.ErrNotExist) || !strings.HasPrefix(err.Error(), name) {
			t.Errorf("%sof no file gave %v", name, err)
		}
	}
	if err := errOf(shm.OpenReadOnly[byte](t.TempDir())); !errors.Is(err, shm.ErrSize) {
		t.Errorf("a directory gave %v", err)
	}
}

func TestAReadOnlyFileCanBeReadButNotWritten(t *testing.T) {
	for _, content := range []string{"", "abc"} {
		b := must(shm.OpenReadOnly[byte](fileOf(t, content, 0o444)))
		if content != "" && !faults(b.Slice()) {
			t.Error("a write did not fault")
		}
		if got := string(b.Slice()); got != content {
			t.Errorf("got %q, want %q", got, content)
		}
		if err := errors.Join(b.Sync(), b.Close()); err != nil {
			t.Error(err)
		}
	}
}

func TestAReaderSeesWhatAWriterWrites(t *testing.T) {
	path := fileOf(t, "abc", 0o600)
	reader, writer := must(shm.OpenReadOnly[byte](path)), must(shm.Open[byte](path))
	defer reader.Close()
	defer writer.Close()
	writer.Slice()[1] = 'x'
	if got := string(reader.Slice()); got != "axc" {
		t.Errorf("the reader sees %q", got)
	}
}

func TestSyncWorksOnEmptyAndRenamedFiles(t *testing.T) {
	for _, n := range []int{0, 5} {
		dir := t.TempDir()
		b := must(shm.Create[int](filepath.Join(dir, "old"), n))
		if err := errors.Join(b.Sync(), os.Rename(filepath.Join(dir, "old"), filepath.Join(dir, "new")), b.Sync(), b.Close()); err != nil {
			t.Errorf("%d elements: %v", n, err)
		}
		if err := b.Sync(); !errors.Is(err, shm.ErrClosed) {
			t.Errorf("%d elements, closed: %v", n, err)
		}
	}
}

func TestANumPyFileOpensOnlyAsBytes(t *testing.T) {
	content := string(must(os.ReadFile("../internal/arrayfile/npy/testdata/version1.npy"))) // six float64s
	path := fileOf(t, content, 0o600)
	for i, err := range []error{
		errOf(shm.Open[float64](path)), errOf(shm.OpenReadOnly[float64](path)), errOf(shm.Open[int8](path)),
		errOf(shm.Open[[3]float64](path)), // the file is no whole number of these either
	} {
		if !errors.Is(err, shm.ErrType) || !strings.Contains(err.Error(), ".npy, whose header of 128 bytes") {
			t.Errorf("call %d gave %v", i, err)
		}
	}
	raw := must(shm.OpenReadOnly[byte](path))
	defer raw.Close()
	if string(raw.Slice()) != content {
		t.Errorf("the bytes are %q", raw.Slice())
	}
	bare := must(shm.Open[float64](fileOf(t, content[:16]+strings.Repeat("\x00", 160), 0o600)))
	defer bare.Close()
	if len(bare.Slice()) != 22 {
		t.Errorf("a bare array that starts like one has %d elements", len(bare.Slice()))
	}
}
