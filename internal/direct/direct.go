// Package direct is the shortest way into package asm's loops on floats. It enters them by their
// addresses, without the wrapper that Go puts round a function value, which is a tenth of a call on 1 KiB.
package direct

// A Loop is the address of one, or zero.
type Loop uintptr

// Loops are those of one operator on one type.
type Loops struct {
	Into Loop
	// Whole is a Fold of one [Run], which also takes the last step.
	Whole Loop
}

// A Name says which: as in "avx2" and "Sum Float64".
type Name struct{ ISA, Loops string }

// All has those of this build. Package asm fills it as it is initialised.
var All = map[Name]Loops{}

// A Run is what a Whole loop works on. Its caller must put all three in memory anyway,
// while it fetches the operator, so the loop reads them there. The assembly knows this layout.
type Run[T any] struct {
	First *byte
	Bytes int // a positive multiple of asm.FoldBlock
	Value T
}
