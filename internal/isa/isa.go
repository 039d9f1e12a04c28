// Package isa chooses the instruction set, once, from cpuid and LOCKSTEP_ISA.
package isa

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// The instruction sets.
const (
	Generic = "generic"
	AVX2    = "avx2"
	AVX512  = "avx512"
	NEON    = "neon"
)

// All lists every instruction set.
var All = []string{Generic, AVX2, AVX512, NEON}

// ErrUnknown marks a LOCKSTEP_ISA that names no instruction set.
var ErrUnknown = errors.New("unknown instruction set")

// Chosen is the instruction set in use. If Err is not nil it is Generic, and
// nothing should run.
var Chosen, Err = choose(Usable(), os.Getenv("LOCKSTEP_ISA")) //nolint:revive // they are the two results of one call

// Usable lists the instruction sets that this build can run here, the best last.
func Usable() []string {
	sets, cpu := []string{Generic}, &cpuid.CPU
	switch {
	case !assembly:
	case runtime.GOARCH == "arm64": // every arm64 CPU has NEON
		sets = append(sets, NEON)
	case runtime.GOARCH == "amd64" && cpu.Supports(cpuid.AVX, cpuid.AVX2):
		sets = append(sets, AVX2)
		// These cover the "Requires" lines of the generated loops.
		if cpu.Supports(cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512DQ, cpuid.AVX512VL, cpuid.BMI2) {
			sets = append(sets, AVX512)
		}
	}
	return sets
}

// choose returns the wanted set if it is usable, and otherwise the best that is.
func choose(usable []string, wanted string) (string, error) {
	switch {
	case slices.Contains(usable, wanted):
		return wanted, nil
	case wanted == "" || slices.Contains(All, wanted):
		return usable[len(usable)-1], nil
	}
	return Generic, fmt.Errorf("%w: LOCKSTEP_ISA=%q is not one of %s", ErrUnknown, wanted, strings.Join(All, ", "))
}

// Between returns the set for loops that run briefly between other work, on data
// from other cores, given the chosen one. Intel's first AVX-512 cores lower their
// clock for a while after any such loop, and the data arrives no faster.
func Between(chosen string) string {
	if cpu := &cpuid.CPU; chosen == AVX512 && cpu.VendorID == cpuid.Intel && cpu.Family == 6 && cpu.Model == 85 {
		return AVX2
	}
	return chosen
}
