// Package mpitest lets tests launch programs under real MPIs, cut off from every
// network but a loopback of their own.
//
// LOCKSTEP_TEST_MPI names the MPIs, with commas between them:
//
//	openmpi, mpich    Debian's packages
//	openmpi=PREFIX    Open MPI, with PREFIX/bin/mpiexec
//	mpich=PREFIX      MPICH
//	mpich-abi=PREFIX  MPICH, through its library with the standard ABI
//	impi=PREFIX       Intel MPI
package mpitest // steps: none

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const variable = "LOCKSTEP_TEST_MPI"

// An MPI is an installed implementation.
type MPI struct {
	Name     string // for a subtest: the Kind, with "debian-" before Debian's
	Kind     string // openmpi, mpich, mpich-abi or impi
	Launcher string // the launcher's path
	Library  string // the library's path, or for Debian's its bare name
	Header   string // the path of the library's C header, or "" if there is none

	prefix string
}

// MPIs returns the MPIs that LOCKSTEP_TEST_MPI names. It skips the test if there
// are none, and fails it if one is missing.
func MPIs(t testing.TB) []MPI {
	t.Helper()
	list := os.Getenv(variable)
	if list == "" {
		t.Skipf("skipped a test under real MPIs; to run it, install Debian's openmpi-bin and mpich, and set %s=openmpi,mpich", variable)
	}
	mpis, err := Find(list)
	if err != nil {
		t.Fatalf("%s: %v", variable, err)
	}
	return mpis
}

// Find returns the MPIs of a list, which is written as LOCKSTEP_TEST_MPI is.
func Find(list string) (mpis []MPI, err error) {
	for entry := range strings.SplitSeq(list, ",") {
		m, err := find(strings.TrimSpace(entry))
		if err != nil {
			return nil, fmt.Errorf("the MPI %q: %w", entry, err)
		}
		mpis = append(mpis, m)
	}
	for _, tool := range []string{"unshare", "ip"} {
		if _, err := exec.LookPath(tool); err != nil {
			return nil, fmt.Errorf("an MPI runs only in a network namespace: %w", err)
		}
	}
	return mpis, nil
}

func find(entry string) (MPI, error) {
	name, prefix, _ := strings.Cut(entry, "=")
	k, known := kinds[name]
	switch {
	case !known:
		return MPI{}, fmt.Errorf("%q is not openmpi, mpich, mpich-abi or impi", name)
	case prefix != "":
		return findUnder(prefix, name, k)
	case k.debianLibrary == "":
		return MPI{}, fmt.Errorf("it must be written %s=PREFIX", name)
	}
	launcher, err := exec.LookPath("mpirun." + name)
	return MPI{Name: "debian-" + name, Kind: name, Launcher: launcher, Library: k.debianLibrary, Header: firstMatch(k.debianHeader)}, err
}

func findUnder(prefix, name string, k kind) (MPI, error) {
	m := MPI{
		Name: name, Kind: name, prefix: prefix,
		Launcher: filepath.Join(prefix, "bin", "mpiexec"),
		Library:  filepath.Join(prefix, "lib", k.library),
		Header:   firstMatch(filepath.Join(prefix, "include", k.header)),
	}
	if _, err := exec.LookPath(m.Launcher); err != nil {
		return m, err
	}
	_, err := os.Stat(m.Library)
	return m, err
}

func firstMatch(pattern string) string {
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		return ""
	}
	return paths[0]
}
