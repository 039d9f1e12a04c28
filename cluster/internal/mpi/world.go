package mpi

import (
	"os"
	"runtime"
	"sync/atomic"
)

// A World is this process's part in a running MPI. Its calls go one at a time,
// but for Rank and Size, which may be called at any moment.
type World struct {
	lib        *library
	comm       uintptr // our duplicate of MPI_COMM_WORLD
	rank, size int
	peers      []bool // by process: whether a send to it or a receive from it has been started
}

var joinCalled atomic.Bool

// Join loads the library and starts it. LOCKSTEP_MPI gives its path; otherwise
// Join looks in the launcher's installation, or else in the one on PATH, and then where the system does.
//
// The caller has locked its goroutine to its thread, and calls [World.Finalize]
// from the same one. Join fails if the process is not [Launched], if no library
// suits the launcher, or if it was called before. Go keeps its signal handlers.
func Join() (*World, error) {
	if !canLoad {
		return nil, errorf("no library can be loaded on %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	l, launched := detectLaunch(os.Getenv)
	if !launched {
		return nil, errorf("no launcher started this process as one of several; use mpirun, mpiexec or srun")
	}
	if !joinCalled.CompareAndSwap(false, true) {
		return nil, errorf("a process can join only once; to run several functions, call cluster.Join first, and close its Job last")
	}
	spendClaim()

	restoreSignalHandlers := saveSignalHandlers()
	defer restoreSignalHandlers()
	lib, err := findLibrary(l)
	if err != nil {
		return nil, err
	}
	restoreSignalHandlers() // Other goroutines run on, and starting can take seconds.

	w := &World{lib: lib}
	if err := w.start(); err != nil {
		return nil, err
	}
	if !l.agrees(w.rank, w.size) {
		if w.size == 1 { // With more, finalising could wait for processes that saw no fault.
			_ = w.Finalize() // The mismatch is the error to report.
		}
		return nil, errorf("%v, but %s (%s) made it %d of %d; %s. With srun, also check its --mpi option",
			l, lib.path, lib.version, w.rank, w.size, advice)
	}
	startWatcher(l)
	scratch.handle = 0
	// The duplicate inherits the error handler.
	if err := lib.call(lib.commDup, lib.commWorld, address(&scratch.handle)); err != nil {
		return nil, err
	}
	w.comm, w.peers = scratch.handle, make([]bool, w.size)
	return w, nil
}

// start initialises the library, makes its errors return, and reads this process's rank and the world's size.
func (w *World) start() error {
	lib := w.lib
	started, err := lib.getInt(lib.initialized)
	if err != nil {
		return err
	}
	if started != 0 {
		return errorf("other code in this process has already started %s", lib.path)
	}
	provided := &scratch.ints[0]
	code := call(lib.initThread.entry, 0, 0, uintptr(lib.abi.threadSerialized), address(provided))
	if code != 0 { // A library that did not start cannot be asked what its code means.
		return errorf("%s of %s returned %d; %s", lib.initThread.name, lib.path, code, advice)
	}
	if *provided < lib.abi.threadSerialized {
		return errorf("%s takes calls from only one thread; use a build that has MPI_THREAD_SERIALIZED", lib.path)
	}
	// An error with no communicator goes to MPI_COMM_WORLD before MPI 4, and to MPI_COMM_SELF since.
	for _, comm := range []uintptr{lib.commWorld, lib.commSelf} {
		if err := lib.call(lib.commSetErrhandler, comm, lib.errorsReturn); err != nil {
			return err
		}
	}
	w.rank, err = lib.getInt(lib.commRank, lib.commWorld)
	if err != nil {
		return err
	}
	w.size, err = lib.getInt(lib.commSize, lib.commWorld)
	return err
}

// Rank returns the number of this process, from 0.
func (w *World) Rank() int { return w.rank }

// Size returns the number of processes.
func (w *World) Size() int { return w.size }

// Finalize ends the MPI, and may wait for the other processes to do so. The caller
// completes its requests first, and has heard from every process that has
// sent to it. No call may follow, and no [Buffer] may be used.
func (w *World) Finalize() error {
	if err := w.quiesce(); err != nil {
		return err
	}
	code := call(w.lib.finalize.entry)
	if code != 0 { // A library that has ended cannot be asked what its code means.
		return errorf("%s returned %d", w.lib.finalize.name, code)
	}
	w.lib.runExitHandlers()
	stopWatcher()
	return nil
}
