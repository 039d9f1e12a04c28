//go:build !amd64 || purego

package move

import (
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/internal/wait"
)

func copyByAssembly(dst, src []byte, _ tuning.Way) { copy(dst, src) }

func rewriteLines(*byte, int) {}

func storeNothing(*byte, int) {}

// PrefetchForWrite is a hint that b will soon be written.
func PrefetchForWrite([]byte) {}

// PrefetchLineForWrite is a hint that a flag's line will soon be written.
func PrefetchLineForWrite(*wait.Flag) {}

// PrefetchForRead is a hint that the bytes at an address will soon be read.
func PrefetchForRead(uintptr, int) {}
