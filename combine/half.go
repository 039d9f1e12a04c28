package combine

import "math"

// This file is half-precision arithmetic in plain Go, on the bits of the numbers.
//
// A sum is made in float32 and then rounded to 16 bits. That equals rounding the exact
// sum once, because float32's 24 bits of precision are at least 2p+2, where p is 11 for
// Float16 and 8 for BFloat16. A sum that is subnormal in its format is exact in both.

const (
	halfSign = 0x8000

	// A greater magnitude than infinity's is a NaN.
	float16Inf, float16NaN   = 0x7c00, 0x7e00
	bfloat16Inf, bfloat16NaN = 0x7f80, 0x7fc0

	float16LeastNormal = 0x0400
	float16Shift       = 23 - 10          // float32's extra bits of fraction
	float16Rebias      = (127 - 15) << 23 // float32's extra bias, in its exponent's place
	bfloat16Shift      = 23 - 7
)

func sumFloat16(a, b uint16) uint16  { return narrowFloat16(widenFloat16(a) + widenFloat16(b)) }
func sumBFloat16(a, b uint16) uint16 { return narrowBFloat16(widenBFloat16(a) + widenBFloat16(b)) }

// narrowFloat16 rounds a sum of Float16s to nearest even.
func narrowFloat16(total float32) uint16 {
	sign := uint16(math.Float32bits(total)>>16) & halfSign
	magnitude := math.Float32bits(total) &^ (halfSign << 16)
	switch size := math.Float32frombits(magnitude); {
	case size < 0x1p-14: // subnormal, and exact: every Float16 is a multiple of 2⁻²⁴
		return sign | uint16(size*0x1p24)
	case size < 0x1p16: // rounding may still carry it to infinity
		return sign | shiftToNearestEven(magnitude-float16Rebias, float16Shift)
	case size >= 0x1p16:
		return sign | float16Inf
	}
	return float16NaN
}

func widenFloat16(x uint16) float32 {
	sign, magnitude := uint32(x&halfSign)<<16, uint32(x&^halfSign)
	wide := magnitude<<float16Shift + float16Rebias
	switch {
	case magnitude < float16LeastNormal:
		wide = math.Float32bits(float32(magnitude) * 0x1p-24)
	case magnitude >= float16Inf:
		wide |= 0xff << 23
	}
	return math.Float32frombits(sign | wide)
}

func widenBFloat16(x uint16) float32 { return math.Float32frombits(uint32(x) << bfloat16Shift) }

func narrowBFloat16(total float32) uint16 {
	if total != total { // on some CPUs its payload would carry into the sign
		return bfloat16NaN
	}
	return shiftToNearestEven(math.Float32bits(total), bfloat16Shift)
}

// shiftToNearestEven rounds away the lowest n bits. A carry goes on into the exponent.
func shiftToNearestEven(bits uint32, n uint) uint16 {
	odd := bits >> n & 1
	return uint16((bits + 1<<(n-1) - 1 + odd) >> n)
}

func minFloat16(a, b uint16) uint16  { return minHalf(a, b, float16Inf) }
func maxFloat16(a, b uint16) uint16  { return maxHalf(a, b, float16Inf) }
func minBFloat16(a, b uint16) uint16 { return minHalf(a, b, bfloat16Inf) }
func maxBFloat16(a, b uint16) uint16 { return maxHalf(a, b, bfloat16Inf) }

// minHalf is Go's min, given the bits of the format's infinity. It compares a and b as signed
// integers. The lower is the min, unless the higher is also negative, or is a positive NaN.
// In exactly those cases the higher, read as unsigned, exceeds inf.
func minHalf(a, b, inf uint16) uint16 {
	lower, higher := uint16(min(int16(a), int16(b))), uint16(max(int16(a), int16(b)))
	if higher > inf {
		return higher
	}
	return lower
}

func maxHalf(a, b, inf uint16) uint16 { return minHalf(a^halfSign, b^halfSign, inf) ^ halfSign }
