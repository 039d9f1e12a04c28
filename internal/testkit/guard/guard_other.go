//go:build !unix

package guard

import (
	"testing"

	"github.com/lockstep/lockstep/internal/elem"
)

func betweenGuards(t testing.TB, size, page int) []byte {
	t.Log("no guard pages on this system")
	return elem.Aligned(size, page)
}
