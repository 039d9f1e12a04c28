package combine

import (
	"math"

	"github.com/lockstep/lockstep/internal/elem"
)

// This file is the last step of a short Fold of floats, where package direct has no loop.
// It combines init with the 16 bytes that assembly has left. The general loop would be a quarter of such a call.

func double(word uint64) float64 { return math.Float64frombits(word) }
func lower(word uint64) float32  { return math.Float32frombits(uint32(word)) }
func upper(word uint64) float32  { return math.Float32frombits(uint32(word >> 32)) }

// Go makes a max of floats by negating a min. Here each operand is negated only once.
const doubleSign, singleSigns = 1 << 63, 1<<63 | 1<<31

func leastSingle(lo, hi uint64) float32 {
	return min(min(lower(lo), upper(lo)), min(lower(hi), upper(hi)))
}

var lastOfDoubles = [opcodes]func(init float64, lo, hi uint64) float64{
	OpSum:  func(init float64, lo, hi uint64) float64 { return init + double(lo) + double(hi) },
	OpProd: func(init float64, lo, hi uint64) float64 { return init * double(lo) * double(hi) },
	OpMin:  func(init float64, lo, hi uint64) float64 { return min(init, min(double(lo), double(hi))) },
	OpMax: func(init float64, lo, hi uint64) float64 {
		return -min(-init, min(double(lo^doubleSign), double(hi^doubleSign)))
	},
}

var lastOfSingles = [opcodes]func(init float32, lo, hi uint64) float32{
	OpSum:  func(init float32, lo, hi uint64) float32 { return init + lower(lo) + upper(lo) + lower(hi) + upper(hi) },
	OpProd: func(init float32, lo, hi uint64) float32 { return init * lower(lo) * upper(lo) * lower(hi) * upper(hi) },
	OpMin: func(init float32, lo, hi uint64) float32 {
		return min(init, leastSingle(lo, hi))
	},
	OpMax: func(init float32, lo, hi uint64) float32 {
		return -min(-init, leastSingle(lo^singleSigns, hi^singleSigns))
	},
}

// lastOf returns that step with its type erased, or nil if there is none.
func lastOf(op Opcode, t Datatype) func() {
	switch {
	case t == Float64:
		return elem.Cast[func()](lastOfDoubles[op])
	case t == Float32:
		return elem.Cast[func()](lastOfSingles[op])
	case op == OpSum && t == Float16:
		return elem.Cast[func()](float16Sum.last)
	case op == OpSum && t == BFloat16:
		return elem.Cast[func()](bfloat16Sum.last)
	}
	return nil
}
