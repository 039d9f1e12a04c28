package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// Operands run in Go's order, the reverse of Intel's: the destination is last.

const signBit = 1 << 63

// A preference says which of two values an operator keeps.
type preference bool

const least, greatest preference = false, true

// A class says how to read bits in order to compare them.
type class int

const (
	signed class = iota
	unsigned
	floating
)

// floats has the instructions and constants that differ between float32 and float64.
type floats struct {
	min, max, minOrMax, compare, multiply, multiplyAdd, addProduct, toVector func(...Op)
	testAllLanes                                                             func(a, b Op) // of two masks, into the carry flag
	signs                                                                    uint64        // the sign bit of each lane
	tiny                                                                     uint64        // 2⁻⁶⁴ in each lane
}

var (
	float32s = floats{VMINPS, VMAXPS, VRANGEPS, VCMPPS, VMULPS, VFMADD132PS, VFMADD231PS, func(o ...Op) { VPMOVM2D(o[0], o[1]) }, KORTESTW, signBit | signBit>>32, 0x1f80_0000_1f80_0000}
	float64s = floats{VMINPD, VMAXPD, VRANGEPD, VCMPPD, VMULPD, VFMADD132PD, VFMADD231PD, func(o ...Op) { VPMOVM2Q(o[0], o[1]) }, KORTESTB, signBit, 0x3bf0 << 48}
)

// one is the recipe of a single instruction.
func one(instruction func(...Op)) x86Recipe {
	return func(_ x86, dst, a vec, b Op) { instruction(b, a, dst) }
}

// avx512Or uses the instruction on AVX-512, and the recipe on AVX2, which lacks it.
func avx512Or(instruction func(...Op), recipe x86Recipe) x86Recipe {
	return func(v x86, dst, a vec, b Op) {
		if v.isAVX512() {
			instruction(b, a, dst)
		} else {
			recipe(v, dst, a, b)
		}
	}
}

// test emits a comparison whose result is a vector of all-ones lanes, which
// AVX-512 leaves in a mask register instead.
func (v x86) test(toVector, instruction func(...Op), operands ...Op) vec {
	if !v.isAVX512() {
		return v.do(instruction, operands...)
	}
	mask := K()
	instruction(append(operands, mask)...)
	return v.do(toVector, mask)
}

func (v x86) greater(a vec, b Op) vec { return v.test(float64s.toVector, VPCMPGTQ, b, a) }

func (v x86) unordered(f floats, a, b vec) vec {
	return v.test(f.toVector, f.compare, isUnordered, b, a)
}

// blend emits dst = yes where mask is set, and no elsewhere.
func (v x86) blend(dst, mask vec, yes Op, no vec) {
	if v.isAVX512() {
		VPTERNLOGQ(U8(0xac), yes, no, mask)
		VMOVAPD(mask, dst)
	} else {
		VBLENDVPS(mask, yes, no, dst)
	}
}

// minFloats is Go's min. x86's returns its second operand on a NaN and on two
// zeros, so both orders are taken: their OR keeps any NaN, and any minus sign.
func minFloats(f floats) x86Recipe {
	return func(v x86, dst, a vec, b Op) {
		y := v.load(b)
		VORPD(v.do(f.min, y, a), v.do(f.min, a, y), dst)
	}
}

// maxFloats is Go's max. Like minFloats it takes both orders, and needs their OR to keep a NaN,
// but the AND of their signs, so that +0 beats -0. AVX-512 has an instruction for that. AVX2 adds
// them instead, since a sum keeps any NaN, and a sum of zeros has the AND of their signs. One is
// first scaled down so far that it changes no sum but those.
func maxFloats(f floats) x86Recipe {
	return func(v x86, dst, a vec, b Op) {
		y := v.load(b)
		first := v.do(f.max, y, a)
		f.max(a, y, dst)
		if v.isAVX512() {
			VPTERNLOGQ(U8(0xd4), v.constant, first, dst) // sign ? AND : OR
		} else {
			f.multiplyAdd(v.constant, first, dst)
		}
	}
}

// forMax returns the constant of maxFloats.
func (f floats) forMax(v x86) Mem {
	if v.isAVX512() {
		return splat(f.signs)
	}
	return splat(f.tiny)
}

// pickQuads is Min or Max of 64-bit integers on AVX2, by a comparison and a blend.
func pickQuads(prefer preference, c class) x86Recipe {
	return func(v x86, dst, a vec, b Op) {
		y := v.load(b)
		v.blend(dst, v.beats(prefer, v.key(prefer, c, 64, y), v.key(prefer, c, 64, a)), y, a)
	}
}

// beats returns all ones in the lanes where the key x is preferred to the key y.
func (v x86) beats(prefer preference, x, y vec) vec {
	if prefer == greatest {
		return v.greater(x, y)
	}
	return v.greater(y, x)
}

// key turns the value in the low bits of each quadword into an int64 with the
// same order. Padding drops out, -0 sorts below +0, and NaN beats every number.
func (v x86) key(prefer preference, c class, bits int, x vec) vec {
	if c == floating {
		var negative vec
		f, shift := float64s, VPSRLQ
		if bits == 32 {
			f, shift, negative = float32s, VPSRLD, v.do(VPSRAD, U8(31), x)
		} else {
			negative = v.greater(v.load(splat(0)), x)
		}
		nan := f.signs
		if prefer == greatest {
			nan = ^nan
		}
		ordered := v.do(VXORPD, v.do(shift, U8(1), negative), x)
		v.blend(ordered, v.unordered(f, x, x), splat(nan), ordered)
		x = ordered
	}
	if bits < 64 {
		x = v.do(VPSLLQ, U8(64-bits), x)
	}
	if c == unsigned {
		x = v.do(VXORPD, splat(signBit), x)
	}
	return x
}

// pickLoc is MinLoc or MaxLoc. Each element is a pair of quadwords: a value, then its index.
func pickLoc(prefer preference, c class, bits int) x86Recipe {
	return func(v x86, dst, a vec, b Op) {
		y := v.load(b)
		ka, ky := v.key(prefer, c, bits, a), v.key(prefer, c, bits, y)
		earlier := v.greater(a, y)
		tie := v.do(VANDPD, v.test(float64s.toVector, VPCMPEQQ, ka, ky), v.do(VUNPCKHPD, earlier, earlier))
		v.blend(dst, v.do(VMOVDDUP, v.do(VORPD, v.beats(prefer, ky, ka), tie)), y, a)
	}
}

// The logical recipes take any byte but zero as true, as C does, since ReduceLocalBytes is given raw bytes.

// trueBytes is their constant.
func trueBytes(x86) Mem { return splat(0x0101010101010101) }

// truthOf is the recipe of an instruction whose bytes are zero just where the result is false.
func truthOf(instruction func(...Op)) x86Recipe {
	return func(v x86, dst, a vec, b Op) { VPMINUB(v.constant, v.do(instruction, b, a), dst) }
}

func logicalXor(v x86, dst, a vec, b Op) {
	VXORPD(v.do(VPMINUB, v.constant, v.load(b)), v.do(VPMINUB, v.constant, a), dst)
}

// mulBytes multiplies the even and the odd bytes as words.
func mulBytes(v x86, dst, a vec, b Op) {
	y := v.load(b)
	even := v.do(VANDPD, splat(0x00ff00ff00ff00ff), v.do(VPMULLW, y, a))
	odd := v.do(VPMULLW, v.do(VANDPD, splat(0xff00ff00ff00ff00), y), v.do(VPSRLW, U8(8), a))
	VORPD(even, odd, dst)
}

// mulQuads builds the low 64 bits of a product from 32-bit halves.
func mulQuads(v x86, dst, a vec, b Op) {
	y := v.load(b)
	cross := v.do(VPADDQ, v.do(VPMULUDQ, v.do(VPSRLQ, U8(32), a), y), v.do(VPMULUDQ, v.do(VPSRLQ, U8(32), y), a))
	VPADDQ(v.do(VPSLLQ, U8(32), cross), v.do(VPMULUDQ, y, a), dst)
}

// mulComplex128 rounds each of the four products, as Go does on amd64.
func mulComplex128(v x86, dst, a vec, b Op) {
	y := v.load(b)
	byReal := v.do(VMULPD, y, v.do(VMOVDDUP, a))
	byImag := v.do(VMULPD, v.do(VPERMILPD, U8(0b01010101), y), v.do(VUNPCKHPD, a, a))
	VADDPD(v.do(VXORPD, constant(signBit, 0), byImag), byReal, dst)
}

// mulComplex64 works in float64 and rounds once at the end, as Go does.
func mulComplex64(v x86, dst, a vec, b Op) {
	narrow := VCVTPD2PSY
	if v.isAVX512() {
		narrow = VCVTPD2PS
	}
	product := func(x, y Op) vec {
		r := v.do(VCVTPS2PD, x)
		mulComplex128(v, r, r, v.do(VCVTPS2PD, y))
		narrow(r, v.lowerHalf(r))
		return r
	}
	y := v.load(b)
	lower, upper := product(v.lowerHalf(a), v.lowerHalf(y)), product(v.upperHalf(a), v.upperHalf(y))
	v.joinHalves(dst, lower, v.lowerHalf(upper))
}
