package mpi

import (
	"errors"
	"fmt"
	"strings"
)

// A library is a loaded MPI. It does not change after [load].
type library struct {
	path    string
	handle  uintptr // from dlopen
	version string  // the first line of MPI_Get_library_version
	abi     *abi

	commWorld, commSelf, byteType, errorsReturn, infoNull uintptr

	getLibraryVersion, errorString                 function
	initialized, initThread, finalize              function
	commRank, commSize, commDup, commSetErrhandler function
	isend, irecv, test, iprobe, getCount, cancel   function
	allocMem, freeMem                              function
}

// A function is an MPI function, which returns 0 or an error code.
type function struct {
	name  string
	entry uintptr
}

// load loads a library, without starting it, if it may suit the launcher. Until
// that is known its symbols stay private, or they would displace those of the next
// one tried. It is never unloaded, since not every MPI survives that.
func load(path string, by launcher) (*library, error) {
	handle, err := dlopen(path, false)
	if err != nil && (by.family == mpich || !by.exclusive) {
		// On macOS, MPICH is two libraries that need each other's symbols, and so loads only globally.
		handle, err = dlopen(path, true)
	}
	if err != nil {
		return nil, err
	}
	lib := &library{path: path, handle: handle, abi: abiOf(handle)}
	if lib.abi == nil {
		return nil, errors.New("it has the ABI of neither Open MPI, MPICH nor MPI 5")
	}
	if missing := lib.resolve(); len(missing) > 0 {
		return nil, fmt.Errorf("it lacks %s", strings.Join(missing, ", "))
	}
	lib.version = lib.readVersion()
	// With another family's launcher, MPI_Init may end the process rather than fail.
	if by.exclusive && lib.family() != by.family {
		return nil, fmt.Errorf("it belongs to %s (%s), and the launcher to %s", lib.family(), lib.version, by.family)
	}
	_, err = dlopen(path, true)
	return lib, err
}

// resolve fills in the handles and functions, and returns the names that are missing.
func (lib *library) resolve() (missing []string) {
	find := func(name string) function {
		entry := symbol(lib.handle, name)
		if entry == 0 {
			missing = append(missing, name)
		}
		return function{name, entry}
	}
	value := func(c constant) uintptr {
		if c.symbol == "" {
			return c.number
		}
		return find(c.symbol).entry
	}
	lib.commWorld = value(lib.abi.commWorld)
	lib.commSelf = value(lib.abi.commSelf)
	lib.byteType = value(lib.abi.byteType)
	lib.errorsReturn = value(lib.abi.errorsReturn)
	lib.infoNull = value(lib.abi.infoNull)

	lib.getLibraryVersion = find("MPI_Get_library_version")
	lib.errorString = find("MPI_Error_string")
	lib.initialized = find("MPI_Initialized")
	lib.initThread = find("MPI_Init_thread")
	lib.finalize = find("MPI_Finalize")
	lib.commRank = find("MPI_Comm_rank")
	lib.commSize = find("MPI_Comm_size")
	lib.commDup = find("MPI_Comm_dup")
	lib.commSetErrhandler = find("MPI_Comm_set_errhandler")
	lib.isend = find("MPI_Isend")
	lib.irecv = find("MPI_Irecv")
	lib.test = find("MPI_Test")
	lib.cancel = find("MPI_Cancel")
	lib.iprobe = find("MPI_Iprobe")
	lib.getCount = find("MPI_Get_count")
	lib.allocMem = find("MPI_Alloc_mem")
	lib.freeMem = find("MPI_Free_mem")
	return missing
}

// readVersion may be called before the library is started.
func (lib *library) readVersion() string {
	clear(scratch.text[:])
	call(lib.getLibraryVersion.entry, address(&scratch.text), address(&scratch.ints[0]))
	line, _, _ := strings.Cut(scratchText(), "\n")
	return strings.Join(strings.Fields(line), " ")
}

// family looks at the version as well as the ABI, since either family may offer the standard ABI.
func (lib *library) family() family {
	if lib.abi == openMPIABI || strings.HasPrefix(lib.version, "Open MPI") {
		return openMPI
	}
	return mpich
}

// call calls a function of a started library, and turns its code into an error.
func (lib *library) call(f function, args ...uintptr) error {
	code := call(f.entry, args...)
	if code == 0 {
		return nil
	}
	clear(scratch.text[:])
	call(lib.errorString.entry, uintptr(code), address(&scratch.text), address(&scratch.ints[1]))
	return errorf("%s returned %d: %s", f.name, code, scratchText())
}

// getInt calls a function whose last argument receives an int, and returns that int.
func (lib *library) getInt(f function, args ...uintptr) (int, error) {
	answer := &scratch.ints[0]
	*answer = 0
	err := lib.call(f, append(args, address(answer))...)
	return int(*answer), err
}
