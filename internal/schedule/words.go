package schedule

import "slices"

// This file is how one word from each rank is joined, in a wide rendezvous or in a started call.

// HopWords is the most words that a child sends in a hop, which is all that a slot's line holds.
const HopWords = 3

// FoldsWords reports whether a rendezvous of one word follows the one tree. A wide one
// sends a word for each maximal subtree of a child, so it need not be aligned.
func (p *Plan) FoldsWords() bool {
	return p.Aligned || p.Wide() && slices.Max(p.reductions.widths) <= HopWords
}

// Words has HopWords places for each child of a block.
type Words = [MostChildren * HopWords]uint64

// A WordFold is a block's Fold on single words.
type WordFold struct {
	Joins []Join
	// Results are the places of the block's own words, once the joins are done. The first is place 0.
	Results []uint8
}

// A Join puts left ∘ right in the place of Left.
type Join struct{ Left, Right uint8 }

// Apply does the joins.
func (f *WordFold) Apply(words *Words, op func(left, right uint64) uint64) {
	for _, j := range f.Joins {
		words[j.Left] = op(words[j.Left], words[j.Right])
	}
}

// WordFold returns the fold of rank's block at a level.
func (p *Plan) WordFold(level, rank int) *WordFold {
	return &p.wordFolds()[level][p.Block(level, rank).index]
}

func (p *Plan) foldWords() [][]WordFold {
	folds, byTree := make([][]WordFold, len(p.Levels)), p.FoldsWords()
	for level, l := range p.Levels {
		for i, b := range l.Blocks {
			f := WordFold{Results: []uint8{0}}
			if byTree {
				f = p.reductions.ofBlock[level][i].onWords()
			}
			for child := 1; child < len(b.Children) && !byTree; child++ { // for an operator whose bracketing does not matter
				f.Joins = append(f.Joins, Join{0, uint8(child * HopWords)})
			}
			folds[level] = append(folds[level], f)
		}
	}
	return folds
}

// onWords turns each merge into a join, which leaves its result in the place of its left operand.
func (f *Fold) onWords() (w WordFold) {
	tiles := make([]uint8, f.tiles) // the place that stands for each
	place := func(o operand) uint8 {
		if o.source == inTiles {
			return tiles[o.index]
		}
		return uint8(o.source*HopWords + o.index)
	}
	for _, m := range f.merges {
		if m.right.source != nowhere {
			w.Joins = append(w.Joins, Join{place(m.left), place(m.right)})
		}
		if m.out.source == inTiles {
			tiles[m.out.index] = place(m.left)
		} else {
			w.Results = append(w.Results, place(m.left))
		}
	}
	return w
}
