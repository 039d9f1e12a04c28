package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"math/bits"
	"slices"
)

// A neonMachine is the machine of NEON. It hands out registers in order, and takes none back until the function ends.
type neonMachine struct {
	*arm
	frame          []string // the names of the arguments and results
	words, vectors int      // how many are taken
	labels         int      // how many it has made up
}

// These registers are the machine's own. Go reserves some of the words above them.
const scratchWord, scratchVector = 17, 31

// neonOps has each operation's mnemonic, and its lanes if they are not those of the size given.
var neonOps = map[vectorOp][2]string{
	addFloats: {"fadd"}, subtractFloats: {"fsub"}, multiplyFloats: {"fmul"},
	addUint64s: {"add", "2d"}, maxUint32s: {"umax", "4s"}, minUint32s: {"umin", "4s"},
}

var neonJumps = map[relation]string{less: "BLT", equal: "BEQ", unequal: "BNE", atLeast: "BGE"}

// letter is how NEON names one lane of this size, and arrangement a vector of them.
func (s laneSize) letter() string      { return map[laneSize]string{4: "s", 8: "d"}[s] }
func (s laneSize) arrangement() string { return fmt.Sprint(16/int(s), s.letter()) }

// general is how it names a general register of this size.
func (s laneSize) general() string { return map[laneSize]string{4: "w", 8: "x"}[s] }

func (m *neonMachine) set() isa { return neonISA }

func (m *neonMachine) begin(name, signature string) {
	*m = neonMachine{arm: m.arm}
	function, err := parser.ParseExpr("func" + signature)
	if err != nil {
		panic(err)
	}
	ast.Inspect(function, func(n ast.Node) bool {
		if field, ok := n.(*ast.Field); ok {
			for _, name := range field.Names {
				m.frame = append(m.frame, name.Name)
			}
		}
		return true
	})
	m.emit("\nTEXT ·%s(SB), NOSPLIT, $0-%d", name, 8*len(m.frame))
}

func (m *neonMachine) inFrame(name string) string {
	return fmt.Sprintf("%s+%d(FP)", name, 8*slices.Index(m.frame, name))
}

func (m *neonMachine) argument(name string) word {
	w := m.newWord()
	m.emit("MOVD %s, R%d", m.inFrame(name), w)
	return w
}

func (m *neonMachine) setResult(name string, v vector) {
	m.emit("VMOV V%d.D[0], R%d; MOVD R%[2]d, %s", v, scratchWord, m.inFrame(name))
}

func (m *neonMachine) end()              { m.emit("RET") }
func (m *neonMachine) label(name string) { m.emit("%s:", name) }
func (m *neonMachine) jump(label string) { m.emit("B %s", label) }

func (m *neonMachine) jumpIf(w word, is relation, constant int, label string) {
	m.emit("CMP $%d, R%d; %s %s", constant, w, neonJumps[is], label)
}

// take returns the next register of a kind.
func take(taken *int, limit int) int {
	if *taken == limit {
		panic("a function needs more registers than NEON has")
	}
	*taken++
	return *taken - 1
}

func (m *neonMachine) scope(body func()) {
	words, vectors := m.words, m.vectors
	body()
	m.words, m.vectors = words, vectors
}

func (m *neonMachine) newWord() word     { return word(take(&m.words, scratchWord)) }
func (m *neonMachine) newVector() vector { return vector(take(&m.vectors, scratchVector)) }

func (m *neonMachine) setWord(dst word, constant int)     { m.emit("MOVD $%d, R%d", constant, dst) }
func (m *neonMachine) copyWord(dst, src word)             { m.emit("MOVD R%d, R%d", src, dst) }
func (m *neonMachine) addWord(dst, src word)              { m.emit("ADD R%d, R%d", src, dst) }
func (m *neonMachine) addConstant(dst word, constant int) { m.emit("ADD $%d, R%d", constant, dst) }

func (m *neonMachine) keepLowBits(dst word, powerOfTwo int) {
	m.emit("AND $%d, R%d", powerOfTwo-1, dst)
}
func (m *neonMachine) dropLowBits(dst word, powerOfTwo int) { m.emit("AND $%d, R%d", -powerOfTwo, dst) }

func neonAddress(a address) string { return fmt.Sprintf("[x%d, #%d]", a.base, a.offset) }

func (m *neonMachine) loadWord(dst word, size laneSize, from address) {
	m.gnu("ldr %s%d, %s", size.general(), dst, neonAddress(from))
}

func (m *neonMachine) zero(dst vector) { m.gnu("movi v%d.2d, #0", dst) }

func (m *neonMachine) splat(dst vector, size laneSize, w word) {
	m.gnu("dup v%d.%s, %s%d", dst, size.arrangement(), size.general(), w)
}

func (m *neonMachine) load(dst vector, from address) { m.gnu("ldr q%d, %s", dst, neonAddress(from)) }
func (m *neonMachine) store(v vector, to address)    { m.gnu("str q%d, %s", v, neonAddress(to)) }
func (m *neonMachine) prefetch(line address)         { m.gnu("prfm pldl1keep, %s", neonAddress(line)) }

func (m *neonMachine) loadFirst(dst vector, from, bytes word) {
	m.labels++
	loaded := fmt.Sprint("first", m.labels)
	m.gnu("ldr s%d, [x%d]", dst, from)
	for lane := 1; lane < 3; lane++ {
		m.jumpIf(bytes, equal, 4*lane, loaded)
		m.gnu("ldr w%d, %s; mov v%d.s[%d], w%[1]d", scratchWord, neonAddress(from.at(4*lane)), dst, lane)
	}
	m.label(loaded)
}

func (m *neonMachine) storeLane0(v vector, size laneSize, to address) {
	m.gnu("str %s%d, %s", size.letter(), v, neonAddress(to))
}

func (m *neonMachine) gather(dst vector, size laneSize, array word, indices address) {
	m.moveElements("ldr", "ld1", dst, size, array, indices)
}

func (m *neonMachine) scatter(v vector, size laneSize, array word, indices address) {
	m.moveElements("str", "st1", v, size, array, indices)
}

// moveElements moves each lane of v to or from the element that its index names. Only the first lane has an
// instruction that scales an index. Loading it clears the others, so that v's last value is not waited for.
func (m *neonMachine) moveElements(first, other string, v vector, size laneSize, array word, indices address) {
	scaled := fmt.Sprintf("x%d, x%d, lsl #%d", array, scratchWord, bits.TrailingZeros(uint(size)))
	for lane := range 16 / int(size) {
		m.loadWord(scratchWord, 4, indices.base.at(indices.offset+4*lane))
		if lane == 0 {
			m.gnu("%s %s%d, [%s]", first, size.letter(), v, scaled)
		} else {
			m.gnu("add x%d, %s; %s {v%d.%s}[%d], [x%[1]d]", scratchWord, scaled, other, v, size.letter(), lane)
		}
	}
}

func (m *neonMachine) apply(op vectorOp, size laneSize, dst, a vector, b source) {
	switch b := b.(type) {
	case vector:
		m.gnu("%s v%d.%s, v%d.%[3]s, v%[5]d.%[3]s", neonOps[op][0], dst, cmp.Or(neonOps[op][1], size.arrangement()), a, b)
	case address:
		m.load(scratchVector, b)
		m.apply(op, size, dst, a, vector(scratchVector))
	}
}

func (m *neonMachine) reduce(op vectorOp, size laneSize, v vector) {
	for half := 8; half >= int(size); half /= 2 {
		m.gnu("ext v%d.16b, v%d.16b, v%[2]d.16b, #%d", scratchVector, v, half)
		m.apply(op, size, v, v, vector(scratchVector))
	}
}
