package combine

import (
	"cmp"
	"math"
	"slices"

	"github.com/lockstep/lockstep/combine/asm"
)

// This file builds a Sparse from CSR.

const (
	// window is how many consecutive rows are sorted by length to form groups. More leave fewer tails,
	// but their elements of x and dst must stay in L1 while each length has its pass over them.
	window = 1024
	// A batch ends once it has batchWork rows and entries, and a group has at most deepest entries of each
	// row. Assembly cannot be preempted, and these hold one call to about as long as a kernel.Chunk takes.
	batchWork, deepest = 16 << 10, 4 << 10
)

// NewSparse copies a matrix of len(ptr)-1 rows and cols columns from CSR: row i has val[k] in column col[k], for k from
// ptr[i] up to ptr[i+1]. ptr need not start at 0, so a rank can pass ptr[lo:hi+1] with the whole matrix's col and val.
// A row's columns may be in any order, and may repeat.
//
// It takes linear time, and at most one and a half times the memory of the CSR. It fails with [ErrLength], and names the
// place, if ptr is empty, falls or leaves col, if col and val differ in length, if a column is out of range,
// or if there are 2³² rows or columns, or more.
func NewSparse[T Float, I ~int | ~int32](ptr, col []I, val []T, cols int) (*Sparse[T], error) {
	if err := checkCSR(ptr, col, len(val), cols); err != nil {
		return nil, err
	}
	rows, entries := len(ptr)-1, int(ptr[len(ptr)-1]-ptr[0])
	b := builder[T, I]{ptr: ptr, csrCol: col, csrVal: val, back: entries}
	b.Sparse = &Sparse[T]{
		rows: rows, cols: cols, row: make([]uint32, rows-rows%asm.Group), depth: make([]uint32, 0, rows/asm.Group),
		col: make([]uint32, entries), val: make([]T, entries),
	}
	for first := 0; first < len(b.row); first += window {
		sorted := b.row[first:min(first+window, len(b.row))]
		b.sortByLength(sorted, uint32(first))
		for group := range slices.Chunk(sorted, asm.Group) {
			b.addGroup(group)
		}
	}
	for row := len(b.row); row < rows; row++ {
		b.addTail(uint32(row), 0)
	}
	return b.Sparse, nil
}

func checkCSR[I ~int | ~int32](ptr, col []I, values, cols int) error {
	const call = "NewSparse"
	switch {
	case kernels.err != nil:
		return badISA(call)
	case len(ptr) == 0:
		return fail(call, ErrLength, "ptr is empty, and needs one element more than there are rows")
	case cols < 0 || uint64(max(cols, len(ptr)-1)) > math.MaxUint32:
		return fail(call, ErrLength, "%d rows and %d columns, where each must be from 0 to %d", len(ptr)-1, cols, uint32(math.MaxUint32))
	case len(col) != values:
		return fail(call, ErrLength, "col has %d elements, and val has %d", len(col), values)
	}
	for i, at := range ptr {
		if i > 0 && at < ptr[i-1] {
			return fail(call, ErrLength, "ptr[%d] is %d, which is less than ptr[%d], %d", i, at, i-1, ptr[i-1])
		}
		if at < 0 || int(at) > len(col) {
			return fail(call, ErrLength, "ptr[%d] is %d, and col has %d elements", i, at, len(col))
		}
	}
	for i, c := range col[ptr[0]:ptr[len(ptr)-1]] {
		if uint(c) >= uint(cols) {
			at := ptr[0] + I(i)
			after, _ := slices.BinarySearch(ptr, at+1)
			return fail(call, ErrLength, "col[%d], in row %d, is %d, and there are %d columns", at, after-1, c, cols)
		}
	}
	return nil
}

// A builder fills a Sparse from a CSR that has been checked.
type builder[T Float, I ~int | ~int32] struct {
	*Sparse[T]
	ptr, csrCol []I
	csrVal      []T
	front, back int // the entries between these are still to be filled
	work        int // the rows and entries in the open batch
}

func (b *builder[T, I]) length(row uint32) int { return int(b.ptr[int(row)+1] - b.ptr[row]) }

// sortByLength fills rows with the numbers from first on, shortest row first and otherwise in order.
// It is a counting sort, but for the long rows, whose entries take far longer to copy than they do to compare.
func (b *builder[T, I]) sortByLength(rows []uint32, first uint32) {
	const long = 255
	var starts [long + 2]int
	for i := range uint32(len(rows)) {
		starts[min(b.length(first+i), long)+1]++
	}
	for length := range long {
		starts[length+1] += starts[length]
	}
	longRows := rows[starts[long]:]
	for i := range uint32(len(rows)) {
		next := &starts[min(b.length(first+i), long)]
		rows[*next] = first + i
		*next++
	}
	slices.SortStableFunc(longRows, func(r, s uint32) int { return cmp.Compare(b.length(r), b.length(s)) })
}

// addGroup adds rows of which the first is the shortest.
func (b *builder[T, I]) addGroup(rows []uint32) {
	depth := min(b.length(rows[0]), deepest)
	col, val := b.col[b.front:][:depth*asm.Group], b.val[b.front:][:depth*asm.Group]
	for lane, row := range rows {
		csrVal := b.csrVal[b.ptr[row]:][:depth]
		for i, c := range b.csrCol[b.ptr[row]:][:depth] {
			col[i*asm.Group+lane], val[i*asm.Group+lane] = uint32(c), csrVal[i]
		}
		if b.length(row) > depth {
			b.addTail(row, depth)
		}
	}
	b.front += len(col)
	b.depth = append(b.depth, uint32(depth))
	b.work += len(col) + asm.Group
	if b.work >= batchWork || len(b.depth) == cap(b.depth) {
		b.batches = append(b.batches, batch{len(b.depth), b.front})
		b.work = 0
	}
}

// addTail adds a row's entries, less so many at its start.
func (b *builder[T, I]) addTail(row uint32, skip int) {
	from, entries := int(b.ptr[row])+skip, b.length(row)-skip
	b.back -= entries
	for i, c := range b.csrCol[from:][:entries] {
		b.col[b.back+i] = uint32(c)
	}
	copy(b.val[b.back:], b.csrVal[from:][:entries])
	b.tails = append(b.tails, tail{row, entries})
}
