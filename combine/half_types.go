package combine

import (
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/kernel"
)

// This file tells half-precision types from 16-bit integers, which they are to Go. Their
// libraries give them a Float32 method, and its results for a few bit patterns show the format.
//
// A type V is passed as a nil *V, which has the methods of both value and pointer receivers.

type widener interface{ Float32() float32 }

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
	if _, ok := pointer.(widener); !ok {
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
	format := noFormat
	if widensAs(pointer.Elem(), widenFloat16) {
		format = Float16
	} else if widensAs(pointer.Elem(), widenBFloat16) {
		format = BFloat16
	}
	formats.Store(new(append(slices.Clip(known), probed{pointer, format})))
	return format
}

// widensAs reports whether t's Float32 method agrees with widen. The patterns are
// ordinary numbers in both formats, and no fixed-point type agrees on all of them.
func widensAs(t reflect.Type, widen func(uint16) float32) (agrees bool) {
	defer func() { _ = recover() }() // a method that refuses an ordinary number is not a float's
	for _, bits := range []uint16{0x3c00, 0x3f80, 0x4000, 0x4248, 0x2e66, 0xc120} {
		v := reflect.New(t)
		v.Elem().Set(reflect.ValueOf(bits).Convert(t))
		if v.Interface().(widener).Float32() != widen(bits) {
			return false
		}
	}
	return true
}
