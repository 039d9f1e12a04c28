package combine

import (
	"math"

	"github.com/lockstep/lockstep/combine/asm"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
)

// A halfSum is Fold with SumFloat16 or SumBFloat16. A total in half precision would stop
// growing after a few hundred terms. So each chunk is added in float32, whose lanes take
// only 2,048 terms each, and the chunks are added in float64.
type halfSum struct {
	widen  func(uint16) float32
	narrow func(float32) uint16
}

var float16Sum, bfloat16Sum = halfSum{widenFloat16, narrowFloat16}, halfSum{widenBFloat16, narrowBFloat16}

// loops returns the operator's Go loops. Only the fold adds in wider numbers: the others use sum.
func (s halfSum) loops(sum func(a, b uint16) uint16) goLoops[uint16] {
	return withFold(sum, func(init uint16, x []uint16) uint16 { return s.finish(float64(s.widen(init)), x) })
}

// foldChunks is a Fold of any length, by k's assembly if it has any.
func (s halfSum) foldChunks(k *kernel.Kernel, init uint16, x []byte) uint16 {
	total := float64(s.widen(init))
	for len(x) >= asm.FoldBlock {
		var lo, hi uint64
		chunk := k.FirstChunk(x)
		if k.Vector.Fold != nil {
			lo, hi = k.FoldLanes(chunk)
		} else {
			lo, hi = s.plainLanes(elem.Typed[uint16](chunk))
		}
		total = addLanes(total, lo, hi)
		x = x[len(chunk):]
	}
	return s.finish(total, elem.Typed[uint16](x))
}

// mergeLanes ends a Fold of exactly one chunk. It rounds, so a longer Fold cannot use it.
func (s halfSum) mergeLanes(init uint16, lo, hi uint64) uint16 {
	return s.finish(addLanes(float64(s.widen(init)), lo, hi), nil)
}

// plainLanes is the reference for the assembly, which adds a chunk down to four float32s.
func (s halfSum) plainLanes(chunk []uint16) (lo, hi uint64) {
	var lanes [asm.FoldBlock / 4]float32
	for i := range lanes {
		lanes[i] = s.widen(chunk[i])
	}
	for i, v := range chunk[len(lanes):] {
		lanes[i%len(lanes)] += s.widen(v)
	}
	for half := len(lanes) / 2; half >= 4; half /= 2 {
		for i := range half {
			lanes[i] += lanes[i+half]
		}
	}
	return packFloat32s(lanes[0], lanes[1]), packFloat32s(lanes[2], lanes[3])
}

func addLanes(total float64, lo, hi uint64) float64 {
	return total + float64(lower(lo)) + float64(upper(lo)) + float64(lower(hi)) + float64(upper(hi))
}

// finish adds the remainder, and rounds.
func (s halfSum) finish(total float64, rest []uint16) uint16 {
	for _, v := range rest {
		total += float64(s.widen(v))
	}
	return s.narrow(roundToOdd(total))
}

// roundToOdd truncates x to a float32, and sets its last bit if that was inexact. This avoids
// double rounding: to round the result to half precision equals rounding x there directly.
func roundToOdd(x float64) float32 {
	const lastKept = 1 << (52 - 23)
	bits := math.Float64bits(x)
	if bits%lastKept != 0 {
		bits = bits&^(lastKept-1) | lastKept
	}
	return float32(math.Float64frombits(bits))
}
