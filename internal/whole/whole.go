// Package whole is the shortest way into a Fold of floats: a loop of package asm that also
// takes the last step, entered without the wrapper that Go puts round a function value.
// Those two are a fifth of a Fold of 1 KiB.
package whole

// A Loop is the address of such a loop, or zero.
type Loop uintptr

// A Name says which loop: as in "avx2" and "Sum Float64".
type Name struct{ ISA, Loops string }

// Loops has all that this build has. Package asm fills it as it is initialised.
var Loops = map[Name]Loop{}
