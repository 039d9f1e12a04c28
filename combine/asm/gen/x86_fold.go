package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (v x86) foldLoop(r row) {
	TEXT(r.fold(v.level), NOSPLIT, "func"+foldSignature)
	v.foldBody(r)
}

func (v x86) foldBody(r row) {
	if r.shape.constant != nil {
		v.held = r.shape.constant(v)
	}
	switch extreme := r.shape.extreme; {
	case r.shape.candidates != nil && !v.wide():
		v.foldByCandidates(r)
	case extreme == nil:
		v.returnLanes(v.foldPass(r, "", r.x86, nil))
	case v.wide():
		v.foldByRange(r, *extreme)
	default:
		v.foldWatchingFlag(r, *extreme)
		v.foldPlainlyFirst(r, *extreme)
	}
}

// foldPass emits one pass over x, and returns the vector whose low 16 bytes are the
// result. watch, if not nil, is shown each block. The labels begin with prefix.
func (v x86) foldPass(r row, prefix string, recipe x86Recipe, watch func(block []vec)) vec {
	x, end := Load(Param("x"), GP64()), Load(Param("n"), GP64())
	ADDQ(x, end)
	count := r.accumulators(v.level)
	block := func(inRegisters bool) []Op {
		operands, vectors := make([]Op, count), make([]vec, count)
		for i := range operands {
			operands[i] = Mem{Base: x, Disp: i * v.bytes}
			if inRegisters {
				vectors[i] = v.load(operands[i])
				operands[i] = vectors[i]
			}
		}
		if watch != nil {
			watch(vectors)
		}
		return operands
	}
	acc := make([]vec, count)
	for i, first := range block(true) {
		acc[i] = v.load(first)
	}
	JMP(LabelRef(prefix + "next"))
	Label(prefix + "blocks")
	for i, next := range block(watch != nil) {
		recipe(v, acc[i], acc[i], next)
	}
	Label(prefix + "next")
	ADDQ(I32(count*v.bytes), x)
	CMPQ(x, end)
	JCS(LabelRef(prefix + "blocks"))
	for half := count / 2; half > 0; half /= 2 {
		for i := range half {
			recipe(v, acc[i], acc[i], acc[i+half])
		}
	}
	return v.foldVector(recipe, acc[0])
}

// foldVector folds last by halves into its low 16 bytes, and returns it.
func (v x86) foldVector(recipe x86Recipe, last vec) vec {
	if v.wide() {
		recipe(v, last, last, v.do(VSHUFF64X2, U8(0b01_00_11_10), last, last))
		recipe(v, last, last, v.do(VSHUFF64X2, U8(0b10_11_00_01), last, last))
	} else {
		other := v.vec()
		VPERM2F128(U8(1), last, last, other)
		recipe(v, last, last, other)
	}
	return last
}

func (v x86) returnLanes(last vec) {
	if v.finishes != nil {
		v.returnWhole(*v.finishes, last)
		return
	}
	VMOVQ(last.AsX(), result("lo"))
	VMOVHPD(last.AsX(), result("hi"))
	VZEROUPPER()
	RET()
}

func result(name string) Mem { return inFrame(Return(name)) }

// inFrame returns where an argument or a result lies.
func inFrame(c gotypes.Component) Mem {
	b, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return b.Addr
}

// An extreme is a Fold of floats with Min or Max. Go's rules cost three to five
// instructions a vector, so it takes one that lacks some of them. A comparison looks
// for NaN in two vectors at once.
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
const isEqual, isUnordered, isOrdered U8 = 0, 3, 7

// foldByRange uses VRANGE, which orders the zeros as Go does but drops NaN.
func (v x86) foldByRange(r row, e extreme) {
	numbers := []Op{reg.K1, reg.K2}
	for _, mask := range numbers {
		KXNORW(reg.K0, reg.K0, mask)
	}
	last := v.foldPass(r, "", func(_ x86, dst, a vec, b Op) {
		e.between(map[end]U8{least: 0b0100, greatest: 0b0101}[e.end], b, a, dst)
	}, func(block []vec) {
		for i, mask := range numbers {
			e.compare(isOrdered, block[2*i+1], block[2*i], mask, mask)
		}
	})
	bits := GP32()
	KANDW(numbers[0], numbers[1], numbers[0])
	KMOVW(numbers[0], bits)
	CMPL(bits, U32(e.allLanes))
	JEQ(LabelRef("done"))
	VMOVUPD(splat(1<<64-1), last) // NaN
	Label("done")
	v.returnLanes(last)
}

// foldWatchingFlag uses x86's own instruction and no other, as that raises the invalid
// flag when it drops a NaN. If the flag is up, or it is left with a zero, it goes on to the
// code that follows. So it does at once if x is shorter than the package's flaggedFrom.
func (v x86) foldWatchingFlag(r row, e extreme) {
	const invalid = 1
	CMPQ(Load(Param("n"), GP64()), NewDataAddr(Symbol{Name: "·flaggedFrom"}, 0))
	JLT(LabelRef("unflagged"))
	r.shape.ordered = true // more accumulators, since nothing else hides the instruction's latency
	// The status is four bytes, and a wider load would have to wait for its store.
	last, status := v.foldPass(r, "flagged", one(e.instruction()), nil), Mem{Base: GP64()}
	LEAQ(result("lo"), status.Base)
	VSTMXCSR(status)
	TESTL(U32(invalid), status)
	JNE(LabelRef("raised"))
	v.jumpIfZero(e, last, "unflagged")
	v.returnLanes(last)
	Label("raised") // perhaps long ago. Go never reads the flag.
	XORL(U32(invalid), status)
	VLDMXCSR(status)
	Label("unflagged")
}

func (e extreme) instruction() func(...Op) {
	return map[end]func(...Op){least: e.min, greatest: e.max}[e.end]
}

// jumpIfZero looks at the lanes that a Fold returns.
func (v x86) jumpIfZero(e extreme, last vec, label string) {
	zero := v.load(splat(0))
	e.compare(isEqual, zero, last, zero)
	VPTEST(zero.AsX(), zero.AsX())
	JNE(LabelRef(label))
}

// foldPlainlyFirst uses x86's own instruction, which drops NaN and may take either
// zero. It folds again, by Go's rules, only if it is left with a zero.
func (v x86) foldPlainlyFirst(r row, e extreme) {
	nan := v.vec()
	VMOVUPD(splat(0), nan)
	last := v.foldPass(r, "plain", one(e.instruction()), func(block []vec) {
		VORPD(v.do(VORPD, v.unordered(e.floats, block[0], block[1]), v.unordered(e.floats, block[2], block[3])), nan, nan)
	})
	VPTEST(nan, nan)
	JNE(LabelRef("nan"))
	v.jumpIfZero(e, last, "zero")
	v.returnLanes(last)
	Label("nan")
	v.returnLanes(v.load(splat(1<<64 - 1)))
	Label("zero")
	v.returnLanes(v.foldPass(r, "", r.x86, nil))
}
