package ranks

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/topo"
)

// The error from a run wraps one of these, the context's error, or the error of
// a rank. Match them with [errors.Is].
var (
	// ErrArgument marks an argument that is wrong whatever the other ranks do,
	// and the misuse of a Comm or a Request. It is [topo.ErrArgument].
	ErrArgument = topo.ErrArgument
	// ErrMismatch marks ranks that disagree about a call or a message's type.
	ErrMismatch = comm.ErrMismatch
	// ErrDeadlock marks ranks that wait for something that can never happen.
	ErrDeadlock = comm.ErrDeadlock
	// ErrTruncated marks a message that is longer than its receive's buffer.
	ErrTruncated = comm.ErrTruncated
	// ErrUnfinished marks a request left pending, a message never received, or a rank
	// that returned while another of its goroutines was making its calls.
	ErrUnfinished = comm.ErrUnfinished
	// ErrBusy marks Run or Close on a team that is running.
	ErrBusy = team.ErrBusy
	// ErrClosed marks Run on a closed team. Using a Comm between runs, when there
	// is no Run to return an error, panics with it.
	ErrClosed = team.ErrClosed
)

// A RankError is one rank's failure: the error that it returned, its panic or
// its runtime.Goexit, or a call that it got wrong.
type RankError struct {
	Rank  int // in the whole team
	Err   error
	Stack []byte // of the goroutine that found the failure; nil if the rank returned Err
}

// Error names the rank and the cause. It leaves out the stack.
func (e *RankError) Error() string { return fmt.Sprintf("rank %d: %v", e.Rank, e.Err) }

// Unwrap returns e.Err.
func (e *RankError) Unwrap() error { return e.Err }

func newRankError(rank int, err error, stack []byte) error { return &RankError{rank, err, stack} }
