// Package kernel holds an operator's loops with the element type erased, and the rules
// for running them. It is the inside of a combine.Kernel, which package ranks also needs.
package kernel

import (
	"github.com/lockstep/lockstep/combine/asm"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
)

// Chunk is the most bytes given to assembly at once. Assembly cannot be
// preempted, and this keeps a stop-the-world waiting for about 0.1 ms at most.
const Chunk = 256 << 10

// Short is the length in bytes below which Go's loop is quicker than entering assembly. It also
// keeps a reduction of one value from powering up the vector units. The assembly takes no less.
const Short = 32

// A Kernel is one operator on one element type.
type Kernel struct {
	// Vector is the assembly, if any.
	Vector asm.Loops
	// vectorLengths counts the lengths from Short to Chunk, or is 0 if there is no assembly.
	// So one comparison in Direct tests for assembly and for both limits.
	vectorLengths uint
	// vectorBytes is the size of the assembly's vectors.
	vectorBytes int
	// Plain sets dst = a ∘ b in Go.
	Plain func(dst, a, b []byte)

	// These are for combine.Fold, which casts the functions back to their types.

	// FoldLeft is a func(acc T, x []T) T that folds from left to right in Go. It is nil
	// if Width exceeds 1, or Err is set.
	FoldLeft func()
	// MergeLanes is a func(acc T, lo, hi uint64) T that folds the result of FoldLanes into acc.
	// It is nil if the operator is folded by FoldLeft alone.
	MergeLanes func()
	// FoldLanes takes FoldFrom bytes or more, and leaves the low bits of a length that are in FoldMask to FoldLeft.
	FoldFrom, FoldMask int

	// Word is a ∘ b for a built-in operator whose elements fit a word: see elem.ToWord.
	Word func(a, b uint64) uint64

	// ForCollectives is the same built-in operator on the instruction set that collectives should use.
	ForCollectives *Kernel
	// ForLong is the same built-in operator on the instruction set for operands of more than a Chunk, or nil if that is the same.
	ForLong *Kernel

	Name  string
	Code  int32 // the Opcode, a half-precision operator's own Code, or 0 for a user's operator
	Width int   // elements in a record
	// Record is the elem.RecordID of the records, if they are wider than an element.
	Record uint32
	Err    error // why the kernel cannot be used
}

// Of ties a Kernel to its element type. combine.Kernel is defined as it, so
// that ranks can look inside and users cannot.
type Of[T any] struct{ k *Kernel }

// Wrap returns k as a kernel on T.
func Wrap[T any](k *Kernel) Of[T] { return Of[T]{k} }

// Unwrap returns the kernel, which is nil for the zero value.
func (o Of[T]) Unwrap() *Kernel { return o.k }

// For returns k or k.ForLong, whichever suits an operand of n bytes.
func (k *Kernel) For(n int) *Kernel {
	if n > Chunk && k.ForLong != nil {
		return k.ForLong
	}
	return k
}

// Whole reports whether n elements are a whole number of records.
func (k *Kernel) Whole(n int) bool { return k.Width == 1 || n%k.Width == 0 }

// SetVector gives k, whose elements have this size, the assembly of this name in an instruction set, if there is any.
func (k *Kernel) SetVector(level asm.Level, name string, size int) {
	k.FoldFrom, k.FoldMask = asm.FoldBlock, asm.FoldBlock-1
	loops, ok := level.Loops[name]
	if !ok {
		return
	}
	k.Vector, k.vectorBytes = loops, level.Vector
	k.vectorLengths = Chunk - Short + 1
	if loops.Fold != nil && !loops.Ordered {
		const fewest = 16 // elements, below which Go's loop is quicker
		k.FoldFrom, k.FoldMask = max(level.Vector, fewest*size), 0
	}
}

// Direct reports whether one call of Vector.Into may do n bytes. If so, the kernel
// is a usable built-in one. It is a method of Of, since Go would not inline a method
// of Kernel into generic code that a user's package instantiates.
func (o Of[T]) Direct(n int) bool {
	return o.k != nil && uint(n-Short) < o.k.vectorLengths
}

// Apply sets dst = a ∘ b. The views are equally long, hold whole records, and
// dst is a, b, or apart from both. Its prologue is where a long call is preempted.
//
//go:noinline
func (k *Kernel) Apply(dst, a, b []byte) {
	switch n := len(dst); {
	case Of[byte]{k}.Direct(n):
		race.Read(a)
		race.Read(b)
		race.Write(dst)
		k.Vector.Into(&dst[0], &a[0], &b[0], n)
	case n == 0:
	case n < Short || k.vectorLengths == 0:
		k.Plain(dst, a, b)
	default:
		k = k.For(n)
		for lo := 0; lo < n; lo += Chunk {
			hi := min(lo+Chunk, n)
			k.Apply(dst[lo:hi], a[lo:hi], b[lo:hi])
		}
	}
}

// FirstChunk returns the start of x that FoldLanes takes in one call. x has at least FoldFrom bytes.
func (k *Kernel) FirstChunk(x []byte) []byte { return x[:min(len(x)&^k.FoldMask, Chunk)] }

// FoldLanes folds a FirstChunk down to 16 bytes. Its prologue is where a long Fold is preempted.
//
//go:noinline
func (k *Kernel) FoldLanes(x []byte) (lo, hi uint64) {
	if k.Vector.Fold == nil {
		return k.plainLanes(x)
	}
	race.Read(x)
	return k.Vector.Fold(&x[0], len(x))
}

// plainLanes is FoldLanes in Go. It defines the order that the assembly must follow.
func (k *Kernel) plainLanes(x []byte) (lo, hi uint64) {
	var words [asm.FoldBlock / 8]uint64
	lanes := elem.Hidden(elem.Bytes(words[:]))
	for x = x[copy(lanes, x):]; len(x) > 0; x = x[len(lanes):] {
		k.Plain(lanes, lanes, x[:len(lanes)])
	}
	for half := len(lanes) / 2; half >= 16; half /= 2 {
		k.Plain(lanes[:half], lanes[:half], lanes[half:2*half])
	}
	return words[0], words[1]
}
