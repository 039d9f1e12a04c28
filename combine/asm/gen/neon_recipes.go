package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A neonRecipe is instructions in GNU syntax that set {a} = {a} ∘ {b}. They may
// use v24 to v31, and up to four constants: {0x7c00} is a register with that in
// each 16-bit lane, which is filled before the loop.
type neonRecipe []string

var neonConstant = regexp.MustCompile(`\{0x[0-9a-f]+\}`)

// constants lists each of the recipe's constants once.
func (r neonRecipe) constants() []string {
	all := neonConstant.FindAllString(strings.Join(r, " "), -1)
	slices.Sort(all)
	return slices.Compact(all)
}

func neon(mnemonic, lanes string) neonRecipe {
	return neonRecipe{fmt.Sprintf("%[1]s {a}.%[2]s, {a}.%[2]s, {b}.%[2]s", mnemonic, lanes)}
}

// neonPick is Min or Max of 64-bit integers. compare finds the lanes where a > b. The
// instruction insert then takes b in those lanes (bit, for Min) or in the others (bif, for Max).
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

// ARMv8.0 can convert half precision but has no arithmetic on it, so these recipes
// work as those of x86_half.go do.

var neonSumFloat16 = neonRecipe{
	"fcvtl v24.4s, {a}.4h",
	"fcvtl v25.4s, {b}.4h",
	"fcvtl2 v26.4s, {a}.8h",
	"fcvtl2 v27.4s, {b}.8h",
	"fadd v24.4s, v24.4s, v25.4s",
	"fadd v26.4s, v26.4s, v27.4s",
	"fcvtn {a}.4h, v24.4s",
	"fcvtn2 {a}.8h, v26.4s",
}

var neonSumBFloat16 = neonRecipe{
	"trn1 v24.8h, {0x0}.8h, {a}.8h", // the even lanes, as float32s
	"trn1 v25.8h, {0x0}.8h, {b}.8h",
	"trn2 v26.8h, {0x0}.8h, {a}.8h",
	"trn2 v27.8h, {0x0}.8h, {b}.8h",
	"fadd v24.4s, v24.4s, v25.4s",
	"fadd v26.4s, v26.4s, v27.4s",
	"trn2 {a}.8h, v24.8h, v26.8h", // what is kept
	"trn1 v24.8h, v24.8h, v26.8h", // what is dropped
	"bic v25.16b, {0x1}.16b, {a}.16b",
	"uqsub v24.8h, v24.8h, v25.8h",
	"usra {a}.8h, v24.8h, #15",
}

var (
	neonWidenFloat16  = [2]neonRecipe{{"fcvtl {a}.4s, {b}.4h"}, {"fcvtl2 {a}.4s, {b}.8h"}}
	neonWidenBFloat16 = [2]neonRecipe{{"shll {a}.4s, {b}.4h, #16"}, {"shll2 {a}.4s, {b}.8h, #16"}}
)

func neonMinHalves(inf uint16) neonRecipe { return neonPickHalves("smax", "smin", "cmhi", inf) }
func neonMaxHalves(inf uint16) neonRecipe {
	return neonPickHalves("umax", "umin", "cmgt", inf^halfSign)
}

// neonPickHalves takes the higher lane where that is above limit, and the lower elsewhere.
func neonPickHalves(higher, lower, above string, limit uint16) neonRecipe {
	return neonRecipe{
		higher + " v24.8h, {a}.8h, {b}.8h",
		lower + " {a}.8h, {a}.8h, {b}.8h",
		fmt.Sprintf("%s v25.8h, v24.8h, {%#x}.8h", above, limit),
		"bit {a}.16b, v24.16b, v25.16b",
	}
}
