package main

import "fmt"

// A neonRecipe is instructions in GNU syntax that set {a} = {a} ∘ {b}. They may
// use v24 to v31.
type neonRecipe []string

func neon(mnemonic, lanes string) neonRecipe {
	return neonRecipe{fmt.Sprintf("%[1]s {a}.%[2]s, {a}.%[2]s, {b}.%[2]s", mnemonic, lanes)}
}

// neonPick is min or max of 64-bit integers: insert takes b where a > b, or
// where it is not.
func neonPick(compare, insert string) neonRecipe {
	return neonRecipe{compare + " v24.2d, {a}.2d, {b}.2d", insert + " {a}.16b, {b}.16b, v24.16b"}
}

func neonLogical(mnemonic string) neonRecipe {
	return neonRecipe{
		"cmtst v24.16b, {a}.16b, {a}.16b",
		"cmtst v25.16b, {b}.16b, {b}.16b",
		mnemonic + " v24.16b, v24.16b, v25.16b",
		"ushr {a}.16b, v24.16b, #7",
	}
}

var neonMulQuads = neonRecipe{
	"rev64 v24.4s, {b}.4s",
	"mul v24.4s, v24.4s, {a}.4s", // both cross products
	"uaddlp v24.2d, v24.4s",
	"xtn v25.2s, {a}.2d",
	"xtn v26.2s, {b}.2d",
	"shl {a}.2d, v24.2d, #32",
	"umlal {a}.2d, v25.2s, v26.2s",
}

var neonMulComplex128 = neonRecipe{
	"ext v25.16b, {b}.16b, {b}.16b, #8",
	"fmul v24.2d, {b}.2d, {a}.d[0]",
	"fmul v25.2d, v25.2d, {a}.d[1]",
	"fadd {a}.2d, v24.2d, v25.2d",
	"fsub v24.2d, v24.2d, v25.2d",
	"mov {a}.d[0], v24.d[0]",
}

var neonMulComplex64 = neonRecipe{
	"uzp1 v24.4s, {a}.4s, {b}.4s", // the real parts
	"uzp2 v25.4s, {a}.4s, {b}.4s",
	"fcvtl v26.2d, v24.2s",
	"fcvtl v27.2d, v25.2s",
	"fcvtl2 v28.2d, v24.4s",
	"fcvtl2 v29.2d, v25.4s",
	"fmul v24.2d, v26.2d, v28.2d",
	"fmul v25.2d, v26.2d, v29.2d",
	// A product of two float32 values is exact in float64, so fusing changes nothing.
	"fmls v24.2d, v27.2d, v29.2d",
	"fmla v25.2d, v27.2d, v28.2d",
	"fcvtn v24.2s, v24.2d",
	"fcvtn v25.2s, v25.2d",
	"zip1 {a}.4s, v24.4s, v25.4s",
}
