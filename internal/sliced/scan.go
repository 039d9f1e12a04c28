package sliced

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/move"
)

// Scan gives rank r's dst the tree of a line over ranks 0…r or, if exclusive,
// 0…r-1. Every rank's result differs, so it has no use for levels.
//
// Like the digits of a binary counter, a stack holds the results of the full
// subtrees so far, the largest at the bottom. A prefix is the stack combined
// from the top down.
func (j *Job) Scan(exclusive bool) {
	j.prepare()
	depth := bits.Len(uint(j.size)) + 1
	j.tiles = j.Peers.Scratch((depth + 1) * j.Tile)
	j.Peers.Open(nil)
	for lo, end := j.slice(block{0, j.size}, j.rank); lo < end; {
		j.Peers.Check()
		hi := lo + min(end-lo, j.Tile)
		tile := func(i int) []byte { return j.tiles[i*j.Tile:][:hi-lo] }
		deliver := func(rank, height int) {
			prefix := tile(height - 1)
			for i := height - 2; i >= 0; i-- {
				j.Kernel.Apply(tile(depth), tile(i), prefix)
				prefix = tile(depth)
			}
			move.Copy(j.Type, j.Peers.Dst(rank, lo, hi), prefix, move.Push)
		}
		height := 0
		for rank := range j.size {
			move.Copy(j.Type, tile(height), j.Peers.Src(rank, lo, hi), move.Pull) // first, since dst may be src
			if exclusive && rank > 0 {
				deliver(rank, height)
			}
			for carries := rank; carries&1 == 1; carries >>= 1 {
				height--
				j.Kernel.Apply(tile(height), tile(height), tile(height+1))
			}
			if height++; !exclusive {
				deliver(rank, height)
			}
		}
		lo = hi
	}
}
