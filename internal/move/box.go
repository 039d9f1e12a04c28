package move

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/tuning"
)

// Box copies a box of elements between two arrays, from their starts. Strides count elements.
func Box(t *elem.Type, dst, src []byte, counts, dstStrides, srcStrides []int) {
	switch size := t.Size; {
	case len(counts) > 1 && counts[len(counts)-1] == 1: // a column is one loop, and not a call for each row
		Box(t, dst, src, counts[:len(counts)-1], dstStrides, srcStrides)
	case len(counts) > 1:
		for i := range counts[0] {
			Box(t, dst[i*dstStrides[0]*size:], src[i*srcStrides[0]*size:], counts[1:], dstStrides[1:], srcStrides[1:])
		}
	case dstStrides[0] == 1 && srcStrides[0] == 1:
		Copy(t, dst[:counts[0]*size], src[:counts[0]*size], tuning.Plain)
	default:
		t.CopyStrided(dst, src, counts[0], dstStrides[0], srcStrides[0])
	}
}
