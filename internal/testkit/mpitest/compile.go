package mpitest

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Compile compiles source, whose language is "c" or "c++". It skips the test if there is no compiler.
func Compile(t testing.TB, language, source string, args ...string) {
	t.Helper()
	compiler := map[string]string{"c": "cc", "c++": "c++"}[language]
	if _, err := exec.LookPath(compiler); err != nil {
		t.Skipf("this needs %s", compiler)
	}
	cmd := exec.CommandContext(t.Context(), compiler, append([]string{"-x", language, "-", "-x", "none"}, args...)...)
	cmd.Stdin = strings.NewReader(source)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
}

// SharedLibrary compiles source as a shared library, and returns its path.
func SharedLibrary(t testing.TB, language, source string, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "library.so")
	Compile(t, language, source, append([]string{"-shared", "-fPIC", "-o", path}, args...)...)
	return path
}

// Wrap returns the path of a library in which the C functions of source stand in front of the
// MPI's, which they reach by their PMPI_ names.
func (m MPI) Wrap(t testing.TB, source string) string {
	t.Helper()
	args := []string{"-Wl,--no-as-needed", "-l:" + filepath.Base(m.Library)}
	if filepath.IsAbs(m.Library) {
		args = append(args, "-L"+filepath.Dir(m.Library), "-Wl,-rpath,"+filepath.Dir(m.Library))
	}
	return SharedLibrary(t, "c", source, args...)
}
