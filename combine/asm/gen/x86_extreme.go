package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An extreme is a Fold of floats with Min or Max. Go's rules cost three to five
// instructions a vector, so it takes one that lacks some of them, and looks for NaN in two vectors at once.
type extreme struct {
	floats
	end end
}

func extremeOf(f floats, e end) shape {
	s := exact
	s.extreme = &extreme{f, e}
	if e == greatest {
		s.constant = f.forMax
	}
	return s
}

// The predicates of VCMPPS and VCMPPD.
const isUnordered, isOrdered, isEqualOrUnordered U8 = 3, 7, 8

// foldByRange uses VRANGE, which orders the zeros as Go does but drops NaN.
func (v x86) foldByRange(r row, e extreme) {
	numbers := []Op{reg.K1, reg.K2}
	byRange := func(_ x86, dst, a vec, b Op) {
		e.between(map[end]U8{least: 0b0100, greatest: 0b0101}[e.end], b, a, dst)
	}
	last := v.foldPass(r, "", byRange, watcher{read: func(step []vec, first bool) {
		for i, mask := range numbers {
			if first {
				e.compare(isOrdered, step[2*i+1], step[2*i], mask)
			} else {
				e.compare(isOrdered, step[2*i+1], step[2*i], mask, mask)
			}
		}
	}})
	leave := v.returnLanes
	if v.whole != nil {
		value := v.do(v.whole.broadcast, v.whole.value())
		e.compare(isOrdered, value, value, numbers[0], numbers[0])
		v.whole.foldLanes(v, byRange, last)
		byRange(v, last, last, value)
		leave = v.whole.leave
	}
	KANDW(numbers[0], numbers[1], numbers[0])
	e.testAllLanes(numbers[0], numbers[0])
	JCC(LabelRef("nan"))
	leave(last)
	Label("nan")
	leave(v.load(splat(1<<64 - 1)))
}

// flaggedFrom is the length from which foldWatchingFlag is the quicker.
const flaggedFrom = 4096

// foldPlainlyFirst uses x86's own instruction, which drops NaN and may take either zero. It
// folds again, by Go's rules, only if it may have met a NaN, or is left with a zero.
func (v x86) foldPlainlyFirst(r row, e extreme) {
	wider := r
	wider.shape.ordered = true // more accumulators hide the instruction's latency, but each adds one to a short call
	_, bytes := v.foldOperand()
	CMPQ(bytes, U32(flaggedFrom))
	JGE(LabelRef("long"))
	Label("unflagged")
	v.foldWatchingProducts(r, e)
	Label("long")
	CMPB(NewDataAddr(Symbol{Name: "·keepsFlag"}, 0), U8(0))
	JEQ(LabelRef("unflagged"))
	v.foldWatchingFlag(wider, e)
	Label("again")
	v.returnLanes(v.foldPass(r, "", r.x86, watcher{}))
}

// foldWatchingProducts relies on the instruction's leaving a NaN in its accumulator until the next step.
// A sum of the accumulators' products then keeps it. Infinities can make a NaN too, which costs only time.
func (v x86) foldWatchingProducts(r row, e extreme) {
	var sums [4]vec // enough to hide a product's latency
	products := 0
	last := v.foldPass(r, "watched", one(e.instruction()), watcher{wholeBlocks: true, accumulated: func(step []vec) {
		for i := 0; i < len(step); i += 2 {
			if products < len(sums) {
				sums[products] = v.do(e.multiply, step[i], step[i+1])
			} else {
				e.accumulate(step[i], step[i+1], sums[products%len(sums)])
			}
			products++
		}
	}})
	e.accumulate(sums[2], sums[3], sums[0])
	v.returnUnlessZero(e, last, v.unordered(e.floats, sums[0], sums[1]))
}

// In MXCSR, invalid is the flag of an invalid operation, and allMasked has every flag down and traps nothing.
const invalid, allMasked = 1, 0x1f80

// flagProbe emits a function that reports whether each of those instructions raises the flag for a NaN.
// It masks the traps meanwhile, and leaves MXCSR as it was.
func flagProbe() {
	TEXT("nanRaisesFlag", NOSPLIT, "func() bool")
	v, saved, status, raised := x86{level: avx2}, AllocLocal(4), AllocLocal(4), GP32()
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

// foldWatchingFlag relies on the instruction's raising the invalid flag when it drops a NaN.
// If the flag is up, it goes on to the code that follows.
func (v x86) foldWatchingFlag(r row, e extreme) {
	// The status is four bytes, and a wider load would have to wait for its store.
	last, status := v.foldPass(r, "flagged", one(e.instruction()), watcher{}), Mem{Base: GP64()}
	LEAQ(v.spareWord(), status.Base)
	VSTMXCSR(status)
	TESTL(U32(invalid), status)
	JNE(LabelRef("raised"))
	zero := v.vec()
	VXORPD(zero, zero, zero)
	v.returnUnlessZero(e, last, zero)
	Label("raised") // perhaps long ago. Go never reads the flag.
	XORL(U32(invalid), status)
	VLDMXCSR(status)
}

// spareWord returns one in the frame that a Fold may overwrite.
func (v x86) spareWord() Mem {
	if v.whole != nil {
		return inFrame(Param("loop"))
	}
	return result("lo")
}

func (e extreme) instruction() func(...Op) {
	return map[end]func(...Op){least: e.min, greatest: e.max}[e.end]
}

// returnUnlessZero is returnLanes, unless the sign of a zero would show, or there may have been a NaN.
// Then it folds again. nan has a NaN in such a lane, and zeros in the others, so one comparison finds both.
func (v x86) returnUnlessZero(e extreme, last, nan vec) {
	if v.whole != nil {
		v.whole.foldLanes(v, one(e.instruction()), last)
	}
	doubtful := v.do(e.compare, isEqualOrUnordered, nan, last)
	VTESTPS(doubtful, doubtful)
	JNE(LabelRef("again"))
	if v.whole != nil {
		v.whole.finishPlainly(last)
	} else {
		v.returnLanes(last)
	}
}
