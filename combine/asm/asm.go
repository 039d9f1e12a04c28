// Package asm holds combine's leaf loops, in assembly that the nested module
// gen writes from one table. Use package combine instead: these loops check
// nothing, cannot be preempted, and are invisible to the race detector.
package asm

//go:generate go run -C gen .

// FoldBlock is the number of bytes that a Fold loop takes at a time.
const FoldBlock = 256

// Loops are the loops of one operator on one element type. Lengths are in
// bytes, and no operand needs any alignment.
type Loops struct {
	// Into sets dst = a ∘ b. dst may be a or b, and n is any elements that fill
	// 32 bytes at least.
	Into func(dst, a, b *byte, n int)
	// Fold combines x down to 16 bytes. If Ordered, x is a positive multiple of FoldBlock, and the order
	// is the one that combine.Fold documents. For a sum in half precision those bytes are four
	// float32s. Otherwise x is any elements that fill a vector at least. Fold may be nil.
	Fold func(x *byte, n int) (lo, hi uint64)
	// Rows sets dst = dst ∘ row, for each of one or more rows of a in turn. n is a multiple of
	// the level's Vector. It is nil if Fold is.
	Rows func(dst, a *byte, n, rows, stride int)
	// Ordered says that the operator rounds, so that the order of a Fold shows in its result.
	Ordered bool
	// Simple says that the operator is one instruction in every set, so that memory limits a long loop.
	Simple bool
}

// Products are the loops that add up products of one floating-point type. They round each
// product. Lengths and strides are in bytes, and a number travels in the low bits of a word.
type Products struct {
	// Dot is combine.Dot, of any length. If lanes is not nil, the sums start from
	// its FoldBlock bytes and are also left there, so that another call can go on.
	Dot func(x, y *byte, n int, lanes *byte) (sum uint64)
	// MatVec sets each element of dst to the Dot of x and a row of a. There is at least one row.
	MatVec func(dst, a, x *byte, n, rows, stride int)
	// Axpby sets dst = a*x + b*y. dst may be x or y, and n is at least the level's Vector.
	Axpby func(dst, x, y *byte, n int, a, b uint64)
	// Sparse multiplies x by one or more groups of Group rows. A group's rows are the next Group of row, and
	// have as many entries each as the next of depth. col and val have the rows' first entries, then their second, and so on.
	// col, row and depth are uint32s.
	Sparse func(dst, x, val, col, row, depth *byte, groups int)
}

// Group is the number of rows that Products.Sparse multiplies at a time.
const Group = 8

// ExactLoops are the loops of an exact sum, whose terms are either the float64s of x or their products
// with those of y. n is in bytes, and is a positive multiple of ExactGrain elements.
type ExactLoops struct {
	// Bounds shifts each term's bits left by one, which drops its sign. The high halves of its results
	// are those of the greatest such word, and of the least once one has been taken from each, with wrapping.
	Bounds func(x, y *byte, n int) (greatest, least uint64)
	// Split is by the number of parts, from two. It adds each term to the last of so many floats in
	// parts, then the error of that addition to the one before, and so on. It replaces each part by the
	// wrapping sum of the bits of its results.
	Split []func(x, y *byte, n int, parts *byte)
}

const (
	// ExactGrain is the number of terms that the ExactLoops take at a time.
	ExactGrain = 8
	// MostParts is the most that any of them splits a term into.
	MostParts = 6
)

// A Level is the loops of one instruction set.
type Level struct {
	// Vector is the size of a vector in bytes.
	Vector int
	// Loops is keyed by operator and type, as in "Sum Float64".
	Loops map[string]Loops

	Float32, Float64   Products
	ExactSum, ExactDot ExactLoops
}
