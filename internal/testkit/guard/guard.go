// Package guard gives tests memory that lies between inaccessible pages, so
// that touching one byte too many faults.
package guard // steps: none

import (
	"os"
	"testing"
)

// Pages returns at least size bytes, rounded up to whole pages, with a guard
// page on either side. They last until the test ends.
func Pages(t testing.TB, size int) []byte {
	t.Helper()
	page := os.Getpagesize()
	return betweenGuards(t, (size+page-1)/page*page, page)
}
