package move_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/tuning"
)

// randomArray returns the strides of an array that has room for a box, and its length.
func randomArray(random *rand.Rand, counts []int) (strides []int, cells int) {
	strides, cells = make([]int, len(counts)), 1
	for dim := len(counts) - 1; dim >= 0; dim-- {
		strides[dim] = cells
		cells *= counts[dim] + random.IntN(2)*random.IntN(4)
	}
	return strides, cells
}

func TestTheRowsOfABoxCopyItsCellsAndNoOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		size, counts, boxCells := 1+random.IntN(1+random.IntN(40)), make([]int, 1+random.IntN(4)), 1
		for dim := range counts {
			counts[dim] = 1 + random.IntN(1+random.IntN(12))
			boxCells *= counts[dim]
		}
		dstStrides, dstCells := randomArray(random, counts)
		srcStrides, srcCells := randomArray(random, counts)
		src, got, want := make([]byte, srcCells*size), make([]byte, dstCells*size), make([]byte, dstCells*size)
		for i := range src {
			src[i] = byte(1 + random.IntN(255))
		}
		for cell := range boxCells {
			to, from := 0, 0
			for dim, count := range counts {
				to, from, cell = to+cell%count*dstStrides[dim], from+cell%count*srcStrides[dim], cell/count
			}
			copy(want[to*size:][:size], src[from*size:])
		}
		copied := 0
		move.SplitBox(size, counts, dstStrides, srcStrides, func(dstAt, srcAt int, rows elem.Rows) {
			move.CopyRows(elem.TypeOf[byte](), got[dstAt:], src[srcAt:], rows, tuning.Plain)
			copied += rows.Count * rows.Len
		})
		if !bytes.Equal(got, want) || copied != boxCells*size {
			t.Fatalf("a box of %v cells of %d bytes, from strides %v to %v, is wrong after %d bytes", counts, size, srcStrides, dstStrides, copied)
		}
	}
}
