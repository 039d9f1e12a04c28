package main

import (
	"fmt"
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// A row is an operator's loops, Into, Fold and Rows, for the types whose bits it treats alike.
// A recipe is the instructions that combine two vectors, and the shape is the loop around them.
type row struct {
	op    string
	types string // the first names the loops
	shape shape
	x86   x86Recipe  // serves AVX2 and AVX-512
	neon  neonRecipe // nil leaves the row to Go
}

type shape struct {
	unroll   int       // vectors in one iteration of Into's main loop
	fold     bool      // whether there are Fold and Rows loops
	simple   bool      // whether the recipe is one instruction in every set
	ordered  bool      // whether Fold's order shows in the result, so that it must keep every lane of a block
	widening *widening // makes Fold a sum in float32

	// The rest are for x86 alone.

	// intoByBlocks unrolls Into to 256 bytes. For a recipe of one instruction,
	// the loop's own counting would otherwise be a quarter of AVX2's work.
	intoByBlocks bool
	// constant is the vector that the recipe finds in x86.constant.
	constant func(v x86) Mem
	// inMemory, if set, replaces the recipe in Into. It loads and stores the vector itself.
	inMemory func(v x86, dst, a, b Mem)
	// minMax, if set, gives Fold the shortcuts of x86_minmax.go.
	minMax *minMax
	// candidates, if set, has AVX2 fold by foldByCandidates.
	candidates []func(...Op)
}

// A widening turns half-precision numbers into float32s.
type widening struct {
	x86 func(v x86, x Mem) vec // loads half a vector from x, and widens it to a whole one
	// neon has two recipes, which set {a} to the first and to the second half of {b}.
	neon [2]neonRecipe
}

// forFold returns the row with the recipes that Fold uses: after a widening, a sum of float32s.
func (r row) forFold() row {
	if r.shape.widening != nil {
		r.x86, r.neon = one(VADDPS), neon("fadd", "4s")
	}
	return r
}

var (
	// One instruction that rounds nothing, so that Fold may combine in any order.
	exact = shape{unroll: 4, fold: true, simple: true}
	// A few such instructions.
	several = shape{unroll: 4, fold: true}
	logical = shape{unroll: 4, fold: true, constant: trueBytes}
	// One instruction that rounds.
	rounded = shape{unroll: 4, fold: true, simple: true, ordered: true, intoByBlocks: true}
	// Half-precision sums are made in float32.
	float16Sum  = shape{unroll: 4, fold: true, ordered: true, widening: &widening{widenFloat16, neonWidenFloat16}, inMemory: sumFloat16InMemory}
	bfloat16Sum = shape{unroll: 4, fold: true, ordered: true, widening: &widening{widenBFloat16, neonWidenBFloat16}}
	// A long recipe hides the loop's own cost without unrolling.
	long        = shape{unroll: 1, fold: true}
	longRounded = shape{unroll: 1, fold: true, ordered: true}
	// Go folds pairs faster than vectors would, since a new best is rare and
	// its branch predicts. And a NEON vector holds only one pair.
	pairs = shape{unroll: 1}
)

const integers = "Uint8 Int8 Uint16 Int16 Uint32 Int32 Uint64 Int64"

var table = slices.Concat([]row{
	{"Sum", "Int8 Uint8", exact, one(VPADDB), neon("add", "16b")},
	{"Sum", "Int16 Uint16", exact, one(VPADDW), neon("add", "8h")},
	{"Sum", "Int32 Uint32", exact, one(VPADDD), neon("add", "4s")},
	{"Sum", "Int64 Uint64", exact, one(VPADDQ), neon("add", "2d")},
	{"Sum", "Float32 Complex64", rounded, one(VADDPS), neon("fadd", "4s")},
	{"Sum", "Float64 Complex128", rounded, one(VADDPD), neon("fadd", "2d")},
	{"Sum", "Float16", float16Sum, sumFloat16, neonSumFloat16},
	{"Sum", "BFloat16", bfloat16Sum, sumBFloat16, neonSumBFloat16},

	{"Prod", "Int8 Uint8", long, mulBytes, neon("mul", "16b")},
	{"Prod", "Int16 Uint16", exact, one(VPMULLW), neon("mul", "8h")},
	{"Prod", "Int32 Uint32", exact, one(VPMULLD), neon("mul", "4s")},
	{"Prod", "Int64 Uint64", long, avx512Or(VPMULLQ, mulQuads), neonMulQuads},
	{"Prod", "Float32", rounded, one(VMULPS), neon("fmul", "4s")},
	{"Prod", "Float64", rounded, one(VMULPD), neon("fmul", "2d")},
	{"Prod", "Complex64", longRounded, mulComplex64, neonMulComplex64},
	{"Prod", "Complex128", longRounded, mulComplex128, neonMulComplex128},

	{"Min", "Int8", exact, one(VPMINSB), neon("smin", "16b")},
	{"Min", "Int16", exact, one(VPMINSW), neon("smin", "8h")},
	{"Min", "Int32", exact, one(VPMINSD), neon("smin", "4s")},
	{"Min", "Int64", several, avx512Or(VPMINSQ, pickQuads(least, signed)), neonPick("cmgt", "bit")},
	{"Min", "Uint8", exact, one(VPMINUB), neon("umin", "16b")},
	{"Min", "Uint16", exact, one(VPMINUW), neon("umin", "8h")},
	{"Min", "Uint32", exact, one(VPMINUD), neon("umin", "4s")},
	{"Min", "Uint64", several, avx512Or(VPMINUQ, pickQuads(least, unsigned)), neonPick("cmhi", "bit")},
	{"Min", "Float32", minMaxOf(float32s, least), minFloats(float32s), neon("fmin", "4s")},
	{"Min", "Float64", minMaxOf(float64s, least), minFloats(float64s), neon("fmin", "2d")},
	{"Min", "Float16", leastHalf, minHalves(float16Inf), neonMinHalves(float16Inf)},
	{"Min", "BFloat16", leastHalf, minHalves(bfloat16Inf), neonMinHalves(bfloat16Inf)},

	{"Max", "Int8", exact, one(VPMAXSB), neon("smax", "16b")},
	{"Max", "Int16", exact, one(VPMAXSW), neon("smax", "8h")},
	{"Max", "Int32", exact, one(VPMAXSD), neon("smax", "4s")},
	{"Max", "Int64", several, avx512Or(VPMAXSQ, pickQuads(greatest, signed)), neonPick("cmgt", "bif")},
	{"Max", "Uint8", exact, one(VPMAXUB), neon("umax", "16b")},
	{"Max", "Uint16", exact, one(VPMAXUW), neon("umax", "8h")},
	{"Max", "Uint32", exact, one(VPMAXUD), neon("umax", "4s")},
	{"Max", "Uint64", several, avx512Or(VPMAXUQ, pickQuads(greatest, unsigned)), neonPick("cmhi", "bif")},
	{"Max", "Float32", minMaxOf(float32s, greatest), maxFloats(float32s), neon("fmax", "4s")},
	{"Max", "Float64", minMaxOf(float64s, greatest), maxFloats(float64s), neon("fmax", "2d")},
	{"Max", "Float16", greatestHalf, maxHalves(float16Inf), neonMaxHalves(float16Inf)},
	{"Max", "BFloat16", greatestHalf, maxHalves(bfloat16Inf), neonMaxHalves(bfloat16Inf)},

	{"BitAnd", integers, exact, one(VANDPD), neon("and", "16b")},
	{"BitOr", integers, exact, one(VORPD), neon("orr", "16b")},
	{"BitXor", integers, exact, one(VXORPD), neon("eor", "16b")},

	{"And", "Bool", logical, truthOf(VPMINUB), neonLogical("and")},
	{"Or", "Bool", logical, truthOf(VORPD), neonLogical("orr")},
	{"Xor", "Bool", logical, logicalXor, neonLogical("eor")},
}, locRows("MinLoc", least), locRows("MaxLoc", greatest))

// locRows returns a row of MinLoc or MaxLoc for each type of value.
func locRows(op string, prefer preference) (rows []row) {
	for c, name := range []string{signed: "LocInt", unsigned: "LocUint", floating: "LocFloat"} {
		for _, bits := range []int{8, 16, 32, 64} {
			if class(c) != floating || bits >= 32 {
				rows = append(rows, row{op, fmt.Sprint(name, bits), pairs, pickLoc(prefer, class(c), bits), nil})
			}
		}
	}
	return rows
}
