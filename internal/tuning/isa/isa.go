// Package isa chooses the instruction set, once, from the CPU, GODEBUG and
// LOCKSTEP_ISA.
package isa

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/cpu"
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

// F16C reports whether AVX2's loops may convert between Float16 and float32. Some virtual
// machines hide those instructions, and there the other loops of AVX2 are still used.
var F16C = reportedByCPUID(&cpuid.CPU).f16c && allowedByGo().f16c

// FMA is the same for the fused product that AVX2's Min and Max of floats use.
var FMA = reportedByCPUID(&cpuid.CPU).fma && allowedByGo().fma

// Usable lists the instruction sets that this build can run here, the best last.
func Usable() []string {
	if !assembly {
		return []string{Generic}
	}
	return usable(runtime.GOOS, runtime.GOARCH, reportedByCPUID(&cpuid.CPU), allowedByGo())
}

// vectors says, for each instruction set, whether one source allows everything
// in the "Requires" lines of its generated loops. F16C and FMA are asked about apart from AVX2.
type vectors struct{ avx2, f16c, fma, avx512, neon bool }

func reportedByCPUID(info *cpuid.CPUInfo) vectors {
	return vectors{
		avx2:   info.Supports(cpuid.AVX, cpuid.AVX2),
		f16c:   info.Supports(cpuid.F16C),
		fma:    info.Supports(cpuid.FMA3),
		avx512: info.Supports(cpuid.AVX512F, cpuid.AVX512BW, cpuid.AVX512DQ, cpuid.AVX512VL, cpuid.BMI2),
		neon:   true, // every arm64 CPU has it, though cpuid cannot tell on every system
	}
}

// allowedByGo obeys GODEBUG's cpu settings, and knows that macOS before 12.2
// loses AVX-512's mask registers in a signal.
func allowedByGo() vectors {
	x86 := &cpu.X86
	return vectors{
		avx2:   x86.HasAVX && x86.HasAVX2,
		f16c:   x86.HasF16C,
		fma:    x86.HasFMA,
		avx512: x86.HasAVX512 && x86.HasAVX512F && x86.HasAVX512BW && x86.HasAVX512DQ && x86.HasAVX512VL && x86.HasBMI2,
		neon:   cpu.ARM64.HasASIMD,
	}
}

// usable lists the sets that both sources allow, the best last.
func usable(goos, goarch string, a, b vectors) []string {
	sets := []string{Generic}
	switch {
	case goarch == "arm64" && a.neon && b.neon:
		sets = append(sets, NEON)
	case goos == "netbsd":
		// Its signals corrupt the AVX registers, so Go's runtime avoids them.
		// x/sys/cpu v0.50.0 has the same rule, but never applies it.
	case goarch == "amd64" && a.avx2 && b.avx2:
		sets = append(sets, AVX2)
		if a.avx512 && b.avx512 {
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
