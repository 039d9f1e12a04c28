package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (v x86) foldLoop(r row) {
	TEXT(r.fold(v.isa), NOSPLIT, "func"+foldSignature)
	r = r.forFold()
	if r.shape.constant != nil {
		v.constant = r.shape.constant(v)
	}
	m, byCandidates := r.shape.minMax, r.shape.candidates != nil && !v.isAVX512()
	if m != nil || byCandidates { // these shortcuts need a whole block, and fall back on the recipe
		CMPQ(inFrame(Param("n")), U32(foldBlockBytes))
		JLT(LabelRef("again"))
		switch {
		case byCandidates:
			v.foldByCandidates(r)
		case v.isAVX512():
			v.foldByRange(r, *m)
		default:
			v.foldSpeculatively(r, *m)
		}
		Label("again")
	}
	v.returnLanes(v.foldPass(r, "", r.x86, nanCheck{}))
}

// A nanCheck emits extra instructions at each step of a Fold, to detect a NaN that the
// recipe would drop. A step combines one vector into each accumulator. The zero value emits none.
type nanCheck struct {
	loaded      func(step []Op, first bool) // is given the step's vectors, before they are combined
	accumulated func(acc []vec)             // is given the accumulators, after the step
	wholeBlocks bool                        // unrolls the loop to all the steps of a block
}

// A span is what is left of a Fold's x. last is where its last whole iteration would start, if that ended with x.
type span struct{ x, last, end reg.Register }

func newSpan(iterationBytes int) span {
	s := span{Load(Param("x"), GP64()), GP64(), Load(Param("n"), GP64())}
	ADDQ(s.x, s.end)
	LEAQ(Mem{Base: s.end, Disp: -iterationBytes}, s.last)
	return s
}

// overlapLast ends a loop at this label with one more iteration, if anything is left. That overlaps
// the one before, which does no harm to a Min or a Max.
func (s span) overlapLast(loop string) {
	CMPQ(s.x, s.end)
	JCC(LabelRef(loop + "Done"))
	MOVQ(s.last, s.x)
	JMP(LabelRef(loop))
	Label(loop + "Done")
}

// foldPass emits one pass over x, and returns the vector whose low 16 bytes are the result. The labels
// begin with prefix. That is empty for the pass by the row's own recipe, and the others are a Min or a Max.
func (v x86) foldPass(r row, prefix string, recipe x86Recipe, check nanCheck) vec {
	count := r.accumulators(v.isa)
	acc, stepBytes := make([]vec, count), count*v.bytes
	operand := func(step Mem, i int) Op { return step.Offset(i * v.bytes) }
	if w := r.shape.widening; w != nil {
		stepBytes /= 2
		operand = func(step Mem, i int) Op { return w.x86(v, step.Offset(i*v.bytes/2)) }
	}
	iterationBytes := stepBytes
	if check.wholeBlocks {
		iterationBytes = foldBlockBytes
	}
	s, anyLength := newSpan(iterationBytes), prefix == "" && !r.shape.ordered
	iteration := func(first bool) {
		for at := 0; at < iterationBytes; at += stepBytes {
			operands := make([]Op, count)
			for i := range operands {
				operands[i] = operand(Mem{Base: s.x, Disp: at}, i)
			}
			v.foldStep(acc, operands, first && at == 0, recipe, check)
		}
		ADDQ(I32(iterationBytes), s.x)
		CMPQ(s.x, s.last)
	}
	if anyLength {
		CMPQ(s.x, s.last)
		JHI(LabelRef("short"))
	}
	iteration(true)
	JHI(LabelRef(prefix + "halves"))
	Label(prefix + "blocks")
	iteration(false)
	JLS(LabelRef(prefix + "blocks"))
	Label(prefix + "halves")
	if prefix != "" {
		s.overlapLast(prefix + "blocks")
	}
	for half := count / 2; half > 0; half /= 2 {
		for i := range half {
			recipe(v, acc[i], acc[i], acc[i+half])
		}
	}
	if anyLength {
		v.foldRemainder(s, recipe, acc[0])
	}
	return v.foldVector(recipe, acc[0])
}

// foldRemainder combines what is left of x into acc, a vector at a time. The last one ends with x, and only its
// new bytes count. An x that is shorter than an iteration enters at the label "short".
func (v x86) foldRemainder(s span, recipe x86Recipe, acc vec) {
	left := GP64()
	Label("vectors")
	MOVQ(s.end, left)
	SUBQ(s.x, left)
	JEQ(LabelRef("folded"))
	CMPQ(left, U32(v.bytes))
	JLT(LabelRef("partial"))
	recipe(v, acc, acc, Mem{Base: s.x})
	ADDQ(I32(v.bytes), s.x)
	JMP(LabelRef("vectors"))

	Label("short")
	VMOVUPD(Mem{Base: s.x}, acc)
	ADDQ(I32(v.bytes), s.x)
	JMP(LabelRef("vectors"))

	Label("partial")
	combined, scratch := v.vec(), GP64()
	recipe(v, combined, acc, Mem{Base: s.end, Disp: -v.bytes})
	if v.isAVX512() {
		mask := K()
		MOVQ(I32(-1), scratch)
		SHRXQ(left, scratch, scratch)
		NOTQ(scratch)
		KMOVQ(scratch, mask)
		VMOVDQU8(combined, mask, acc)
	} else {
		LEAQ(byteMasks(), scratch)
		VPBLENDVB(v.load(Mem{Base: scratch, Index: left, Scale: 1}), combined, acc, acc)
	}
	Label("folded")
}

// foldStep combines the operands into acc. The first step fills acc instead.
func (v x86) foldStep(acc []vec, operands []Op, first bool, recipe x86Recipe, check nanCheck) {
	if first || check.loaded != nil {
		for i := range operands {
			operands[i] = v.load(operands[i])
		}
	}
	if check.loaded != nil {
		check.loaded(operands, first)
	}
	for i, next := range operands {
		if first {
			acc[i] = v.load(next)
		} else {
			recipe(v, acc[i], acc[i], next)
		}
	}
	if check.accumulated != nil {
		check.accumulated(acc)
	}
}

// foldVector folds last, the one remaining accumulator, by halves into its low 16 bytes, and returns it.
func (v x86) foldVector(recipe x86Recipe, last vec) vec {
	if v.isAVX512() {
		recipe(v, last, last, v.do(VSHUFF64X2, U8(0b01_00_11_10), last, last))
		recipe(v, last, last, v.do(VSHUFF64X2, U8(0b10_11_00_01), last, last))
	} else {
		other := v.vec()
		VPERM2F128(U8(1), last, last, other)
		recipe(v, last, last, other)
	}
	return last
}

// returnLanes ends a Fold, with the low 16 bytes of last as its result.
func (v x86) returnLanes(last vec) {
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
