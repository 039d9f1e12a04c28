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
	// Into sets dst = a ∘ b. dst may be a or b, and n is a multiple of the
	// level's Grain.
	Into func(dst, a, b *byte, n int)
	// Fold combines x, a positive multiple of FoldBlock, down to 16 bytes in
	// the order that combine.Fold documents. For a sum in half precision those
	// are four float32s. It may be nil.
	Fold func(x *byte, n int) (lo, hi uint64)
}

// A Level is the loops of one instruction set.
type Level struct {
	// Grain is what the length given to Into must be a multiple of: the size of a
	// vector, or 1 if the instruction set can mask a partial one.
	Grain int
	// Loops is keyed by operator and type, as in "Sum Float64".
	Loops map[string]Loops
}
