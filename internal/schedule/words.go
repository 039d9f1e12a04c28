package schedule

import "slices"

// This file is how a wide rendezvous joins one word from each rank.

// HopWords is the most words that a child sends in a hop, which is all that a slot's line holds.
const HopWords = 3

// FoldsWords reports whether a rendezvous of one word follows the one tree. A wide one
// sends a word for each maximal subtree of a child, so it need not be aligned.
func (p *Plan) FoldsWords() bool {
	return p.Aligned || p.Wide() && slices.Max(p.reductions.widths) <= HopWords
}

// A WordFold is a block's Fold on single words. They lie in one array, in which
// each child has HopWords places.
type WordFold struct {
	Joins []Join
	// Results are the places of the block's own words, once the joins are done.
	Results []uint8
}

// A Join puts left ∘ right in the place of Left.
type Join struct{ Left, Right uint8 }

// foldWords returns each block's WordFold, by level and index.
func (p *Plan) foldWords(t OneTree) (folds [][]WordFold) {
	byTree := p.FoldsWords()
	for _, l := range p.Levels {
		ofLevel := make([]WordFold, len(l.Blocks))
		for i, b := range l.Blocks {
			if byTree {
				ofLevel[i] = t.foldWords(p.Top.Range, b)
			} else {
				ofLevel[i] = foldWordsInTurn(len(b.Children))
			}
		}
		folds = append(folds, ofLevel)
	}
	return folds
}

func (t OneTree) foldWords(all Range, b Block) (f WordFold) {
	places := map[Range]uint8{}
	for i, child := range b.Children {
		for word, subtree := range t.cover(nil, all, child) {
			places[subtree] = uint8(i*HopWords + word)
		}
	}
	var value func(node Range) uint8
	value = func(node Range) uint8 {
		if place, sent := places[node]; sent {
			return place
		}
		mid := t.split(node)
		join := Join{value(Range{node.Lo, mid}), value(Range{mid, node.Hi})}
		f.Joins = append(f.Joins, join)
		return join.Left
	}
	for _, subtree := range t.cover(nil, all, b.Range) {
		f.Results = append(f.Results, value(subtree))
	}
	return f
}

// foldWordsInTurn serves only an operator whose bracketing does not matter.
func foldWordsInTurn(children int) WordFold {
	f := WordFold{Results: []uint8{0}}
	for i := 1; i < children; i++ {
		f.Joins = append(f.Joins, Join{0, uint8(i * HopWords)})
	}
	return f
}
