// Package arrayfile moves an array between a file and the blocks of the
// ranks that hold its tiles.
//
// A tile may lie in the file as many short rows, so a rank does not write its own.
// The file is cut into chunks, and some of the ranks each take a run of them. Such a
// rank gathers a chunk straight from its peers' blocks, and writes it in one call.
// Reading is the reverse. This is two-phase I/O, in which the exchange is a plain copy.
//
// Each byte is copied at most once, and not at all if its chunk is contiguous in one
// block. A rank finds the owners of a chunk by arithmetic, and looks at no other rank.
//
// The caller keeps the blocks safe to touch. Nothing here waits for a rank. Between processes
// rank 0 takes every chunk, and the exchange is by parcels: see rounds.go.
package arrayfile

import (
	"iter"

	"github.com/lockstep/lockstep/topo"
)

// An axis is a dimension of n cells, cut into parts tiles that have ghosts on both sides.
type axis struct{ n, parts, ghosts int }

// tile returns the coordinate and the bounds of the tile that holds a cell.
func (a axis) tile(cell int) (coord, lo, hi int) {
	coord = topo.Owner(a.n, a.parts, cell)
	lo, hi = topo.Block(a.n, a.parts, coord)
	return coord, lo, hi
}

// A Layout says where each byte of a file lies in the ranks' blocks.
type Layout struct {
	outer []axis // they number the rows, and there is at least one
	inner axis   // it runs along a row
	cell  int    // bytes in a cell of inner
	row   int    // bytes in a row of the file
	bytes int    // in the file
	ranks int
	// In Fortran's order the first axis varies fastest. All the array's axes are then outer, so a row is one element.
	fortran    bool
	chunkBytes int
}

// An Array is cut into tiles, one for each rank of a grid. Its bytes must fit an int.
type Array struct {
	Global []int
	Widths []int // of a block's ghosts, in each dimension
	Grid   []int // the ranks in each of the first dimensions; the rest are not cut
	Size   int   // of an element, in bytes
}

// Layout returns the layout of a file of the array's bare elements.
func (a Array) Layout() *Layout { return a.layout(false) }

func (a Array) layout(fortran bool) *Layout {
	l := &Layout{cell: a.Size, bytes: a.Size, ranks: 1, fortran: fortran, chunkBytes: chunkBytes}
	axes := []axis{{n: 1, parts: 1}, {n: 1, parts: 1}} // so that even a scalar has rows and columns
	for d, n := range a.Global {
		parts := 1
		if d < len(a.Grid) {
			parts = a.Grid[d]
		}
		axes = append(axes, axis{n, parts, a.Widths[d]})
		l.bytes *= n
		l.ranks *= parts
	}
	if fortran {
		l.outer, l.inner, l.row = axes[2:], axes[0], l.cell
		return l
	}
	// A last axis with no cut and no ghosts is the same in a block as in the file, so it
	// becomes part of the cell. That makes the rows longer.
	last := len(axes) - 1
	for last > 1 && axes[last].parts == 1 && axes[last].ghosts == 0 {
		l.cell *= axes[last].n
		last--
	}
	l.outer, l.inner, l.row = axes[:last], axes[last], axes[last].n*l.cell
	return l
}

// Bytes returns the length of the array in the file.
func (l *Layout) Bytes() int { return l.bytes }

// A piece is the same stretch of some consecutive rows of the file, all in one block.
// Its offsets and lengths are in bytes.
type piece struct {
	rank            int
	inFile, inBlock int // where its first stretch starts
	rows, length    int
	stride          int // from row to row in the block
}

// pieces cuts a chunk into pieces. The first starts where the chunk does.
func (l *Layout) pieces(c Chunk) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for at := c.lo; at < c.hi; {
			row, from := at/l.row, at%l.row
			to := min(l.row, c.hi-row*l.row)
			firstRank, blockRow, rows, step := l.locate(row)
			rows = min(rows, (c.hi-at)/l.row)
			if to-from < l.row {
				rows = 1
			}
			for from < to {
				coord, lo, hi := l.inner.tile(from / l.cell)
				stride := (hi - lo + 2*l.inner.ghosts) * l.cell
				p := piece{
					rank:   firstRank + coord,
					inFile: row*l.row + from, inBlock: blockRow*stride + (l.inner.ghosts-lo)*l.cell + from,
					rows: rows, length: min(to, hi*l.cell) - from, stride: step * stride,
				}
				if !yield(p) {
					return
				}
				from += p.length
			}
			at = (row+rows-1)*l.row + to
		}
	}
}

// locate returns the first of the ranks that share a row of the file, and which row of
// their blocks it is. So many rows, from that one on, are in those blocks, each a step of rows after the last.
func (l *Layout) locate(row int) (firstRank, blockRow, rows, step int) {
	if l.fortran {
		return l.locateInFortranOrder(row)
	}
	rankStride, rowStride := l.inner.parts, 1
	for d := len(l.outer) - 1; d >= 0; d-- {
		a := l.outer[d]
		cell := row % a.n
		coord, lo, hi := a.tile(cell)
		if d == len(l.outer)-1 {
			rows = hi - cell
		}
		firstRank += coord * rankStride
		blockRow += (cell - lo + a.ghosts) * rowStride
		rankStride *= a.parts
		rowStride *= hi - lo + 2*a.ghosts
		row /= a.n
	}
	return firstRank, blockRow, rows, 1
}

func (l *Layout) locateInFortranOrder(row int) (rank, blockRow, rows, step int) {
	for d, a := range l.outer {
		cell := row % a.n
		coord, lo, hi := a.tile(cell)
		extent := hi - lo + 2*a.ghosts
		if step *= extent; d == 0 {
			rows, step = hi-cell, 1
		}
		rank = rank*a.parts + coord
		blockRow = blockRow*extent + cell - lo + a.ghosts
		row /= a.n
	}
	return rank, blockRow, rows, step
}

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

// Chunks returns a rank's chunks, in the file's order. The workers are spread evenly over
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

func (l *Layout) chunkCount() int { return l.bytes/l.chunkBytes + min(1, l.bytes%l.chunkBytes) }

func (l *Layout) chunk(i int) Chunk {
	lo := i * l.chunkBytes
	return Chunk{lo, lo + min(l.chunkBytes, l.bytes-lo)}
}
