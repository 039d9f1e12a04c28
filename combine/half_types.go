package combine

import (
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
)

// This file keeps the operators on 16-bit integers from half-precision types, which [elem.HalfOf] knows.
//
// A type V is passed as a nil *V, which has the methods of both value and pointer receivers.

// noFormat is the format of a type that is not known to be half precision. Integer operators expect it.
const noFormat Datatype = 0

// rejectMisread returns the built-in kernel k, unless the type is in a half-precision
// format that k does not expect. Then it returns a kernel whose Err says so.
func rejectMisread(k *kernel.Kernel, size uintptr, pointer any) *kernel.Kernel {
	if size != 2 || pointer == (*uint16)(nil) || pointer == (*int16)(nil) {
		return k
	}
	return checkFormat(k, pointer)
}

func checkFormat(k *kernel.Kernel, pointer any) *kernel.Kernel {
	if _, ok := pointer.(elem.Widener); !ok {
		return k
	}
	t := reflect.TypeOf(pointer)
	if format := formatOf(t); format != noFormat && format != expectedBy(k) {
		return &kernel.Kernel{Name: k.Name, Err: fmt.Errorf(
			"%w: %s would misread the bits of %v, whose Float32 method shows it to be a %[4]v; use Sum%[4]v, Min%[4]v or Max%[4]v, or else a Func",
			ErrOp, k.Name, t.Elem(), format)}
	}
	return k
}

func expectedBy(k *kernel.Kernel) Datatype {
	switch k.Code {
	case kernel.SumFloat16, kernel.MinFloat16, kernel.MaxFloat16:
		return Float16
	case kernel.SumBFloat16, kernel.MinBFloat16, kernel.MaxBFloat16:
		return BFloat16
	}
	return noFormat
}

type probed struct {
	pointer reflect.Type
	format  Datatype
}

// formats lists the types that have been probed. A program has so few that a search
// is quicker than a map. The list is copied on write. If two writers race, the loser's type is probed again.
var formats atomic.Pointer[[]probed]

func formatOf(pointer reflect.Type) Datatype {
	var known []probed
	if list := formats.Load(); list != nil {
		known = *list
	}
	for _, p := range known {
		if p.pointer == pointer {
			return p.format
		}
	}
	format := [...]Datatype{elem.NotHalf: noFormat, elem.Float16: Float16, elem.BFloat16: BFloat16}[elem.HalfOf(pointer.Elem())]
	formats.Store(new(append(slices.Clip(known), probed{pointer, format})))
	return format
}
