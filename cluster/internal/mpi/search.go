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
	bin, _ := findLauncher()
	for _, path := range candidates(l.by, os.Getenv, bin) {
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
	add := func(directory, name string) {
		path := filepath.Join(directory, name)
		_, err := os.Stat(path)
		if err == nil && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	for _, directory := range libraryDirectories(getenv, bin) {
		for _, name := range names {
			add(directory, name)
		}
	}
	// A launcher such as srun is no part of an MPI, so the user's paths say which is meant.
	// That is only a hint, and so does not put a less likely name before a likelier one.
	var hinted []string
	if bin == "" {
		hinted = directoriesOnPaths(getenv)
	}
	for _, name := range names {
		for _, directory := range hinted {
			add(directory, name)
		}
		paths = append(paths, name)
	}
	return paths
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
	return slices.Concat(
		under(getenv("OMPI_LIBDIR_LOC"), "."),
		besideBin(bin),
		under(getenv("OPAL_PREFIX"), "lib", "lib64"),
		under(getenv("I_MPI_ROOT"), "lib", "lib/release"),
		under(getenv("CRAY_MPICH_DIR"), "lib"),
	)
}

// under joins root to each of the relative paths. It returns none if root is "".
func under(root string, relative ...string) (paths []string) {
	for _, path := range relative {
		if root != "" {
			paths = append(paths, filepath.Join(root, path))
		}
	}
	return paths
}

// besideBin returns where an installation's library may be, given the directory of its programs.
func besideBin(bin string) []string { return under(bin, "../lib", "../lib64", "../lib/release") }

// directoriesOnPaths returns the directories of LD_LIBRARY_PATH, and then those beside each
// mpiexec or mpirun on PATH. One that is a link counts where it leads, and then where it is.
func directoriesOnPaths(getenv func(string) string) []string {
	directories := absolutePaths(getenv("LD_LIBRARY_PATH"))
	for _, bin := range absolutePaths(getenv("PATH")) {
		for _, name := range []string{"mpiexec", "mpirun"} {
			if program, err := filepath.EvalSymlinks(filepath.Join(bin, name)); err == nil {
				directories = slices.Concat(directories, besideBin(filepath.Dir(program)), besideBin(bin))
			}
		}
	}
	return directories
}

// absolutePaths splits a list such as PATH, less the entries that depend on the working directory.
func absolutePaths(list string) []string {
	return slices.DeleteFunc(filepath.SplitList(list), func(path string) bool { return !filepath.IsAbs(path) })
}

// launcherPrograms are the parts of launchers that start the processes of a host.
var launcherPrograms = []string{"hydra_pmi_proxy", "orterun", "orted", "prte", "prted", "mpispawn"}

// findLauncher returns the directory of the nearest ancestor of this process that is part of a
// launcher. MPICH's leaves no other trace of where it is installed. It also returns the process
// that the launcher started: this one, or its outermost wrapper. If /proc shows no launcher, it
// returns "" and this process.
func findLauncher() (bin string, started int) {
	started = os.Getpid()
	for pid := os.Getppid(); pid > 0; started, pid = pid, parentOf(pid) {
		program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		if slices.Contains(launcherPrograms, filepath.Base(program)) {
			return filepath.Dir(program), started
		}
	}
	return "", os.Getpid()
}

// parentOf returns the parent of a process, or 0 if that cannot be told.
func parentOf(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
	field, _, _ := strings.Cut(rest, "\n")
	parent, _ := strconv.Atoi(field)
	return parent
}
