package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// This file is half precision on x86. Package combine's half.go says why a sum may be
// made in float32, and how Min and Max come from comparing integers.

// The bits of infinity, and of the sign.
const float16Inf, bfloat16Inf, halfSign = 0x7c00, 0x7f80, 0x8000

// toNearestEven is a rounding mode of VCVTPS2PH.
const toNearestEven U8 = 0

func splatWords(word uint16) Mem { return splat(uint64(word) * 0x0001_0001_0001_0001) }

// addFloat16s emits dst = a + b on half a vector. On AVX2 it needs F16C.
func (v x86) addFloat16s(dst, a, b Op) {
	VCVTPS2PH(toNearestEven, v.do(VADDPS, v.do(VCVTPH2PS, b), v.do(VCVTPH2PS, a)), dst)
}

func sumFloat16(v x86, dst, a vec, b Op) {
	lower, upper := v.vec(), v.lowerHalf(v.vec())
	v.addFloat16s(upper, v.upperHalf(a), v.upperHalf(b))
	v.addFloat16s(v.lowerHalf(lower), v.lowerHalf(a), v.lowerHalf(b))
	v.joinHalves(dst, lower, upper)
}

// sumFloat16InMemory converts as it loads and stores, and so never splits or joins a vector.
func sumFloat16InMemory(v x86, dst, a, b Mem) {
	v.addFloat16s(v.lowerHalf(dst), v.lowerHalf(a), v.lowerHalf(b))
	v.addFloat16s(v.upperHalf(dst), v.upperHalf(a), v.upperHalf(b))
}

func widenFloat16(v x86, x Mem) vec  { return v.do(VCVTPH2PS, x) }
func widenBFloat16(v x86, x Mem) vec { return v.do(VPSLLD, U8(16), v.do(VPMOVZXWD, x)) }

// sumBFloat16 adds the even and the odd words as float32s, and then rounds them all at
// once. A NaN has the payload of an operand, or none, so nothing is dropped from it.
func sumBFloat16(v x86, dst, a vec, b Op) {
	y, oddWords := v.load(b), v.load(splat(0xffff_0000_ffff_0000))
	even := v.do(VADDPS, v.do(VPSLLD, U8(16), y), v.do(VPSLLD, U8(16), a))
	odd := v.do(VADDPS, v.do(VANDPD, oddWords, y), v.do(VANDPD, oddWords, a))
	// interleave replaces the odd words of x by those of other.
	interleave := func(x, other vec) vec {
		if v.isAVX512() {
			VPTERNLOGD(U8(0xb8), other, oddWords, x)
		} else {
			VPBLENDW(U8(0b10101010), other, x, x)
		}
		return x
	}
	kept := interleave(v.do(VPSRLD, U8(16), even), odd)
	dropped := interleave(even, v.do(VPSLLD, U8(16), odd))
	// The top bit of what is dropped rounds up. Taking 1 from it first makes a tie round down.
	isEven := v.do(VANDNPD, splatWords(1), kept)
	VPADDW(v.do(VPSRLW, U8(15), v.do(VPSUBUSW, isEven, dropped)), kept, dst)
}

// isAtMost is a predicate of VPCMPW and VPCMPUW.
const isAtMost U8 = 2

// minHalves is combine's minHalf: the lower of two signed words, unless the higher, read as unsigned, exceeds inf.
func minHalves(inf uint16) x86Recipe { return pickHalves(VPMAXSW, VPMINSW, unsigned, inf) }

// maxHalves is minHalves with every sign flipped, which swaps signed and unsigned.
func maxHalves(inf uint16) x86Recipe { return pickHalves(VPMAXUW, VPMINUW, signed, inf^halfSign) }

// pickHalves takes the higher word where that, read as c says, is above limit, and the lower elsewhere.
func pickHalves(higherOf, lowerOf func(...Op), c class, limit uint16) x86Recipe {
	return func(v x86, dst, a vec, b Op) {
		y := v.load(b)
		higher := v.do(higherOf, y, a)
		if v.isAVX512() {
			takesLower, compare := K(), map[class]func(...Op){signed: VPCMPW, unsigned: VPCMPUW}[c]
			compare(isAtMost, splatWords(limit), higher, takesLower)
			lowerOf(y, a, takesLower, higher)
			VMOVAPD(higher, dst)
			return
		}
		key, signedLimit := higher, limit
		if c == unsigned { // AVX2 compares only signed words
			key, signedLimit = v.do(VXORPD, splatWords(halfSign), higher), limit^halfSign
		}
		VPBLENDVB(v.do(VPCMPGTW, splatWords(signedLimit), key), higher, v.do(lowerOf, y, a), dst)
	}
}

// The Min of half-precision numbers is always one of three candidates, which are maxima and a
// minimum of their bits as integers. So is the Max. The signed and the unsigned maximum are the
// largest magnitudes of each sign, and so find any NaN.
var (
	leastHalf    = shape{unroll: 4, fold: true, candidates: []func(...Op){VPMAXSW, VPMAXUW, VPMINSW}}
	greatestHalf = shape{unroll: 4, fold: true, candidates: []func(...Op){VPMAXSW, VPMAXUW, VPMINUW}}
)

// foldByCandidates finds the row's three candidates in one pass, with an instruction each, and
// uses the recipe only to choose between them. It is for AVX2, where the recipe is twice as long.
func (v x86) foldByCandidates(r row) {
	s := newSpan(foldBlockBytes)
	x := s.x
	best := make([]vec, len(r.shape.candidates))
	for i := range best {
		best[i] = v.load(Mem{Base: x})
	}
	Label("candidates")
	for at := 0; at < foldBlockBytes; at += 2 * v.bytes {
		first, second := v.load(Mem{Base: x, Disp: at}), v.load(Mem{Base: x, Disp: at + v.bytes})
		for i, instruction := range r.shape.candidates {
			instruction(v.do(instruction, second, first), best[i], best[i])
		}
	}
	ADDQ(I32(foldBlockBytes), x)
	CMPQ(x, s.last)
	JLS(LabelRef("candidates"))
	s.overlapLast("candidates")
	for _, other := range best[1:] {
		r.x86(v, best[0], best[0], other)
	}
	v.returnLanes(v.foldVector(r.x86, best[0]))
}
