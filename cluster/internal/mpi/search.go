package mpi

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// advice ends every error that another library would mend.
const advice = "set " + libraryVariable + " to the path of the libmpi that belongs to the launcher, or use that library's own launcher"

// findLibrary loads the first library that suits the launcher.
func findLibrary(l launch) (*library, error) {
	var tried strings.Builder
	for _, path := range candidates(l.by, os.Getenv, launcherDirectory()) {
		lib, err := load(path, l.by)
		if err == nil {
			return lib, nil
		}
		fmt.Fprintf(&tried, "\n\t%s: %s", path, strings.TrimPrefix(err.Error(), path+": "))
	}
	return nil, errorf("%v, but no library suits it; %s. Tried:%s", l, advice, &tried)
}

// candidates returns the paths to try, the likeliest first. A bare name is left
// to the system's own search. The launcher's programs are in bin, if that is known.
func candidates(by launcher, getenv func(string) string, bin string) []string {
	if path := getenv(libraryVariable); path != "" {
		return []string{path}
	}
	names := libraryNames(by)
	var paths []string
	for _, directory := range libraryDirectories(getenv, bin) {
		for _, name := range names {
			path := filepath.Join(directory, name)
			_, err := os.Stat(path)
			if err == nil && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return append(paths, names...)
}

// libraryNames returns the file names of the libraries that may suit a launcher.
func libraryNames(by launcher) []string {
	own := []string{sharedObject("libmpi", ".40")}
	others := []string{sharedObject("libmpi", ".12"), sharedObject("libmpich", ".12"), sharedObject("libmpi_cray", ".12")}
	if by.family == mpich {
		own, others = others, own
	}
	if by.exclusive {
		others = nil
	}
	ofAnyFamily := []string{sharedObject("libmpi_abi", ".1"), sharedObject("libmpi", "")}
	return slices.Concat(own, others, ofAnyFamily)
}

func sharedObject(name, version string) string {
	if runtime.GOOS == "darwin" {
		return name + version + ".dylib"
	}
	return name + ".so" + version
}

// libraryDirectories returns where the launcher's installation may keep its library.
func libraryDirectories(getenv func(string) string, bin string) []string {
	var directories []string
	add := func(root string, below ...string) {
		if root == "" {
			return
		}
		for _, directory := range below {
			directories = append(directories, filepath.Join(root, directory))
		}
	}
	add(getenv("OMPI_LIBDIR_LOC"), ".")
	add(bin, "../lib", "../lib64", "../lib/release")
	add(getenv("OPAL_PREFIX"), "lib", "lib64")
	add(getenv("I_MPI_ROOT"), "lib", "lib/release")
	add(getenv("CRAY_MPICH_DIR"), "lib")
	return directories
}

// launcherPrograms are the parts of launchers that start the processes of a host.
var launcherPrograms = []string{"hydra_pmi_proxy", "orterun", "orted", "prte", "prted", "mpispawn"}

// launcherDirectory returns the directory of the nearest ancestor of this process
// that is part of a launcher, or "" if /proc shows none. MPICH's launcher leaves
// no other trace of where it is installed.
func launcherDirectory() string {
	for pid := os.Getppid(); pid > 0; pid = parentOf(pid) {
		program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		if slices.Contains(launcherPrograms, filepath.Base(program)) {
			return filepath.Dir(program)
		}
	}
	return ""
}

// parentOf returns the parent of a process, or 0 if that cannot be told.
func parentOf(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	field, _, _ := strings.Cut(rest, "\n")
	parent, _ := strconv.Atoi(field)
	return parent
}
