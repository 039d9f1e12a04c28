package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/shm"
	"github.com/lockstep/lockstep/topo"
)

// portable has the errors that errors.Is finds in every process. Their places are part of the protocol.
var portable = []error{
	ranks.ErrArgument, ranks.ErrMismatch, ranks.ErrDeadlock, ranks.ErrTruncated, ranks.ErrUnfinished, ranks.ErrBusy, ranks.ErrClosed,
	topo.ErrRank, topo.ErrDims, combine.ErrLength, combine.ErrOverlap, combine.ErrType, combine.ErrOp,
	shm.ErrSize, shm.ErrType, shm.ErrClosed, wire.ErrMPI,
	context.Canceled, context.DeadlineExceeded, io.EOF, io.ErrUnexpectedEOF,
	shm.ErrFormat, fs.ErrNotExist, fs.ErrPermission,
}

// A cause is an error as it travels.
type cause struct {
	Text  string
	Kinds []int // indices in portable
	// OfRank says that it was inside a RankError, with these fields.
	OfRank bool
	Rank   int
	Stack  []byte
}

// causeOf returns err in the form in which it travels, or nil for nil.
func causeOf(err error) *cause {
	if err == nil {
		return nil
	}
	c := new(cause)
	if e, ofRank := err.(*ranks.RankError); ofRank { //nolint:errorlint // one that is wrapped is of another run
		c.OfRank, c.Rank, c.Stack, err = true, e.Rank, e.Stack, e.Err
	}
	c.Text, c.Kinds = fmt.Sprint(err), kindsOf(err)
	return c
}

// kindsOf returns the indices of the portable errors that err matches. Like fmt, it survives a user's method
// that panics, as one of a nil pointer may.
func kindsOf(err error) (kinds []int) {
	defer func() { _ = recover() }()
	for i, kind := range portable {
		if errors.Is(err, kind) {
			kinds = append(kinds, i)
		}
	}
	return kinds
}

// asError returns c as an error. If the process's own failure reads the same, that takes its place, and
// so keeps its identity.
func (c *cause) asError(own error) error {
	var err error = foreign{c}
	if mine := causeOf(own); mine != nil && mine.Text == c.Text && mine.OfRank == c.OfRank && slices.Equal(mine.Kinds, c.Kinds) {
		err = own
		if c.OfRank {
			err = errors.Unwrap(own)
		}
	}
	if c.OfRank {
		err = &ranks.RankError{Rank: c.Rank, Err: err, Stack: c.Stack}
	}
	return err
}

// A failure is the error of a run. It reads the same in every process, but errors.Is and
// errors.As also find in it whatever the process's own ranks have returned.
type failure struct {
	cause    error
	report   string
	returned []error
}

func (f *failure) Error() string { return f.cause.Error() + f.report }
func (f *failure) Unwrap() error { return f.cause }

// Is leaves a context's errors to the cause. A rank that watches its context returns one
// whenever the run fails, which would make every failure pass for a cancellation.
func (f *failure) Is(target error) bool {
	ofContext := target == context.Canceled || target == context.DeadlineExceeded
	return !ofContext && slices.ContainsFunc(f.returned, func(err error) bool { return errors.Is(err, target) })
}

// As looks in the cause first, and then in what the ranks have returned.
func (f *failure) As(target any) bool {
	return errors.As(f.cause, target) || slices.ContainsFunc(f.returned, func(err error) bool { return errors.As(err, target) })
}

// A foreign error is one from another process.
type foreign struct{ *cause }

func (f foreign) Error() string { return f.Text }

func (f foreign) Unwrap() (kinds []error) {
	for _, i := range f.Kinds {
		kinds = append(kinds, portable[i])
	}
	return kinds
}
