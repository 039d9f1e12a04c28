//go:build !revision

package main

import (
	"context"

	"github.com/lockstep/lockstep/bench/peers/harness"

	"github.com/lockstep/lockstep/ranks"
)

// readingInPlace returns the contestant that does the jobs of the copying calls without
// their copy. It writes and reads the same lines as the others.
func readingInPlace(ctx context.Context, team *ranks.Team) contestant {
	entrant := lockstepWith(ctx, team, kindInPlace, func(c *ranks.Comm, w *worker) func(int) {
		switch {
		case w.call == sendrecv:
			w.whole = handOver(c, w)
		case w.bytes > piece && (w.size == 2 || w.call == alltoall): // so a line has one peer that reads it
			w.whole = borrowInPieces(c, w)
		case w.call == bcast:
			w.whole = borrowFromRoot(c, w)
		default:
			w.whole = borrowFromAll(c, w)
		}
		return nil
	})
	entrant.Can = func(j job) bool { return j.inGrid() && j.call >= bcast }
	return entrant
}

func borrowFromRoot(c *ranks.Comm, w *worker) func(float64, int) int64 {
	return func(v float64, root int) (bits int64) {
		if w.rank == root {
			harness.Write(w.src, harness.Line, v)
			ranks.Borrow(c, w.src, func(ranks.Loan[float64]) {})
		} else {
			ranks.Borrow(c, nil, func(l ranks.Loan[float64]) { bits = harness.Read(l.From(root), harness.Line) })
		}
		return bits
	}
}

// borrowFromAll is the job of Allgather or of Alltoall.
func borrowFromAll(c *ranks.Comm, w *worker) func(float64, int) int64 {
	n, start := w.bytes/8, 0
	if w.call == alltoall {
		start = w.rank * n
	}
	type block struct{ rank, lo, hi int }
	var blocks []block
	for i := range w.size {
		rank := (w.rank + i) % w.size             // its own first, before a peer has taken the lines
		skipped := -rank * n & (harness.Line - 1) // to where a line of the others' dst begins
		blocks = append(blocks, block{rank, start + min(skipped, n), start + n})
	}
	return func(v float64, _ int) (bits int64) {
		harness.Write(w.src, harness.Line, v)
		ranks.Borrow(c, w.src, func(l ranks.Loan[float64]) {
			if len(blocks) == 2 { // with no loop, as in harness/c/bare.c
				own, peers := &blocks[0], &blocks[1]
				bits = harness.Read(l.From(own.rank)[own.lo:own.hi], harness.Line) + harness.Read(l.From(peers.rank)[peers.lo:peers.hi], harness.Line)
				return
			}
			for _, b := range blocks {
				bits += harness.Read(l.From(b.rank)[b.lo:b.hi], harness.Line)
			}
		})
		return bits
	}
}

// piece is the most bytes to ask for at once.
const piece = 16 << 10

// borrowInPieces is any of those jobs, on a whole number of pieces.
func borrowInPieces(c *ranks.Comm, w *worker) func(float64, int) int64 {
	n, start := w.bytes/8, 0
	if w.call == alltoall {
		start = w.rank * n
	}
	readFrom := func(l ranks.Loan[float64], rank int) (bits int64) {
		for lo := start; lo < start+n; lo += piece / 8 {
			bits += harness.Read(l.Piece(rank, lo, lo+piece/8), harness.Line)
		}
		return bits
	}
	return func(v float64, root int) (bits int64) {
		if w.call == bcast && w.rank != root {
			ranks.Borrow(c, nil, func(l ranks.Loan[float64]) { bits = readFrom(l, root) })
			return bits
		}
		harness.Write(w.src, harness.Line, v)
		if w.call == bcast {
			ranks.Borrow(c, w.src, func(ranks.Loan[float64]) {})
			return 0
		}
		bits = harness.Read(w.src[start:start+n], harness.Line) // before a peer can take the lines
		ranks.Borrow(c, w.src, func(l ranks.Loan[float64]) {
			for i := 1; i < w.size; i++ {
				bits += readFrom(l, (w.rank+i)%w.size)
			}
		})
		return bits
	}
}

// handOver sends the slice itself round the ring. Its receiver reads it, and fills it next.
func handOver(c *ranks.Comm, w *worker) func(float64, int) int64 {
	next, prev := (w.rank+1)%w.size, (w.rank+w.size-1)%w.size
	slices := make([][]float64, 16)
	sent, received := slices[:1], slices[8:9]
	received[0] = w.src
	return func(v float64, _ int) int64 {
		sent[0] = received[0]
		harness.Write(sent[0], harness.Line, v)
		ranks.Sendrecv(c, received, prev, sent, next, 0)
		return harness.Read(received[0], harness.Line)
	}
}
