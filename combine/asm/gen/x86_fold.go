package main

import (
	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	. "github.com/mmcloughlin/avo/operand"
)

func (v x86) foldLoop(r row) {
	TEXT(r.fold(v.level), NOSPLIT, "func"+foldSignature)
	v.foldBody(r.forFold())
}

func (v x86) foldBody(r row) {
	if r.shape.constant != nil {
		v.held = r.shape.constant(v)
	}
	switch extreme := r.shape.extreme; {
	case r.shape.candidates != nil && !v.wide():
		v.foldByCandidates(r)
	case extreme == nil:
		v.returnLanes(v.foldPass(r, "", r.x86, watcher{}))
	case v.wide():
		v.foldByRange(r, *extreme)
	default:
		v.foldPlainlyFirst(r, *extreme)
	}
}

// foldOperand returns where x's address and its length lie.
func (v x86) foldOperand() (first, bytes Mem) {
	if v.whole != nil {
		return v.whole.run.Offset(runFirst), v.whole.run.Offset(runBytes)
	}
	return inFrame(Param("x")), inFrame(Param("n"))
}

// A watcher is shown each step of a pass, which is one vector for each accumulator: as they were read,
// or as they have left the accumulators. With wholeBlocks, a turn of the loop is all the steps of a block.
type watcher struct {
	read        func(step []vec, first bool)
	accumulated func(step []vec)
	wholeBlocks bool
}

// foldPass emits one pass over x, and returns the vector whose low 16 bytes are the
// result. The labels begin with prefix.
func (v x86) foldPass(r row, prefix string, recipe x86Recipe, watch watcher) vec {
	x, end := GP64(), GP64()
	first, bytes := v.foldOperand()
	MOVQ(first, x)
	MOVQ(bytes, end)
	ADDQ(x, end)
	count := r.accumulators(v.level)
	acc, stepBytes := make([]vec, count), count*v.bytes
	operand := func(step Mem, i int) Op { return step.Offset(i * v.bytes) }
	if w := r.shape.widening; w != nil {
		stepBytes /= 2
		operand = func(step Mem, i int) Op { return w.x86(v, step.Offset(i*v.bytes/2)) }
	}
	turnBytes := stepBytes
	if watch.wholeBlocks {
		turnBytes = foldBlockBytes
	}
	turn := func(first bool) {
		for at := 0; at < turnBytes; at += stepBytes {
			operands := make([]Op, count)
			for i := range operands {
				operands[i] = operand(Mem{Base: x, Disp: at}, i)
			}
			v.foldStep(acc, operands, first && at == 0, recipe, watch)
		}
		ADDQ(I32(turnBytes), x)
		CMPQ(x, end)
	}
	turn(true)
	JCC(LabelRef(prefix + "halves"))
	Label(prefix + "blocks")
	turn(false)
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
func (v x86) foldStep(acc []vec, operands []Op, first bool, recipe x86Recipe, watch watcher) {
	vectors := make([]vec, len(acc))
	for i := range operands {
		if first || watch.read != nil {
			vectors[i] = v.load(operands[i])
			operands[i] = vectors[i]
		}
	}
	if watch.read != nil {
		watch.read(vectors, first)
	}
	for i, next := range operands {
		if first {
			acc[i] = v.load(next)
		} else {
			recipe(v, acc[i], acc[i], next)
		}
	}
	if watch.accumulated != nil {
		watch.accumulated(acc)
	}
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
	if v.whole != nil {
		v.whole.finish(v, last)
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
