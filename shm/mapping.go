package shm

import (
	"os"

	"github.com/lockstep/lockstep/internal/elem"
)

// A mapping is a buffer's pages. Each system's map_*.go file makes them, with
// mapAnonymous, or with openFile and mapFile, which take the same flag: os.O_RDWR or os.O_RDONLY.
type mapping struct {
	pages   []byte
	flush   func() error // writes the pages to the disk; nil if there is no need
	release func() error // nil if the system holds nothing
}

func (m mapping) close() error {
	if m.release == nil {
		return nil
	}
	return m.release()
}

// onHeap returns pages that the collector frees.
func onHeap(size int) mapping {
	page := os.Getpagesize()
	spacious := make([]byte, size+page)
	return mapping{pages: spacious[gapBefore(spacious, page):][:size:size]}
}

// gapBefore returns how many bytes of b precede its first address that is a
// multiple of align, which is a power of two.
func gapBefore(b []byte, align int) int {
	return int(-elem.RefOf(b).Addr & uintptr(align-1))
}
