package shm

import (
	"os"

	"golang.org/x/sys/unix"
)

const usualHugePage = 2 << 20

// hugePageWithin returns the largest huge page that size bytes can hold, or 0.
// The kernel uses one only for a part of a mapping that is aligned to it.
func hugePageWithin(size int) int {
	// A huge page covers as much as one page of 8-byte page-table entries does. That is more than
	// 2 MiB where pages are larger than 4 KiB, as on some Arm servers.
	page := os.Getpagesize()
	for _, huge := range []int{page / 8 * page, usualHugePage} {
		if size >= huge {
			return huge
		}
	}
	return 0
}

func adviseHuge(pages []byte) {
	if len(pages) >= usualHugePage {
		_ = unix.Madvise(pages, unix.MADV_HUGEPAGE) // only advice: small pages work too
	}
}
