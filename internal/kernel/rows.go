package kernel

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
)

// This file combines the rows of a matrix. Assembly keeps a strip of dst in registers while it goes down
// the rows of a tile, so that a short row does not wait for the last one's store.

const (
	// stripVectors is the widest strip, and longestStrip is its bytes in the widest instruction set.
	stripVectors = 4
	longestStrip = stripVectors * 64
	// A tile is about tileBytes, which stay in L1 from one strip to the next. But it has at least
	// tileRows, which is as many streams as every CPU's prefetcher follows.
	tileBytes, tileRows = 16 << 10, 8
	// fewRows is the number of rows below which it is quicker to Apply each.
	fewRows = 4
)

// ApplyRows sets dst = dst ∘ row, for each row of a in turn. dst is not empty, and lies
// apart from a, which ends with its last row. The stride is in bytes.
func (k *Kernel) ApplyRows(dst, a []byte, rows, stride int) {
	if k.Vector.Rows == nil || rows < fewRows || race.Enabled { // the detector must not see the gaps between rows being read
		for i := range rows {
			k.Apply(dst, dst, a[i*stride:][:len(dst)])
		}
		return
	}
	if len(dst)&(k.vectorBytes-1) == 0 {
		k.applyTiles(dst, nil, a, rows, stride)
		return
	}
	// The last strip ends in part of a vector, so it is padded. The extra lanes
	// take whatever follows the row in a, and are thrown away.
	var strip [longestStrip / 8]uint64
	whole := len(dst) &^ (stripVectors*k.vectorBytes - 1)
	padded := elem.Hidden(elem.Bytes(strip[:]))[:(len(dst)-whole+k.vectorBytes-1)&-k.vectorBytes]
	copy(padded, dst[whole:])
	inside := rows - 1 // the rows whose padding lies inside a
	for inside > 0 && (inside-1)*stride+whole+len(padded) > len(a) {
		inside--
	}
	k.applyTiles(dst[:whole], padded, a, inside, stride)

	// The other rows' last strips, which are less than a strip long in all, are read from a copy.
	var ends [2 * longestStrip / 8]uint64
	copied, rest := elem.Hidden(elem.Bytes(ends[:])), a[inside*stride:]
	copy(copied, rest[whole:])
	k.applyTiles(dst[:whole], nil, rest, rows-inside, stride)
	k.applyTile(padded, copied, rows-inside, stride)
	copy(dst[whole:], padded)
}

// applyTiles is ApplyRows, where the result is dst followed by last. Each is whole vectors, or empty.
func (k *Kernel) applyTiles(dst, last, a []byte, rows, stride int) {
	const widest = Chunk / tileRows
	if len(dst)+len(last) == 0 {
		return
	}
	tile := max(tileRows, tileBytes/max(elem.Line, len(dst)+len(last)))
	for row := 0; row < rows; row += tile {
		first, count := a[row*stride:], min(tile, rows-row)
		for lo := 0; lo < len(dst); lo += widest {
			k.applyTile(dst[lo:min(lo+widest, len(dst))], first[lo:], count, stride)
		}
		if len(last) > 0 {
			k.applyTile(last, first[len(dst):], count, stride)
		}
	}
}

// applyTile is one call of the assembly. Its prologue is where a long call is preempted.
//
//go:noinline
func (k *Kernel) applyTile(dst, a []byte, rows, stride int) {
	_ = a[(rows-1)*stride+len(dst)-1]
	k.Vector.Rows(&dst[0], &a[0], len(dst), rows, stride)
}
