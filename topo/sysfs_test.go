package topo

import (
	"io/fs"
	"slices"
	"syscall"
	"testing"
	"testing/fstest"
)

// A flakyFS counts its opens, and fails the one numbered failAt.
type flakyFS struct {
	files         fs.FS
	opens, failAt int
	err           error
}

func (f *flakyFS) Open(name string) (fs.File, error) {
	f.opens++
	if f.opens == f.failAt {
		return nil, &fs.PathError{Op: "open", Path: name, Err: f.err}
	}
	return f.files.Open(name)
}

func TestOnlyACompleteReadingIsRemembered(t *testing.T) {
	const dir = "devices/system/cpu/cpu5/"
	files := fstest.MapFS{
		"devices/cpu_atom/cpus":               {Data: []byte("5\n")},
		dir + "topology/thread_siblings_list": {Data: []byte("4-5\n")},
		dir + "topology/physical_package_id":  {Data: []byte("1\n")},
		dir + "cache/index3/level":            {Data: []byte("3\n")},
		dir + "cache/index3/shared_cpu_list":  {Data: []byte("2-5\n")},
		dir + "node3/cpulist":                 {},
	}
	allowed, want := []int{5}, []CPU{{ID: 5, Core: 4, L3: 2, Node: 3, Socket: 1, Slow: true}}
	sound := &flakyFS{files: files}
	ReadMachine(sound, allowed)
	if sound.opens < len(files) {
		t.Fatalf("a reading took only %d opens", sound.opens)
	}
	for _, err := range []error{syscall.EMFILE, syscall.EIO, fs.ErrPermission} {
		for failAt := 1; failAt <= sound.opens; failAt++ {
			var last machineCache
			sys := &flakyFS{files: files, failAt: failAt, err: err}
			if got := last.read(sys, allowed).CPUs(); len(got) != 1 || got[0].ID != 5 {
				t.Errorf("%v at open %d: got %+v, want CPU 5", err, failAt, got)
			}
			if got := last.read(sys, allowed).CPUs(); !slices.Equal(got, want) {
				t.Errorf("after %v at open %d: got %+v, want %+v", err, failAt, got, want)
			}
			before := sys.opens
			if got := last.read(sys, allowed).CPUs(); !slices.Equal(got, want) || sys.opens != before {
				t.Errorf("after a complete reading: got %+v from %d more opens", got, sys.opens-before)
			}
		}
	}
}
