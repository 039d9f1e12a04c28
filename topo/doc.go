// Package topo describes shapes as immutable values: groups of ranks,
// Cartesian grids, blocks of an array, the butterfly that every reduction
// follows, and the machine's cores and caches.
//
// Nothing here starts a goroutine or communicates, and every value is safe to
// share between goroutines.
package topo

import (
	"errors"
	"fmt"
)

// NoRank and Undefined lie far from -1 and from each other, so that a slip such as Rank()-1
// on rank 0 fails loudly.
const (
	// NoRank is the neighbour beyond a grid's edge. A message to or from it
	// does nothing. It is MPI_PROC_NULL.
	NoRank = -1_000_000_001
	// Undefined is the rank of a non-member, and the color that opts out of a
	// split. It is MPI_UNDEFINED.
	Undefined = -1_100_000_001
)

// Errors from this package wrap one of these.
var (
	// ErrArgument marks a value that is neither a rank nor a dimension, and is wrong.
	ErrArgument = errors.New("invalid argument")
	// ErrRank marks a rank that is out of range or repeated.
	ErrRank = errors.New("invalid rank")
	// ErrDims marks a dimension that does not exist or a shape that cannot.
	ErrDims = errors.New("invalid dimensions")
)

func fail(call string, kind error, format string, args ...any) error {
	return fmt.Errorf("topo.%s: %w: %s", call, kind, fmt.Sprintf(format, args...))
}
