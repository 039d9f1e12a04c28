package mpi

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/internal/testkit/mpitest"
)

// srun is what Slurm tells the second of two tasks.
var srun = []string{"SLURM_JOB_ID=7", "SLURM_STEP_ID=0", "SLURM_PROCID=1", "SLURM_STEP_NUM_TASKS=2"}

// installMock makes an installation whose library fails to start, and returns that one's path.
func installMock(t *testing.T) (bin, library string) {
	if !canLoad {
		t.Skip("no library can be loaded here")
	}
	prefix := must(filepath.EvalSymlinks(t.TempDir()))
	bin, library = filepath.Join(prefix, "bin"), filepath.Join(prefix, "lib", "libmpi.so.12")
	check(os.Mkdir(bin, 0o700))
	check(os.Mkdir(filepath.Dir(library), 0o700))
	check(os.WriteFile(filepath.Join(bin, "mpiexec"), nil, 0o600))
	mpitest.Compile(t, "c", string(must(os.ReadFile("testdata/mock.c"))), "-shared", "-fPIC", "-o", library)
	return bin, library
}

func started(library string) string { return "MPI_Init_thread of " + library + " returned 42" }

func TestUnderSrunTheLibraryIsFoundBesideTheMpiexecOnPath(t *testing.T) {
	bin, library := installMock(t)
	_, chosen := installMock(t)
	alternatives, links := t.TempDir(), t.TempDir()
	check(os.Symlink(filepath.Join(bin, "mpiexec"), filepath.Join(alternatives, "mpi")))
	check(os.Symlink(filepath.Join(alternatives, "mpi"), filepath.Join(links, "mpirun")))
	for _, c := range []struct{ name, path, libraryPath, want string }{
		{"directly", "/nowhere:" + bin, "", library},
		{"through links", links, "", library},
		{"after LD_LIBRARY_PATH", bin, filepath.Dir(chosen), chosen},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantText(t, joinAlone(t, append(srun, "PATH="+c.path, "LD_LIBRARY_PATH="+c.libraryPath)...), started(c.want))
		})
	}
}

// Linux lets a library's dependencies see its symbols however it is opened. So a dlopen in front
// of the real one refuses what macOS refuses.
func TestALibraryThatOpensOnlyGloballyIsLoaded(t *testing.T) {
	_, library := installMock(t)
	dyld := mpitest.SharedLibrary(t, "c", `
		#define _GNU_SOURCE
		#include <dlfcn.h>
		#include <string.h>
		void *dlopen(const char *path, int mode) {
			void *(*next)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
			return next(path && strstr(path, "libmpi") && !(mode & RTLD_GLOBAL) ? "/not/in/the/flat/namespace" : path, mode);
		}`, "-ldl")
	env := []string{"LD_PRELOAD=" + dyld, libraryVariable + "=" + library}
	wantText(t, joinAlone(t, append(env, "PMI_RANK=0", "PMI_SIZE=2", "MPI_LOCALNRANKS=2")...), started(library))
	// Its symbols would displace those of the library that Open MPI's launcher needs.
	wantText(t, joinAlone(t, append(env, "OMPI_COMM_WORLD_RANK=0")...), "/not/in/the/flat/namespace")
}
