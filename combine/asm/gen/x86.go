package main

import (
	"flag"
	"fmt"
	"sync"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type vec = reg.VecVirtual

// An x86Recipe emits dst = a ∘ b. dst is written last and may be a, and b may
// be in memory.
type x86Recipe func(v x86, dst, a vec, b Op)

// x86 emits the loops that surround recipes, in one instruction set.
type x86 struct {
	isa
	constant Op // the row's shape.constant: in a register in Into, and in memory in Fold
}

func (v x86) isAVX512() bool { return v.isa == avx512 }

func (v x86) vec() vec {
	if v.isAVX512() {
		return ZMM()
	}
	return YMM()
}

// load returns x in a register.
func (v x86) load(x Op) vec {
	r, ok := x.(vec)
	if !ok {
		r = v.vec()
		VMOVUPD(x, r)
	}
	return r
}

// do emits an instruction into a new register.
func (v x86) do(instruction func(...Op), operands ...Op) vec {
	r := v.vec()
	instruction(append(operands, r)...)
	return r
}

// lowerHalf returns the first half of a vector, which is in a register or in memory.
func (v x86) lowerHalf(x Op) Op {
	r, ok := x.(vec)
	switch {
	case !ok:
		return x
	case v.isAVX512():
		return r.AsY()
	}
	return r.AsX()
}

// upperHalf returns the second half of a vector, which is in a register or in memory.
func (v x86) upperHalf(x Op) Op {
	if m, ok := x.(Mem); ok {
		return m.Offset(v.bytes / 2)
	}
	upper := v.lowerHalf(v.vec())
	if v.isAVX512() {
		VEXTRACTF64X4(U8(1), x, upper)
	} else {
		VEXTRACTF128(U8(1), x, upper)
	}
	return upper
}

// joinHalves emits dst = the first half of lower, and then upper.
func (v x86) joinHalves(dst, lower vec, upper Op) {
	if v.isAVX512() {
		VINSERTF64X4(U8(1), upper, lower, dst)
	} else {
		VINSERTF128(U8(1), upper, lower, dst)
	}
}

var constants = map[[2]uint64]Mem{}

// constant returns a vector in memory whose quadwords alternate between lo and hi.
func constant(lo, hi uint64) Mem {
	key := [2]uint64{lo, hi}
	if _, ok := constants[key]; !ok {
		constants[key] = GLOBL(fmt.Sprintf("c%x_%x", lo, hi), RODATA|NOPTR)
		for i := range 8 {
			DATA(8*i, U64(key[i%2]))
		}
	}
	return constants[key]
}

func splat(quad uint64) Mem { return constant(quad, quad) }

// firstBytes returns an AVX-512 mask of the first n bytes.
func firstBytes(n Op) Op {
	bits, mask := GP64(), K()
	MOVQ(I32(-1), bits)
	BZHIQ(n, bits, bits)
	KMOVQ(bits, mask)
	return mask
}

// byteMasks returns three AVX2 vectors in memory: of zeros, of ones, and of zeros. So a load
// from part of the way along has ones in just its last bytes, or in just its first.
var byteMasks = sync.OnceValue(func() Mem {
	masks := GLOBL("byteMasks", RODATA|NOPTR)
	for i := range 12 {
		DATA(8*i, U64([]uint64{0, 1<<64 - 1, 0}[i/4]))
	}
	return masks
})

// intoVectors emits dst = a ∘ b on so many whole vectors.
func (v x86) intoVectors(r row, vectors int, dst, a, b Mem) {
	if r.shape.inMemory != nil {
		for at := 0; at < vectors*v.bytes; at += v.bytes {
			r.shape.inMemory(v, dst.Offset(at), a.Offset(at), b.Offset(at))
		}
		return
	}
	results := make([]vec, vectors)
	for i := range results {
		results[i] = v.load(a.Offset(i * v.bytes))
		r.x86(v, results[i], results[i], b.Offset(i*v.bytes))
	}
	for i, result := range results {
		VMOVUPD(result, dst.Offset(i*v.bytes))
	}
}

func (v x86) intoLoop(r row) {
	TEXT(r.into(v.isa), NOSPLIT, "func"+intoSignature)
	dst, a, b := Load(Param("dst"), GP64()), Load(Param("a"), GP64()), Load(Param("b"), GP64())
	n := Load(Param("n"), GP64())
	if r.shape.constant != nil {
		v.constant = v.load(r.shape.constant(v))
	}
	// AVX2 ends a partial vector with a whole one, which overlaps the one before.
	// That is computed first, since dst may be an input.
	last := v.vec()
	if !v.isAVX512() {
		TESTQ(U32(v.bytes-1), n)
		JEQ(LabelRef("whole"))
		VMOVUPD(Mem{Base: a, Index: n, Scale: 1, Disp: -v.bytes}, last)
		r.x86(v, last, last, Mem{Base: b, Index: n, Scale: 1, Disp: -v.bytes})
		Label("whole")
	}
	// A loop subtracts its step from n before each iteration, and so ends with one step too
	// many subtracted. The next loop folds that correction into its own first subtraction.
	overshoot := 0
	loop := func(label string, vectors int) {
		step := vectors * v.bytes
		SUBQ(I32(step-overshoot), n)
		overshoot = step
		JLT(LabelRef(label + "Done"))
		Label(label)
		v.intoVectors(r, vectors, Mem{Base: dst}, Mem{Base: a}, Mem{Base: b})
		for _, pointer := range []reg.Register{a, b, dst} {
			ADDQ(I32(step), pointer)
		}
		SUBQ(I32(step), n)
		JGE(LabelRef(label))
		Label(label + "Done")
	}
	if r.shape.intoByBlocks {
		loop("blocks", foldBlockBytes/v.bytes)
	} else if r.shape.unroll > 1 {
		loop("blocks", r.shape.unroll)
	}
	loop("vectors", 1)
	ADDQ(I32(overshoot), n)
	JEQ(LabelRef("done"))
	if v.isAVX512() { // the tail, under a mask
		mask, x, y := firstBytes(n), v.vec(), v.vec()
		VMOVDQU8_Z(Mem{Base: a}, mask, x)
		VMOVDQU8_Z(Mem{Base: b}, mask, y)
		r.x86(v, x, x, y)
		VMOVDQU8(x, mask, Mem{Base: dst})
	} else {
		VMOVUPD(last, Mem{Base: dst, Index: n, Scale: 1, Disp: -v.bytes})
	}
	Label("done")
	VZEROUPPER()
	RET()
}

func (v x86) rowsLoop(r row) {
	m := &x86Machine{v: v}
	m.begin(r.rows(v.isa), rowsSignature)
	dst, a, n := m.argument("dst"), m.argument("a"), m.argument("n")
	rows, stride := m.argument("rows"), m.argument("stride")
	if r.shape.constant != nil {
		v.constant = v.load(r.shape.constant(v))
	}
	for _, vectors := range strips {
		whileAtLeast(m, fmt.Sprint("by", vectors), n, vectors*v.bytes, []word{dst, a}, func() {
			strip, next := newVectors(m, vectors), copyOf(m, a)
			for i, acc := range strip {
				m.load(acc, dst.at(i*v.bytes))
			}
			repeat(m, fmt.Sprint("rows", vectors), copyOf(m, rows), func() {
				for i, acc := range strip {
					r.x86(v, m.vectors[acc], m.vectors[acc], m.mem(next.at(i*v.bytes)))
				}
				m.addWord(next, stride)
			})
			for i, acc := range strip {
				m.store(acc, dst.at(i*v.bytes))
			}
		})
	}
	m.end()
}

// writeX86 writes the loops of AVX2 and AVX-512 to path, or exits.
func writeX86(path string) error {
	ConstraintExpr("!purego")
	for _, v := range []x86{{isa: avx2}, {isa: avx512}} {
		for _, r := range table {
			v.intoLoop(r)
			if r.shape.fold {
				v.foldLoop(r)
				v.rowsLoop(r)
			}
		}
		for _, f := range functions(v.isa) {
			f.emit(&x86Machine{v: v})
		}
	}
	flagProbe()
	if err := flag.Set("out", path); err != nil { // avo's flag
		return err
	}
	Generate()
	return nil
}
