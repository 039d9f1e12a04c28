package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
)

func (v x86) foldLoop(r row) {
	TEXT(r.fold(v.isa), NOSPLIT, "func"+foldSignature)
	r = r.forFold()
	if r.shape.constant != nil {
		v.constant = r.shape.constant(v)
	}
	switch m := r.shape.minMax; {
	case r.shape.candidates != nil && !v.isAVX512():
		v.foldByCandidates(r)
	case m == nil:
		v.returnLanes(v.foldPass(r, "", r.x86, nanCheck{}))
	case v.isAVX512():
		v.foldByRange(r, *m)
	default:
		v.foldSpeculatively(r, *m)
	}
}

// A nanCheck emits extra instructions at each step of a Fold, to detect a NaN that the
// recipe would drop. A step combines one vector into each accumulator. The zero value emits none.
type nanCheck struct {
	loaded      func(step []Op, first bool) // is given the step's vectors, before they are combined
	accumulated func(acc []vec)             // is given the accumulators, after the step
	wholeBlocks bool                        // unrolls the loop to all the steps of a block
}

// foldPass emits one pass over x, and returns the vector whose low 16 bytes are the
// result. The labels begin with prefix.
func (v x86) foldPass(r row, prefix string, recipe x86Recipe, check nanCheck) vec {
	x, end := Load(Param("x"), GP64()), Load(Param("n"), GP64())
	ADDQ(x, end)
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
	iteration := func(first bool) {
		for at := 0; at < iterationBytes; at += stepBytes {
			operands := make([]Op, count)
			for i := range operands {
				operands[i] = operand(Mem{Base: x, Disp: at}, i)
			}
			v.foldStep(acc, operands, first && at == 0, recipe, check)
		}
		ADDQ(I32(iterationBytes), x)
		CMPQ(x, end)
	}
	iteration(true)
	JCC(LabelRef(prefix + "halves"))
	Label(prefix + "blocks")
	iteration(false)
	JCS(LabelRef(prefix + "blocks"))
	Label(prefix + "halves")
	for half := count / 2; half > 0; half /= 2 {
		for i := range half {
			recipe(v, acc[i], acc[i], acc[i+half])
		}
	}
	return v.foldVector(recipe, acc[0])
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
