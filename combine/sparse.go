package combine

import (
	"github.com/lockstep/lockstep/combine/asm"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
)

// A Sparse is a sparse matrix, laid out for [Sparse.MulVec]. It never changes. The zero value has no rows and no columns.
//
// The layout is sliced ELLPACK without padding. Nearby rows of about one length form a group, which is multiplied
// with a lane of a vector for each row. So each row's products are still added in their own order.
type Sparse[T Float] struct {
	rows, cols int
	// row lists the rows of each group in turn. It has all but the last few of the matrix, which are too few for a group.
	row []uint32
	// depth is how many entries of each of its rows a group has.
	depth []uint32
	// col and val have the groups' entries from the front: for each, its rows' first entries, then their
	// second, and so on. They have the tails' entries from the back.
	col []uint32
	val []T
	// tails are what the groups leave of their rows, and the rows in no group.
	tails []tail
	// batches are where each call of the assembly ends.
	batches []batch
}

// A tail is the last entries of a row.
type tail struct {
	row     uint32
	entries int
}

// A batch counts the groups up to some point, and their entries.
type batch struct{ groups, entries int }

// MulVec sets each dst[i] to the sum of its row's products with x, from +0 and from left to right. Each product is rounded.
// So it has the bits of the plain loop, with infinities, NaN and signed zeros too, however the rows are shared out.
//
// dst has an element for each row, x has one for each column, and they lie apart. Otherwise it fails with
// [ErrLength] or [ErrOverlap]. Goroutines may call it at once.
func (m *Sparse[T]) MulVec(dst, x []T) error {
	switch {
	case m == nil:
		return fail("MulVec", ErrLength, "the matrix is nil")
	case len(dst) != m.rows || len(x) != m.cols:
		return fail("MulVec", ErrLength, "dst has %d elements and x has %d, for a matrix of %d rows and %d columns", len(dst), len(x), m.rows, m.cols)
	case elem.Overlap(elem.Bytes(dst), elem.Bytes(x)):
		return dstOverlaps("MulVec", elem.Bytes(dst), "x", elem.Bytes(x))
	}
	var from batch
	for _, to := range m.batches {
		m.mulGroups(dst, x, from, to)
		from = to
	}
	clear(dst[len(m.row):])
	end := len(m.col)
	for _, t := range m.tails {
		dst[t.row] = addProducts(dst[t.row], m.col[end-t.entries:end], m.val[end-t.entries:end], x)
		end -= t.entries
	}
	return nil
}

func addProducts[T Float](sum T, col []uint32, val, x []T) T {
	val = val[:len(col)]
	for i, c := range col {
		sum += times(val[i], x[c])
	}
	return sum
}

// mulGroups does the groups between two batches. Its prologue is where a long call is preempted.
//
//go:noinline
func (m *Sparse[T]) mulGroups(dst, x []T, from, to batch) {
	col, val := m.col[from.entries:to.entries], m.val[from.entries:to.entries]
	row, depth := m.row[from.groups*asm.Group:to.groups*asm.Group], m.depth[from.groups:to.groups]
	sparse := productsOf[T]().Sparse
	if sparse == nil {
		plainGroups(dst, x, val, col, row, depth)
		return
	}
	if race.Enabled { // others may write the elements of x that no row reads
		for _, c := range col {
			race.Read(elem.One(&x[c]))
		}
		for _, r := range row {
			race.Write(elem.One(&dst[r]))
		}
	}
	sparse(elem.First(dst), elem.First(x), elem.First(val), elem.First(col), elem.First(row), elem.First(depth), len(depth))
}

func plainGroups[T Float](dst, x, val []T, col, row, depth []uint32) {
	for group, steps := range depth {
		var sums [asm.Group]T
		for range steps {
			for lane, c := range col[:asm.Group] {
				sums[lane] += times(val[lane], x[c])
			}
			col, val = col[asm.Group:], val[asm.Group:]
		}
		for lane, sum := range sums {
			dst[row[group*asm.Group+lane]] = sum
		}
	}
}
