package combine

import (
	"math"
	"math/bits"

	"github.com/lockstep/lockstep/internal/elem"
)

// This file begins step 4 of a Fold: it merges the 16 bytes of lanes that are left of a chunk
// into the accumulator. They come as two words, lo and hi.

// mergeByFoldLeft merges the lanes of any type, by its loop in Go.
func mergeByFoldLeft[T any](foldLeft func(T, []T) T) func(acc T, lo, hi uint64) T {
	return func(acc T, lo, hi uint64) T {
		lanes := [2]uint64{lo, hi}
		return foldLeft(acc, elem.Hidden(elem.Typed[T](elem.Bytes(lanes[:]))))
	}
}

// That loop would be a quarter of a Fold of 1 KiB, so for floats its steps are written out.
// Go computes a max of floats by negating a min. Here each operand is negated only once.

const float64Sign, float32Signs = 1 << 63, 1<<63 | 1<<31

var mergeFloat64s = [opcodes]func(acc float64, lo, hi uint64) float64{
	OpSum:  func(acc float64, lo, hi uint64) float64 { return acc + asFloat64(lo) + asFloat64(hi) },
	OpProd: func(acc float64, lo, hi uint64) float64 { return acc * asFloat64(lo) * asFloat64(hi) },
	OpMin:  func(acc float64, lo, hi uint64) float64 { return min(acc, minOfFloat64s(lo, hi)) },
	OpMax: func(acc float64, lo, hi uint64) float64 {
		return -min(-acc, minOfFloat64s(lo^float64Sign, hi^float64Sign))
	},
}

var mergeFloat32s = [opcodes]func(acc float32, lo, hi uint64) float32{
	OpSum:  func(acc float32, lo, hi uint64) float32 { return acc + lower(lo) + upper(lo) + lower(hi) + upper(hi) },
	OpProd: func(acc float32, lo, hi uint64) float32 { return acc * lower(lo) * upper(lo) * lower(hi) * upper(hi) },
	OpMin:  func(acc float32, lo, hi uint64) float32 { return min(acc, minOfFloat32s(lo, hi)) },
	OpMax: func(acc float32, lo, hi uint64) float32 {
		return -min(-acc, minOfFloat32s(lo^float32Signs, hi^float32Signs))
	},
}

func minOfFloat64s(lo, hi uint64) float64 { return min(asFloat64(lo), asFloat64(hi)) }

func minOfFloat32s(lo, hi uint64) float32 {
	return min(min(lower(lo), upper(lo)), min(lower(hi), upper(hi)))
}

func asFloat64(word uint64) float64 { return math.Float64frombits(word) }

// lower and upper return the two float32s in a word, and packFloat32s puts them there.
func lower(word uint64) float32 { return math.Float32frombits(uint32(word)) }
func upper(word uint64) float32 { return math.Float32frombits(uint32(word >> 32)) }

func packFloat32s(lower, upper float32) uint64 {
	return uint64(math.Float32bits(lower)) | uint64(math.Float32bits(upper))<<32
}

// So are those of bools, each of whose lanes is 0 or 1.

const allTrue = 0x0101010101010101

var mergeBools = [opcodes]func(acc bool, lo, hi uint64) bool{
	OpAnd: func(acc bool, lo, hi uint64) bool { return acc && lo&hi == allTrue },
	OpOr:  func(acc bool, lo, hi uint64) bool { return acc || lo|hi != 0 },
	OpXor: func(acc bool, lo, hi uint64) bool { return acc != (bits.OnesCount64(lo^hi)%2 == 1) },
}

// mergeLanesOf returns a built-in kernel's MergeLanes.
func mergeLanesOf[T any](op Opcode, t Datatype, foldLeft func(T, []T) T) func() {
	switch {
	case op == OpMinLoc || op == OpMaxLoc: // a new best is rare, so Go's branch beats any lanes
		return nil
	case t == Float64:
		return elem.Cast[func()](mergeFloat64s[op])
	case t == Float32:
		return elem.Cast[func()](mergeFloat32s[op])
	case t == Bool:
		return elem.Cast[func()](mergeBools[op])
	case op == OpSum && t == Float16:
		return elem.Cast[func()](float16Sum.mergeLanes)
	case op == OpSum && t == BFloat16:
		return elem.Cast[func()](bfloat16Sum.mergeLanes)
	}
	return elem.Cast[func()](mergeByFoldLeft(foldLeft))
}
