//go:build !purego

package asm

import "golang.org/x/sys/cpu"

// keepsFlag says that the CPU's invalid flag works, so that a long AVX2 Fold of floats with Min
// or Max may detect NaN by it. It is false under an emulator that lacks the flag, such as Valgrind.
var keepsFlag = cpu.X86.HasAVX2 && nanRaisesFlag() //nolint:unused // only the assembly reads it

// nanRaisesFlag tests that flag. It masks the traps meanwhile, since a host that has loaded us as a shared library may have enabled them.
func nanRaisesFlag() bool //nolint:unused // only keepsFlag calls it
