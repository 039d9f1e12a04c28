package combine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/tuning/isa"
)

// Errors from this package wrap one of these. A call that fails writes nothing.
var (
	// ErrLength marks lengths that differ or are no whole number of records, and
	// a stride, an offset or a column that does not fit its matrix.
	ErrLength = errors.New("invalid length")
	// ErrOverlap marks operands that overlap where they may not.
	ErrOverlap = errors.New("overlapping operands")
	// ErrType marks an unknown Datatype.
	ErrType = errors.New("invalid type")
	// ErrOp marks an operator that is nil, unknown, or not defined on the type.
	ErrOp = errors.New("invalid operator")
	// ErrISA marks a LOCKSTEP_ISA that names no instruction set. Every call then
	// fails with it, unless it is given a user's operator.
	ErrISA = isa.ErrUnknown
)

func fail(call string, kind error, format string, args ...any) error {
	return fmt.Errorf("combine.%s: %w: %s", call, kind, fmt.Sprintf(format, args...))
}

// badOp explains a kernel that is nil, has an Err, or cannot be folded.
func badOp(call string, k *kernel.Kernel) error {
	switch {
	case k == nil:
		return fail(call, ErrOp, "nil")
	case k.Err != nil:
		return fmt.Errorf("combine.%s: %w", call, k.Err)
	}
	return fail(call, ErrOp, "%s has no single result", k.Name)
}

func badLengths(call string, k *kernel.Kernel, lengths ...int) error {
	if !k.Whole(lengths[0]) {
		return fail(call, ErrLength, "%d elements are no whole number of records of %d", lengths[0], k.Width)
	}
	return fail(call, ErrLength, "operands of %v elements", slices.Clone(lengths)) // the copy keeps lengths on the caller's stack
}

func overlapping(call string, in, inout []byte) error {
	return fail(call, ErrOverlap, "in at %p and inout at %p, each %d bytes", in, inout, len(in))
}

func badISA(call string) error { return fmt.Errorf("combine.%s: %w", call, kernels.err) }

func dstOverlaps(call string, dst []byte, name string, input []byte) error {
	return fail(call, ErrOverlap, "dst is %d bytes at %p, and %s is %d bytes at %p", len(dst), dst, name, len(input), input)
}

// badMatrix explains a shape that extentOf has refused.
func badMatrix(call string, elements, rows, cols, stride int) error {
	switch {
	case rows < 0:
		return fail(call, ErrLength, "rows is %d", rows)
	case stride < cols:
		return fail(call, ErrLength, "stride %d is less than a row of %d elements", stride, cols)
	}
	return fail(call, ErrLength, "a has %d elements, too few for %d rows of %d at stride %d", elements, rows, cols, stride)
}
