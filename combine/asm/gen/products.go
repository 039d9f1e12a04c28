package main

import "fmt"

// This file is the loops of asm.Products.

const (
	dotSignature    = "(x, y *byte, n int, lanes *byte) (sum uint64)"
	matVecSignature = "(dst, a, x *byte, n, rows, stride int)"
	axpbySignature  = "(dst, x, y *byte, n int, a, b uint64)"
	sparseSignature = "(dst, x, val, col, row, depth *byte, groups int)"
	groupRows       = 8
)

// products emits them for one type.
type products struct {
	machine
	size laneSize
}

// productLoops lists them, in the order of the fields of asm.Products.
func productLoops(set isa, size laneSize) []function {
	loop := func(name string, set isa, signature string, body func(products)) function {
		return function{fmt.Sprintf("%sFloat%d%s", name, 8*size, set.name), signature, set, func(m machine) { body(products{m, size}) }}
	}
	// Loading x a lane at a time is what limits Sparse, so wider vectors gain nothing. A gather instruction is slower still.
	forSparse := set
	if set == avx512 {
		forSparse = avx2
	}
	return []function{
		loop("dot", set, dotSignature, products.dot),
		loop("matVec", set, matVecSignature, products.matVec),
		loop("axpby", set, axpbySignature, products.axpby),
		loop("sparse", forSparse, sparseSignature, products.sparse),
	}
}

func (p products) dot() {
	x, y, n, saved := p.argument("x"), p.argument("y"), p.argument("n"), p.argument("lanes")
	bytes := p.set().bytes
	lanes := zeros(p, foldBlockBytes/bytes)
	p.jumpIf(saved, equal, 0, "loaded")
	for i, v := range lanes {
		p.load(v, saved.at(i*bytes))
	}
	p.label("loaded")
	p.addProducts("all", lanes, x, y, n)
	p.jumpIf(saved, equal, 0, "stored")
	for i, v := range lanes {
		p.store(v, saved.at(i*bytes))
	}
	p.label("stored")
	p.setResult("sum", reduceAll(p, addFloats, p.size, lanes))
}

// matVec has a loop for each number of lanes. A short row leaves the later lanes at +0, so it need not add them up.
func (p products) matVec() {
	dst, a, x := p.argument("dst"), p.argument("a"), p.argument("x")
	n, rows, stride := p.argument("n"), p.argument("rows"), p.argument("stride")
	for width := p.set().bytes; width <= foldBlockBytes; width *= 2 {
		name := fmt.Sprint("in", width)
		if width < foldBlockBytes {
			p.jumpIf(n, atLeast, width+1, name+"TooNarrow")
		}
		repeat(p, name+"Rows", rows, func() {
			lanes := zeros(p, width/p.set().bytes)
			p.addProducts(name, lanes, copyOf(p, a), copyOf(p, x), copyOf(p, n))
			p.storeLane0(reduceAll(p, addFloats, p.size, lanes), p.size, dst.at(0))
			p.addConstant(dst, int(p.size))
			p.addWord(a, stride)
		})
		if width < foldBlockBytes {
			p.jump("done")
			p.label(name + "TooNarrow")
		}
	}
	p.label("done")
}

// addProducts adds the products of n bytes of x and y to their lanes, and overwrites those three words. Its labels start with name.
// A lane starts at +0 and so is never -0. Hence it does no harm to add +0 to those that a partial vector does not reach.
func (p products) addProducts(name string, lanes []vector, x, y, n word) {
	bytes, product, partial := p.set().bytes, p.newVector(), p.newVector()
	addVector := func(i int) {
		p.load(product, x.at(i*bytes))
		p.apply(multiplyFloats, p.size, product, product, y.at(i*bytes))
		p.apply(addFloats, p.size, lanes[i], lanes[i], product)
	}
	whileAtLeast(p, name+"Blocks", n, len(lanes)*bytes, []word{x, y}, func() {
		for i := range lanes {
			addVector(i)
		}
	})
	p.jumpIf(n, equal, 0, name+"Added")

	odd := copyOf(p, n)
	p.keepLowBits(odd, bytes)
	p.dropLowBits(n, bytes)
	p.zero(partial)
	p.jumpIf(odd, equal, 0, name+"Vectors")
	for _, operand := range []struct {
		from word
		into vector
	}{{x, partial}, {y, product}} {
		last := copyOf(p, operand.from)
		p.addWord(last, n)
		p.loadFirst(operand.into, last, odd)
	}
	p.apply(multiplyFloats, p.size, partial, partial, product)

	// The whole vectors go to the first lanes, and the partial one to the next.
	p.label(name + "Vectors")
	for i := range len(lanes) - 1 {
		p.jumpIf(n, equal, i*bytes, fmt.Sprint(name, "Partial", i))
		addVector(i)
	}
	for i := len(lanes) - 1; i >= 0; i-- {
		p.label(fmt.Sprint(name, "Partial", i))
		p.apply(addFloats, p.size, lanes[i], lanes[i], partial)
		if i > 0 {
			p.jump(name + "Added")
		}
	}
	p.label(name + "Added")
}

func (p products) axpby() {
	dst, x, y, n := p.argument("dst"), p.argument("x"), p.argument("y"), p.argument("n")
	bytes, a, b, by, last := p.set().bytes, p.newVector(), p.newVector(), p.newVector(), p.newVector()
	p.splat(a, p.size, p.argument("a"))
	p.splat(b, p.size, p.argument("b"))
	compute := func(result vector, x, y address) {
		p.apply(multiplyFloats, p.size, result, a, x)
		p.apply(multiplyFloats, p.size, by, b, y)
		p.apply(addFloats, p.size, result, result, by)
	}
	end := func(of word) address {
		w := copyOf(p, of)
		p.addWord(w, n)
		return w.at(-bytes)
	}
	// The last vector may overlap the one before. It is computed first, since dst may be an input.
	compute(last, end(x), end(y))
	lastOfDst := end(dst)
	for _, count := range []int{4, 1} {
		whileAtLeast(p, fmt.Sprint("by", count), n, count*bytes, []word{dst, x, y}, func() {
			results := newVectors(p, count)
			for i, result := range results {
				compute(result, x.at(i*bytes), y.at(i*bytes))
			}
			for i, result := range results {
				p.store(result, dst.at(i*bytes))
			}
		})
	}
	p.store(last, lastOfDst)
}

func (p products) sparse() {
	const index = 4 // bytes
	dst, x, val, col := p.argument("dst"), p.argument("x"), p.argument("val"), p.argument("col")
	row, depth, steps := p.argument("row"), p.argument("depth"), p.newWord()
	bytes := p.set().bytes
	lanes := bytes / int(p.size)
	repeat(p, "groups", p.argument("groups"), func() {
		sums, product := zeros(p, groupRows/lanes), p.newVector()
		p.loadWord(steps, index, depth.at(0))
		p.jumpIf(steps, equal, 0, "summed")
		repeat(p, "steps", steps, func() {
			for i, sum := range sums {
				p.gather(product, p.size, x, col.at(i*lanes*index))
				p.apply(multiplyFloats, p.size, product, product, val.at(i*bytes))
				p.apply(addFloats, p.size, sum, sum, product)
			}
			p.addConstant(col, groupRows*index)
			p.addConstant(val, groupRows*int(p.size))
		})
		p.label("summed")
		for i, sum := range sums {
			p.scatter(sum, p.size, dst, row.at(i*lanes*index))
		}
		p.addConstant(row, groupRows*index)
		p.addConstant(depth, index)
	})
}
