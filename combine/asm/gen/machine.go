package main

import "slices"

// This file is a small portable assembly language. The loops of products.go and exact.go
// are written once in it, and x86_machine.go and neon_machine.go translate it.

// A word is a general register, and a vector is a vector register. Each belongs to one function.
type (
	word   int
	vector int
)

// An address is so many bytes from where a word points.
type address struct {
	base   word
	offset int
}

func (w word) at(offset int) address { return address{w, offset} }

// A source is a vector, or the address of one.
type source interface{ isSource() }

func (vector) isSource()  {}
func (address) isSource() {}

// A laneSize is the bytes in each lane of a vector: 4 or 8.
type laneSize int

// A vectorOp is an operation on each pair of lanes.
type vectorOp int

const (
	addFloats vectorOp = iota
	subtractFloats
	multiplyFloats
	addUint64s // this and the rest ignore the lane size that they are given
	maxUint32s
	minUint32s
)

// A relation compares two signed words.
type relation int

const (
	less relation = iota
	equal
	unequal
	atLeast
)

// A machine emits functions for one instruction set.
type machine interface {
	set() isa
	// begin starts a function, all of whose arguments and results are of eight bytes.
	begin(name, signature string)
	argument(name string) word
	// setResult sets a result to the low eight bytes of v.
	setResult(name string, v vector)
	end()
	// scope calls body, after which the words and vectors that it made are not used.
	scope(body func())

	label(name string)
	jump(label string)
	jumpIf(w word, is relation, constant int, label string)

	newWord() word
	setWord(dst word, constant int)
	copyWord(dst, src word)
	addWord(dst, src word)
	addConstant(dst word, constant int)
	// keepLowBits sets dst to its remainder by a power of two, and dropLowBits takes that remainder off.
	keepLowBits(dst word, powerOfTwo int)
	dropLowBits(dst word, powerOfTwo int)
	loadWord(dst word, size laneSize, from address)

	newVector() vector
	zero(dst vector)
	// splat sets every lane to the low bytes of w.
	splat(dst vector, size laneSize, w word)
	load(dst vector, from address)
	// loadFirst reads only so many bytes, a positive multiple of four that is less than a vector, and zeroes the rest.
	loadFirst(dst vector, from, bytes word)
	store(v vector, to address)
	storeLane0(v vector, size laneSize, to address)
	// gather sets each lane to the element of an array that the next uint32 at indices names, and scatter stores it there.
	gather(dst vector, size laneSize, array word, indices address)
	scatter(v vector, size laneSize, array word, indices address)
	// prefetch is a hint to read a line. It cannot fault.
	prefetch(line address)
	// apply emits dst = a op b.
	apply(op vectorOp, size laneSize, dst, a vector, b source)
	// reduce combines the second half of v's lanes into the first, until one is left.
	reduce(op vectorOp, size laneSize, v vector)
}

// A function is one that is written in this language.
type function struct {
	name, signature string
	set             isa
	body            func(m machine)
}

func (f function) emit(m machine) {
	m.begin(f.name, f.signature)
	f.body(m)
	m.end()
}

// functions lists all those of an instruction set. Its Level may also use a narrower set's.
func functions(set isa) []function {
	all := slices.Concat(productLoops(set, 4), productLoops(set, 8))
	for _, products := range []bool{false, true} {
		bounds, split := exactLoops(set, products)
		all = append(append(all, bounds), split...)
	}
	return slices.DeleteFunc(all, func(f function) bool { return f.set != set })
}

func newVectors(m machine, count int) []vector {
	all := make([]vector, count)
	for i := range all {
		all[i] = m.newVector()
	}
	return all
}

func zeros(m machine, count int) []vector {
	all := newVectors(m, count)
	for _, v := range all {
		m.zero(v)
	}
	return all
}

func copyOf(m machine, w word) word {
	dup := m.newWord()
	m.copyWord(dup, w)
	return dup
}

// reduceAll combines the second half of the vectors into the first, and so on down to the first lane of the first.
func reduceAll(m machine, op vectorOp, size laneSize, all []vector) vector {
	for half := len(all) / 2; half > 0; half /= 2 {
		for i := range half {
			m.apply(op, size, all[i], all[i], all[i+half])
		}
	}
	m.reduce(op, size, all[0])
	return all[0]
}

// whileAtLeast repeats body while left is step or more. Each turn takes step from left, and adds it to the pointers.
func whileAtLeast(m machine, label string, left word, step int, pointers []word, body func()) {
	m.jumpIf(left, less, step, label+"Done")
	m.label(label)
	body()
	for _, pointer := range pointers {
		m.addConstant(pointer, step)
	}
	m.addConstant(left, -step)
	m.jumpIf(left, atLeast, step, label)
	m.label(label + "Done")
}

// repeat repeats body as often as count says, which is once at least.
func repeat(m machine, label string, count word, body func()) {
	m.label(label)
	m.scope(body)
	m.addConstant(count, -1)
	m.jumpIf(count, unequal, 0, label)
}
