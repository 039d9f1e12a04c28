// Package mpi loads the machine's MPI at run time, with no cgo and no mpi.h, and
// moves bytes through it.
//
// One binary serves three ABIs: Open MPI's, the MPICH family's, and the standard
// one of MPI 5. [Join] reads the launcher's environment, loads a library that
// suits it, and tells the ABI from the library's symbols.
//
// Messages lie only in memory that the library has allocated: see [Buffer].
//
// The caller makes one call at a time. [Join] and [World.Finalize] must come from
// the same thread, and the calls between them may come from any.
package mpi

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/process/wire"
)

// MaxTag is the greatest tag that every MPI must accept.
const MaxTag = 32767

const (
	// libraryVariable is the environment variable that gives the library's path.
	libraryVariable = "LOCKSTEP_MPI"
	// off, in place of a path, has the process run alone.
	off = "off"
)

// errorf makes every error of this package.
func errorf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", wire.ErrMPI, fmt.Sprintf(format, args...))
}
