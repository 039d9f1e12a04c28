package main

import (
	"fmt"
	"slices"
)

// This file is the loops of asm.ExactLoops.

const (
	boundsSignature = "(x, y *byte, n int) (greatest, least uint64)"
	splitSignature  = "(x, y *byte, n int, parts *byte)"
	exactGrainBytes = 64
	// prefetchAhead is a block of package exact. Split prefetches the next one, while it has loads to spare.
	prefetchAhead = 8 << 10
)

// terms emits them, for the elements of x or for their products with those of y.
type terms struct {
	machine
	products bool
}

// exactLoops returns Bounds, and Split for each number of parts.
func exactLoops(set isa, products bool) (bounds function, split []function) {
	name := map[bool]string{false: "Sum", true: "Dot"}[products] + set.name
	for parts := 2; parts <= set.mostParts; parts++ {
		split = append(split, function{fmt.Sprint("split", parts, name), splitSignature, set, func(m machine) { terms{m, products}.split(parts) }})
	}
	return function{"bounds" + name, boundsSignature, set, func(m machine) { terms{m, products}.bounds() }}, split
}

// each emits the loops over the terms: one that takes two grains a turn, and one for a last grain. use is
// given each vector of a turn, which it may overwrite, and its place in the turn.
func (t terms) each(prefetches bool, use func(term vector, i int)) {
	inputs, left, term, bytes := []word{t.argument("x")}, t.argument("n"), t.newVector(), t.set().bytes
	if t.products {
		inputs = append(inputs, t.argument("y"))
	}
	for _, turn := range []int{2 * exactGrainBytes, exactGrainBytes} {
		whileAtLeast(t, fmt.Sprint("terms", turn), left, turn, inputs, func() {
			for i := range turn / bytes {
				t.load(term, inputs[0].at(i*bytes))
				if t.products {
					t.apply(multiplyFloats, 8, term, term, inputs[1].at(i*bytes))
				}
				use(term, i)
			}
			for line := 0; prefetches && line < turn; line += exactGrainBytes {
				for _, input := range inputs {
					t.prefetch(input.at(prefetchAhead + line))
				}
			}
		})
	}
}

func (t terms) bounds() {
	// A vector integer operation may take two cycles, so one pair of accumulators would halve the speed.
	count, allOnes := max(2, exactGrainBytes/t.set().bytes), t.newWord()
	greatest, least, minusOne := zeros(t, count), newVectors(t, count), t.newVector()
	t.setWord(allOnes, -1)
	for _, v := range append(least, minusOne) {
		t.splat(v, 8, allOnes)
	}
	t.each(false, func(term vector, i int) {
		t.apply(addUint64s, 8, term, term, term)
		t.apply(maxUint32s, 8, greatest[i%count], greatest[i%count], term)
		t.apply(addUint64s, 8, term, term, minusOne)
		t.apply(minUint32s, 8, least[i%count], least[i%count], term)
	})
	t.setResult("greatest", reduceAll(t, maxUint32s, 8, greatest))
	t.setResult("least", reduceAll(t, minUint32s, 8, least))
}

func (t terms) split(count int) {
	parts, bits := t.argument("parts"), t.newWord()
	addends, sums, rounded := newVectors(t, count), zeros(t, count), t.newVector()
	for i, addend := range addends {
		t.loadWord(bits, 8, parts.at(8*i))
		t.splat(addend, 8, bits)
	}
	t.each(true, func(term vector, _ int) {
		for i, addend := range slices.Backward(addends) {
			t.apply(addFloats, 8, rounded, term, addend)
			t.apply(addUint64s, 8, sums[i], sums[i], rounded)
			if i > 0 {
				t.apply(subtractFloats, 8, rounded, rounded, addend)
				t.apply(subtractFloats, 8, term, term, rounded)
			}
		}
	})
	for i, sum := range sums {
		t.reduce(addUint64s, 8, sum)
		t.storeLane0(sum, 8, parts.at(8*i))
	}
}
