//go:build !amd64 || purego

package move

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/wait"
)

func tuned(dst, src []byte, _ Way) { copy(dst, src) }

// CopyByLines copies n bytes between buffers that lie apart.
func CopyByLines(dst, src *byte, n int) { copy(elem.BytesAt(dst, n), elem.BytesAt(src, n)) }

func rewriteLines(*byte, int) {}

func storeNothing(*byte, int) {}

// PrefetchForWrite is a hint that b will soon be written.
func PrefetchForWrite([]byte) {}

// PrefetchLineForWrite is the same for a flag's line.
func PrefetchLineForWrite(*wait.Flag) {}

// PrefetchForRead is a hint that the bytes at an address will soon be read.
func PrefetchForRead(uintptr, int) {}
