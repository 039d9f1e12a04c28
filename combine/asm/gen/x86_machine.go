package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// An x86Machine is the machine of AVX2 or AVX-512. avo allocates its registers.
type x86Machine struct {
	v       x86
	words   []reg.GPVirtual
	vectors []vec
}

// x86Ops has each operation's instruction, by the size of a lane.
var x86Ops = map[vectorOp]map[laneSize]func(...Op){
	addFloats:      {4: VADDPS, 8: VADDPD},
	subtractFloats: {4: VSUBPS, 8: VSUBPD},
	multiplyFloats: {4: VMULPS, 8: VMULPD},
	addUint64s:     {8: VPADDQ},
	maxUint32s:     {8: VPMAXUD},
	minUint32s:     {8: VPMINUD},
}

var x86Jumps = map[relation]func(Op){less: JLT, equal: JEQ, unequal: JNE, atLeast: JGE}

func (m *x86Machine) set() isa                     { return m.v.isa }
func (m *x86Machine) begin(name, signature string) { TEXT(name, NOSPLIT, "func"+signature) }

func (m *x86Machine) argument(name string) word {
	w := m.newWord()
	Load(Param(name), m.words[w])
	return w
}

func (m *x86Machine) setResult(name string, v vector) { VMOVQ(m.vectors[v].AsX(), result(name)) }

func (m *x86Machine) end() {
	VZEROUPPER()
	RET()
}

func (m *x86Machine) scope(body func()) { body() }
func (m *x86Machine) label(name string) { Label(name) }
func (m *x86Machine) jump(label string) { JMP(LabelRef(label)) }

func (m *x86Machine) jumpIf(w word, is relation, constant int, label string) {
	CMPQ(m.words[w], I32(constant))
	x86Jumps[is](LabelRef(label))
}

func (m *x86Machine) newWord() word {
	m.words = append(m.words, GP64())
	return word(len(m.words) - 1)
}

func (m *x86Machine) setWord(dst word, constant int)       { MOVQ(I32(constant), m.words[dst]) }
func (m *x86Machine) copyWord(dst, src word)               { MOVQ(m.words[src], m.words[dst]) }
func (m *x86Machine) addWord(dst, src word)                { ADDQ(m.words[src], m.words[dst]) }
func (m *x86Machine) addConstant(dst word, constant int)   { ADDQ(I32(constant), m.words[dst]) }
func (m *x86Machine) keepLowBits(dst word, powerOfTwo int) { ANDQ(I32(powerOfTwo-1), m.words[dst]) }
func (m *x86Machine) dropLowBits(dst word, powerOfTwo int) { ANDQ(I32(-powerOfTwo), m.words[dst]) }

func (m *x86Machine) mem(a address) Mem { return Mem{Base: m.words[a.base], Disp: a.offset} }

func (m *x86Machine) loadWord(dst word, size laneSize, from address) {
	if size == 4 {
		MOVL(m.mem(from), m.words[dst].As32())
	} else {
		MOVQ(m.mem(from), m.words[dst])
	}
}

func (m *x86Machine) newVector() vector {
	m.vectors = append(m.vectors, m.v.vec())
	return vector(len(m.vectors) - 1)
}

func (m *x86Machine) zero(dst vector) { VXORPD(m.vectors[dst], m.vectors[dst], m.vectors[dst]) }

func (m *x86Machine) splat(dst vector, size laneSize, w word) {
	low := XMM()
	VMOVQ(m.words[w], low)
	map[laneSize]func(...Op){4: VBROADCASTSS, 8: VBROADCASTSD}[size](low, m.vectors[dst])
}

func (m *x86Machine) load(dst vector, from address) { VMOVUPD(m.mem(from), m.vectors[dst]) }
func (m *x86Machine) store(v vector, to address)    { VMOVUPD(m.vectors[v], m.mem(to)) }
func (m *x86Machine) prefetch(line address)         { PREFETCHT0(m.mem(line)) }

func (m *x86Machine) loadFirst(dst vector, from, bytes word) {
	if m.v.isAVX512() {
		VMOVDQU8_Z(m.mem(from.at(0)), firstBytes(m.words[bytes]), m.vectors[dst])
		return
	}
	masks := GP64()
	LEAQ(byteMasks(), masks)
	SUBQ(m.words[bytes], masks)
	VMASKMOVPS(m.mem(from.at(0)), m.v.load(Mem{Base: masks, Disp: 2 * avx2.bytes}), m.vectors[dst])
}

func (m *x86Machine) storeLane0(v vector, size laneSize, to address) {
	moveLane0(size, m.vectors[v].AsX(), m.mem(to))
}

func moveLane0(size laneSize, from, to Op) {
	map[laneSize]func(...Op){4: VMOVSS, 8: VMOVSD}[size](from, to)
}

// elements visits, for each lane in 16 bytes, the element of an array that its index names.
// It loads two indices at once, since loads are what limit its callers.
func (m *x86Machine) elements(size laneSize, array word, indices Mem, visit func(lane int, element Mem)) {
	for lane := 0; lane < 16/int(size); lane += 2 {
		first, second := GP64(), GP64()
		MOVQ(indices.Offset(4*lane), second)
		MOVL(second.As32(), first.As32())
		SHRQ(U8(32), second)
		visit(lane, Mem{Base: m.words[array], Index: first, Scale: uint8(size)})
		visit(lane+1, Mem{Base: m.words[array], Index: second, Scale: uint8(size)})
	}
}

// gather is for AVX2 alone, and so is scatter.
func (m *x86Machine) gather(dst vector, size laneSize, array word, indices address) {
	halves := []vec{YMM(), YMM()}
	for i, half := range halves {
		m.elements(size, array, m.mem(indices).Offset(i*4*16/int(size)), func(lane int, element Mem) {
			switch {
			case lane == 0:
				moveLane0(size, element, half.AsX())
			case size == 8:
				VMOVHPD(element, half.AsX(), half.AsX())
			default:
				VINSERTPS(U8(lane<<4), element, half.AsX(), half.AsX())
			}
		})
	}
	m.v.joinHalves(m.vectors[dst], halves[0], halves[1].AsX())
}

func (m *x86Machine) scatter(v vector, size laneSize, array word, indices address) {
	for i, half := range []Op{m.v.lowerHalf(m.vectors[v]), m.v.upperHalf(m.vectors[v])} {
		m.elements(size, array, m.mem(indices).Offset(i*4*16/int(size)), func(lane int, element Mem) {
			switch {
			case lane == 0:
				moveLane0(size, half, element)
			case size == 8:
				VMOVHPD(half, element)
			default:
				VEXTRACTPS(U8(lane), half, element)
			}
		})
	}
}

func (m *x86Machine) apply(op vectorOp, size laneSize, dst, a vector, b source) {
	switch b := b.(type) {
	case vector:
		x86Ops[op][size](m.vectors[b], m.vectors[a], m.vectors[dst])
	case address:
		x86Ops[op][size](m.mem(b), m.vectors[a], m.vectors[dst])
	}
}

func (m *x86Machine) reduce(op vectorOp, size laneSize, v vector) {
	instruction, whole, upper := x86Ops[op][size], m.vectors[v], XMM()
	if m.v.isAVX512() {
		instruction(m.v.upperHalf(whole), whole.AsY(), whole.AsY())
	}
	VEXTRACTF128(U8(1), whole.AsY(), upper)
	instruction(upper, whole.AsX(), whole.AsX())
	VUNPCKHPD(whole.AsX(), whole.AsX(), upper)
	instruction(upper, whole.AsX(), whole.AsX())
	if size == 4 {
		VMOVSHDUP(whole.AsX(), upper)
		instruction(upper, whole.AsX(), whole.AsX())
	}
}
