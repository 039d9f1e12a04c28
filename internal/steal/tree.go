package steal

import (
	"math/bits"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
)

// A Table is what the members of one communicator share.
type Table struct {
	lowest []*node // each member's block at level 0
	places []int   // each member's index among the children of its lowest block
}

// A node is a block of the plan, or a leaf, which is a member.
type node struct {
	_ elem.Pad
	// word is a leaf's piece. In a block it is a loop's number, above a mark for each
	// child. Any member may swap it.
	word atomic.Uint64
	// The rest does not change once the members have met. Each member writes its own leaf into children.
	parent   *node
	children []*node
	level    int // of a block, in the plan
	place    int // the node's index among its parent's children
	_        elem.Pad
}

// A markSet has a bit for each child of a block.
type markSet uint16

const (
	markBits = 16
	_        = uint(markBits - schedule.MostChildren)
)

// NewTable returns the table of a plan's ranks.
func NewTable(plan *schedule.Plan) *Table {
	t := &Table{lowest: make([]*node, plan.Size), places: make([]int, plan.Size)}
	t.addBlock(plan, len(plan.Levels)-1, 0)
	return t
}

// addBlock makes the block that holds rank at a level, and all those under it.
func (t *Table) addBlock(plan *schedule.Plan, level, rank int) *node {
	children := plan.Block(level, rank).Children
	block := &node{level: level, children: elem.Padded[*node](len(children))}
	for place, ranks := range children {
		if level == 0 {
			t.lowest[ranks.Lo], t.places[ranks.Lo] = block, place
			continue
		}
		child := t.addBlock(plan, level-1, ranks.Lo)
		child.parent, child.place = block, place
		block.children[place] = child
	}
	return block
}

// Join returns rank's side of the table. Each rank calls it itself, once, so that its
// piece is in memory near it.
func (t *Table) Join(rank int) *Member {
	m := &Member{rank: rank, loop: loop{members: len(t.lowest)}}
	m.leaf.parent, m.leaf.place = t.lowest[rank], t.places[rank]
	m.leaf.parent.children[m.leaf.place] = &m.leaf
	for at := &m.leaf; at.parent != nil; at = at.parent {
		m.places = append(m.places, at.place)
	}
	return m
}

func (n *node) isLeaf() bool { return n.children == nil }
func (n *node) piece() piece { return piece(n.word.Load()) }

// marks returns a block's marks in the loop with this number.
func (n *node) marks(number uint64) markSet { return n.marksIn(n.word.Load(), number) }

func (n *node) marksIn(word, number uint64) markSet {
	if (word^number<<markBits)>>markBits != 0 { // step: steal.stale
		return 1<<len(n.children) - 1
	}
	return markSet(word)
}

// hasWork reports whether n should be marked.
func (n *node) hasWork(number uint64) bool {
	if n.isLeaf() {
		return n.piece().len() > 0
	}
	return n.marks(number) != 0
}

// descend follows marks down, to a leaf or to a block with none. In each block it takes
// the first mark from the thief's own place at that level on, so that thieves spread out.
func (n *node) descend(number uint64, places []int) *node {
	for !n.isLeaf() {
		marks, from := n.marks(number), places[n.level]
		if marks == 0 {
			break
		}
		further := bits.TrailingZeros16(bits.RotateLeft16(uint16(marks), -from))
		n = n.children[(from+further)%markBits]
	}
	return n
}

// correctMarks makes n's mark say whether it has work, and then those of the blocks above it.
func (n *node) correctMarks(number uint64) {
	for ; n.parent != nil; n = n.parent {
		n.correctMark(number)
	}
}

func (n *node) correctMark(number uint64) {
	block, mark := n.parent, markSet(1)<<n.place
	for {
		word := block.word.Load()
		marks := block.marksIn(word, number)
		if (marks&mark != 0) == n.hasWork(number) { // step: steal.look
			return
		}
		block.word.CompareAndSwap(word, number<<markBits|uint64(marks^mark))
	}
}
