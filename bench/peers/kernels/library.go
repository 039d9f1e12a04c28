//go:build !revision

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"unsafe" // to pass slices to C

	"github.com/ebitengine/purego"
)

// loadC compiles one of the C files into a shared library, and loads it.
func loadC(file string, flags ...string) (library uintptr, err error) {
	source, err := sources.ReadFile("c/" + file)
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "kernels")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, file+".so")
	gcc := exec.Command("gcc", slices.Concat([]string{"-O3", "-march=native", "-shared", "-fPIC", "-o", path, "-x", "c", "-"}, flags)...)
	gcc.Stdin = bytes.NewReader(source)
	if out, err := gcc.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("gcc on %s: %w\n%s", file, err, out)
	}
	return purego.Dlopen(path, purego.RTLD_NOW)
}

// inC is an entrant whose loop is in C, so that a pass pays for only one call from Go.
// The function takes the count of calls, three arrays, and the lengths of the first and the last.
func inC[T any](name string, library uintptr, function string, dst, a, b []T) (entrant, error) {
	address, err := purego.Dlsym(library, function)
	if err != nil {
		return entrant{}, err
	}
	var calls func(count int, dst, a, b unsafe.Pointer, m, n int)
	purego.RegisterFunc(&calls, address)
	return looping(name, func(count int) {
		calls(count, unsafe.Pointer(&dst[0]), unsafe.Pointer(&a[0]), unsafe.Pointer(&b[0]), len(dst), len(b))
	}), nil
}
