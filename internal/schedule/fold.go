package schedule

import (
	"math/bits"
	"slices"
)

// A OneTree is the bracketing of every reduction over a grid of these dimensions.
type OneTree []int

// Split returns where the left operand of a node ends.
func (t OneTree) Split(node Range) int {
	stride := 1
	for _, dim := range slices.Backward(t) {
		if node.Len() <= stride*dim {
			break
		}
		stride *= dim
	}
	return node.Lo + stride<<(bits.Len(uint(node.Len()/stride-1))-1)
}

// cover appends the maximal subtrees under node that lie inside r, from the left.
// For a run on a line there are at most 2·log n of them.
func (t OneTree) cover(found []Range, node, r Range) []Range {
	switch {
	case node.Hi <= r.Lo || r.Hi <= node.Lo:
		return found
	case r.Lo <= node.Lo && node.Hi <= r.Hi:
		return append(found, node)
	}
	mid := t.Split(node)
	return t.cover(t.cover(found, Range{node.Lo, mid}, r), Range{mid, node.Hi}, r)
}

// CoverAll returns the maximal subtrees of the leaves in some runs, which are in order.
func (t OneTree) CoverAll(size int, runs []Range) (found []Range) {
	for len(runs) > 0 {
		joined := runs[0]
		for runs = runs[1:]; len(runs) > 0 && runs[0].Lo == joined.Hi; runs = runs[1:] {
			joined.Hi = runs[0].Hi
		}
		found = t.cover(found, Range{0, size}, joined)
	}
	return found
}

func (t OneTree) hasNode(r Range, size int) bool {
	var room [2]Range
	return len(t.cover(room[:0], Range{0, size}, r)) == 1
}

// depths returns, for the gap before each rank, the depth of the node that closes it.
func (t OneTree) depths(size int) []int {
	depths := make([]int, size)
	var visit func(node Range, depth int)
	visit = func(node Range, depth int) {
		if node.Len() > 1 {
			mid := t.Split(node)
			depths[mid] = depth
			visit(Range{node.Lo, mid}, depth+1)
			visit(Range{mid, node.Hi}, depth+1)
		}
	}
	visit(Range{0, size}, 0)
	return depths
}

// A Fold joins the partial results of neighbouring runs of ranks.
//
// A run's partial result is the values of its maximal subtrees, one vector each,
// from the left. Whoever has those of several runs can combine the subtrees that
// have become siblings. So the bits are those of the one tree, wherever the runs end.
type Fold struct {
	// Cover is the maximal subtrees of the joined run.
	Cover  []Range
	merges []merge
	tiles  int
}

// A merge sets out = left ∘ right, or copies left if right is nowhere.
type merge struct{ out, left, right operand }

// An operand is a vector of one of the runs, of the tiles, or of the result.
type operand struct{ source, index int32 }

const (
	inTiles = -1 - iota
	inResult
	nowhere
)

// Fold returns the Fold of runs that have these covers. They are in order, and need not touch.
func (t OneTree) Fold(size int, covers ...[]Range) Fold {
	var inputs []operand
	var subtrees []Range
	for run, cover := range covers {
		for i := range cover {
			inputs = append(inputs, operand{int32(run), int32(i)})
		}
		subtrees = append(subtrees, cover...)
	}
	f := Fold{Cover: t.CoverAll(size, subtrees)}
	// value appends the merges that give node's value in out, unless that is the
	// next input, and returns where the value is. Tiles from free on are unused.
	var value func(node Range, out operand, free int32) operand
	value = func(node Range, out operand, free int32) operand {
		if node == subtrees[0] {
			input := inputs[0]
			subtrees, inputs = subtrees[1:], inputs[1:]
			return input
		}
		if out.source == inTiles {
			f.tiles = max(f.tiles, int(out.index)+1)
		}
		mid := t.Split(node)
		left := value(Range{node.Lo, mid}, operand{inTiles, free}, free)
		right := value(Range{mid, node.Hi}, operand{inTiles, free + 1}, free+1)
		f.merges = append(f.merges, merge{out, left, right})
		return out
	}
	for i, node := range f.Cover {
		out := operand{inResult, int32(i)}
		if found := value(node, out, 0); found != out {
			f.merges = append(f.merges, merge{out, found, operand{source: nowhere}})
		}
	}
	return f
}

// Vectors lie Stride bytes apart, from a Span on.
type Vectors struct {
	Span
	Stride int
}

// RunFrom does the fold on the n bytes that start at byte from of each vector of the runs. The result may lie in the first tile.
func (f *Fold) RunFrom(x Combiner, runs []Vectors, from int, out Vectors, n int) {
	if f.tiles > 0 {
		x.ReserveTiles(f.tiles * n)
	}
	place := func(o operand) Span {
		switch o.source {
		case inTiles:
			return Tiles().Plus(int(o.index) * n)
		case inResult:
			return out.Plus(int(o.index) * out.Stride)
		}
		return runs[o.source].Plus(from + int(o.index)*runs[o.source].Stride)
	}
	for i := range f.merges {
		if m := &f.merges[i]; m.right.source == nowhere {
			x.Copy(place(m.out), place(m.left), n)
		} else {
			x.Combine(place(m.out), place(m.left), place(m.right), n)
		}
	}
}

// A bracketing has the folds of a plan's nodes and blocks, by one tree.
type bracketing struct {
	ofNode  []Fold   // by id
	ofBlock [][]Fold // by level and index
	widths  []int    // by level: the most subtrees in a block's cover
}

func (b *bracketing) of(t *task) *Fold { return &b.ofBlock[t.level][t.block.index] }

func (p *Plan) bracket(t OneTree) *bracketing {
	b := &bracketing{ofNode: make([]Fold, len(p.nodes))}
	for id, n := range slices.Backward(p.nodes) { // a node comes before those under it
		if n.Left == nil {
			b.ofNode[id] = Fold{Cover: []Range{n.Range}}
		} else {
			b.ofNode[id] = t.Fold(p.Size, b.ofNode[n.Left.id].Cover, b.ofNode[n.Right.id].Cover)
		}
	}
	for _, l := range p.Levels {
		folds, width := make([]Fold, len(l.Blocks)), 1
		for i, block := range l.Blocks {
			covers := make([][]Range, len(block.Children))
			for c, child := range block.Children {
				covers[c] = t.cover(nil, p.Top.Range, child)
			}
			folds[i] = t.Fold(p.Size, covers...)
			width = max(width, len(folds[i].Cover))
		}
		b.ofBlock, b.widths = append(b.ofBlock, folds), append(b.widths, width)
	}
	return b
}
