package arrayfile

import (
	"iter"

	"github.com/lockstep/lockstep/topo"
)

const (
	// chunkBytes is the length of an I/O call, and in one process the most scratch that a rank
	// needs. A system call costs little beside copying so much, and whole pages need not be read
	// before they are written.
	chunkBytes = 1 << 20
	// mostWorkers is the most ranks that take chunks. It bounds the scratch of all together.
	mostWorkers = 64
)

// A Chunk is the bytes [lo, hi) of the file, which one call reads or writes.
type Chunk struct{ lo, hi int }

// Chunks returns those of a rank, in the file's order. The workers are spread evenly over
// the ranks, and so over the machine. Their runs are in rank order, as the tiles roughly are.
func (l *Layout) Chunks(rank int) iter.Seq[Chunk] {
	return func(yield func(Chunk) bool) {
		chunks := l.chunkCount()
		workers := min(chunks, l.ranks, mostWorkers)
		if workers == 0 {
			return
		}
		worker := topo.Owner(l.ranks, workers, rank)
		if leader, _ := topo.Block(l.ranks, workers, worker); rank != leader {
			return
		}
		first, end := topo.Block(chunks, workers, worker)
		for i := first; i < end; i++ {
			if !yield(l.chunk(i)) {
				return
			}
		}
	}
}

func (l *Layout) chunkCount() int { return l.bytes/chunkBytes + min(1, l.bytes%chunkBytes) }

func (l *Layout) chunk(i int) Chunk {
	lo := i * chunkBytes
	return Chunk{lo, lo + min(chunkBytes, l.bytes-lo)}
}
