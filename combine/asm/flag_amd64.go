//go:build !purego

package asm

import "golang.org/x/sys/cpu"

// A long AVX2 Fold of floats with Min or Max learns of NaN from the CPU's invalid flag.
// keepsFlag is false under an emulator that lacks the flag, such as Valgrind. It is then never relied on.
var keepsFlag = cpu.X86.HasAVX2 && nanRaisesFlag() //nolint:unused // only the assembly reads it

// nanRaisesFlag tries it with the traps masked, since a host that has loaded us as a shared library may have enabled them.
func nanRaisesFlag() bool //nolint:unused // as keepsFlag is
