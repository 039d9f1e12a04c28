package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file is Fold with Min or Max of floats. Go's rules for NaN and signed zero cost three to five
// instructions a vector. So these loops use one instruction that breaks some of the rules, and
// detect separately, and more cheaply, whether the data had a value for which that matters.

// A minMax is one such operator on one type.
type minMax struct {
	floats
	preference preference
}

func minMaxOf(f floats, prefer preference) shape {
	s := several
	s.minMax = &minMax{f, prefer}
	if prefer == greatest {
		s.constant = f.forMax
	}
	return s
}

// The predicates of VCMPPS and VCMPPD.
const isUnordered, isOrdered, isEqualOrUnordered U8 = 3, 7, 8

// foldByRange uses AVX-512's VRANGE, which orders the zeros as Go does but drops NaN.
// So one comparison of each two vectors clears, in a mask, the lanes that have held a NaN.
func (v x86) foldByRange(r row, m minMax) {
	numbers := []Op{reg.K1, reg.K2}
	byRange := func(_ x86, dst, a vec, b Op) {
		m.minOrMax(map[preference]U8{least: 0b0100, greatest: 0b0101}[m.preference], b, a, dst)
	}
	last := v.foldPass(r, "ranged", byRange, nanCheck{loaded: func(step []Op, first bool) {
		for i, mask := range numbers {
			if first {
				m.compare(isOrdered, step[2*i+1], step[2*i], mask)
			} else {
				m.compare(isOrdered, step[2*i+1], step[2*i], mask, mask)
			}
		}
	}})
	KANDW(numbers[0], numbers[1], numbers[0])
	m.testAllLanes(numbers[0], numbers[0])
	JCC(LabelRef("nan"))
	v.returnLanes(last)
	Label("nan")
	v.returnLanes(v.load(splat(1<<64 - 1)))
}

// flaggedFrom is the length in bytes from which foldCheckingFlag is quicker than foldCheckingProducts.
const flaggedFrom = 4096

// foldSpeculatively uses AVX2's VMIN or VMAX, which drops NaN and may take either zero. It
// folds again, by Go's rules, only if it may have met a NaN, or its result is a zero. That pass must be emitted next.
func (v x86) foldSpeculatively(r row, m minMax) {
	wider := r
	wider.shape.ordered = true // more accumulators hide the instruction's latency, but each adds one to a short call
	CMPQ(inFrame(Param("n")), U32(flaggedFrom))
	JGE(LabelRef("long"))
	Label("unflagged")
	v.foldCheckingProducts(r, m)
	Label("long")
	CMPB(NewDataAddr(Symbol{Name: "·keepsFlag"}, 0), U8(0))
	JEQ(LabelRef("unflagged"))
	v.foldCheckingFlag(wider, m)
}

// foldCheckingProducts detects NaN by arithmetic. VMIN and VMAX leave a NaN in the accumulator until
// the next step, so a running sum of products of accumulators keeps it, at one fused instruction
// for two vectors. Infinities can make a NaN too, which costs only the second pass.
func (v x86) foldCheckingProducts(r row, m minMax) {
	var sums [4]vec // enough to hide a product's latency
	products := 0
	last := v.foldPass(r, "watched", one(m.instruction()), nanCheck{wholeBlocks: true, accumulated: func(acc []vec) {
		for i := 0; i < len(acc); i += 2 {
			if products < len(sums) {
				sums[products] = v.do(m.multiply, acc[i], acc[i+1])
			} else {
				m.addProduct(acc[i], acc[i+1], sums[products%len(sums)])
			}
			products++
		}
	}})
	m.addProduct(sums[2], sums[3], sums[0])
	v.returnOrRefold(m, last, v.unordered(m.floats, sums[0], sums[1]))
}

// In MXCSR, invalid is the flag of an invalid operation, and allMasked has every flag clear and every trap masked.
const invalid, allMasked = 1, 0x1f80

// flagProbe emits nanRaisesFlag, which reports whether VMIN and VMAX raise the invalid flag for a NaN.
// It masks the traps meanwhile, and leaves MXCSR as it was.
func flagProbe() {
	TEXT("nanRaisesFlag", NOSPLIT, "func() bool")
	v, saved, status, raised := x86{isa: avx2}, AllocLocal(4), AllocLocal(4), GP32()
	nan, number := v.load(splat(1<<64-1)), v.load(splat(signBit))
	VSTMXCSR(saved)
	MOVL(U32(invalid), raised)
	for _, instruction := range []func(...Op){VMINPS, VMAXPS, VMINPD, VMAXPD} {
		for _, operands := range [][]Op{{nan, number}, {number, nan}} {
			MOVL(U32(allMasked), status)
			VLDMXCSR(status)
			v.do(instruction, operands...)
			VSTMXCSR(status)
			ANDL(status, raised)
		}
	}
	VLDMXCSR(saved)
	Store(raised.As8(), ReturnIndex(0))
	VZEROUPPER()
	RET()
}

// foldCheckingFlag detects NaN by the invalid flag, which VMIN and VMAX raise when they meet one.
// If the flag is set, it clears it and falls through to the second pass, which must be emitted next.
func (v x86) foldCheckingFlag(r row, m minMax) {
	// MXCSR can only be stored to memory, so it goes where the result will. It is read back as four
	// bytes, since a wider load could not be forwarded from that store.
	last, status := v.foldPass(r, "flagged", one(m.instruction()), nanCheck{}), Mem{Base: GP64()}
	LEAQ(result("lo"), status.Base)
	VSTMXCSR(status)
	TESTL(U32(invalid), status)
	JNE(LabelRef("raised"))
	zero := v.vec()
	VXORPD(zero, zero, zero)
	v.returnOrRefold(m, last, zero)
	Label("raised") // perhaps by earlier code. Go never reads the flag, so it may be cleared.
	XORL(U32(invalid), status)
	VLDMXCSR(status)
}

func (m minMax) instruction() func(...Op) {
	return map[preference]func(...Op){least: m.min, greatest: m.max}[m.preference]
}

// returnOrRefold returns last, or jumps to the second pass if a lane of it is zero, whose sign may be
// wrong, or may have dropped a NaN. nan is NaN in such lanes and zero in the others, so one comparison finds both.
func (v x86) returnOrRefold(m minMax, last, nan vec) {
	doubtful := v.do(m.compare, isEqualOrUnordered, nan, last)
	VTESTPS(doubtful, doubtful)
	JNE(LabelRef("again"))
	v.returnLanes(last)
}
