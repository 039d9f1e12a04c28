package schedule

import (
	"cmp"
	"math/bits"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/topo"
)

// A Plan is how the ranks of one communicator lie on the machine. It does not change.
//
// A rendezvous follows a binary tree over runs of consecutive ranks, whose upper nodes
// are cut where sockets, NUMA nodes and L3s end. So each boundary is crossed once,
// and as late as can be. That tree need not be the one tree of reductions: see Fold.
type Plan struct {
	Size int
	Grid topo.Cart
	Top  *Node
	// Levels cut the tree into groups of up to four stages, for the lent and eager forms.
	Levels []Level
	// Aligned says that every node is also a node of the one tree.
	Aligned bool
	// PerL3 is the most ranks that share an L3.
	PerL3  int
	Tuning *tuning.Table

	gaps       []Distance // before each rank
	nodes      []*Node
	reductions *bracketing
	scans      func() *bracketing
	wordFolds  func() [][]WordFold // by level and index
	sides      func() [][]int
	corners    func() [][]halo.Neighbour
}

// A Distance is the widest boundary between two cores.
type Distance int

// The distances.
const (
	SameL3 Distance = iota
	OtherL3
	OtherNode
	OtherSocket
)

// Between returns the distance between two CPUs.
func Between(a, b topo.CPU) Distance {
	switch {
	case a.Socket != b.Socket:
		return OtherSocket
	case a.Node != b.Node:
		return OtherNode
	case a.L3 != b.L3:
		return OtherL3
	}
	return SameL3
}

// A Node joins ranks [Lo, Mid) with ranks [Mid, Hi). A leaf is one rank.
type Node struct {
	Range
	Mid         int
	Left, Right *Node // nil in a leaf
	Distance    Distance
	Depth       int // below the top

	id      int
	height  int  // above the nodes of a lesser distance
	isChild bool // of a block
}

// Halves returns the half of n that holds rank, and the other.
func (n *Node) Halves(rank int) (own, other *Node) {
	if rank < n.Mid {
		return n.Left, n.Right
	}
	return n.Right, n.Left
}

// Peer returns the member of the other half that rank reads. A short half is read round-robin.
func (n *Node) Peer(rank int) int {
	own, other := n.Halves(rank)
	place := rank - own.Lo
	if place >= other.Len() {
		place %= other.Len()
	}
	return other.Lo + place
}

// Readers returns the ranks whose Peer is rank.
func (n *Node) Readers(rank int) (readers []int) {
	own, other := n.Halves(rank)
	for reader := other.Lo + rank - own.Lo; reader < other.Hi; reader += own.Len() { // step: readers.each
		readers = append(readers, reader)
	}
	return readers
}

// A Seat is one rank's way up the tree.
type Seat struct {
	Rank int
	// Stages has the nodes above the rank, from the bottom. A lone rank has its leaf.
	Stages []*Node
	// Wide says that the plan is wide.
	Wide bool
	// Hops are the rank's, if the plan is wide.
	Hops []Hop

	needs []int // scratch for Work
}

// Seat returns rank's seat.
func (p *Plan) Seat(rank int) Seat {
	if p.Size == 1 {
		return Seat{Rank: rank, Stages: []*Node{p.Top}}
	}
	var stages []*Node
	for n := p.Top; n.Left != nil; n, _ = n.Halves(rank) {
		stages = append(stages, n)
	}
	slices.Reverse(stages)
	seat := Seat{Rank: rank, Stages: stages, Wide: p.Wide()}
	if seat.Wide {
		seat.Hops = p.Hops(&seat)
	}
	return seat
}

// NewPlan returns the plan of a grid whose ranks sit on these CPUs. If cpus is nil
// they may be anywhere. Up to perL3 of them share an L3.
func NewPlan(grid topo.Cart, cpus []topo.CPU, perL3 int, row *tuning.Row) *Plan {
	p := &Plan{Size: grid.Size(), Grid: grid, PerL3: min(perL3, grid.Size()), Aligned: true}
	tree := OneTree(grid.Dims())
	p.gaps = gapsBetween(cpus, p.Size)
	b := builder{p, tree, tree.depths(p.Size)}
	p.Top = b.node(Range{0, p.Size}, 0)
	p.Levels = p.cutLevels()
	p.reductions = p.bracket(tree)
	p.scans = sync.OnceValue(func() *bracketing { return p.bracket(OneTree{p.Size}) })
	p.wordFolds = sync.OnceValue(p.foldWords)
	p.sides = sync.OnceValue(func() [][]int { return halo.Sides(grid) })
	p.corners = sync.OnceValue(func() [][]halo.Neighbour { return halo.Neighbours(grid) })
	p.Tuning = tuning.NewTable(row, p.shape(cpus != nil))
	return p
}

// gapsBetween returns the distance before each of n ranks, whose CPUs may be nil.
func gapsBetween(cpus []topo.CPU, n int) []Distance {
	gaps := make([]Distance, n)
	for rank := 1; rank < len(cpus); rank++ {
		gaps[rank] = Between(cpus[rank-1], cpus[rank])
	}
	return gaps
}

// shape sums the plan up, as rank 0 sees it.
func (p *Plan) shape(placed bool) tuning.Shape {
	seat, widest := p.Seat(0), SameL3
	s := tuning.Shape{
		Ranks: p.Size, PerL3: p.PerL3, Dims: len(p.Grid.Dims()), Placed: placed, Wide: p.Wide(),
		Levels: len(p.Levels), Stages: len(seat.Stages), Operands: len(p.reductions.ofBlock[len(p.Levels)-1][0].merges) + 1,
		CrossesL3s: p.Top.Distance > SameL3, CrossesSockets: p.Top.Distance == OtherSocket,
	}
	for _, h := range seat.Hops {
		s.Sources += len(h.Sources)
	}
	for _, node := range seat.Stages {
		if node.Distance > widest {
			widest, s.Boundaries = node.Distance, s.Boundaries+1
		}
	}
	if p.Size > 1 {
		s.Subtrees = max(len(p.reductions.ofNode[p.Top.Left.id].Cover), len(p.reductions.ofNode[p.Top.Right.id].Cover))
	}
	return s
}

// MostPerL3 returns the most of these CPUs that share an L3.
func MostPerL3(cpus []topo.CPU) (most int) {
	counts := map[int]int{}
	for _, cpu := range cpus {
		counts[cpu.L3]++
		most = max(most, counts[cpu.L3])
	}
	return most
}

// Flat reports whether the plan has one level: at most 16 ranks, in one L3.
func (p *Plan) Flat() bool { return len(p.Levels) == 1 }

type builder struct {
	*Plan
	tree OneTree
	// depths says how deep in the one tree the gap before each rank is closed.
	depths []int
}

func (b *builder) node(r Range, depth int) *Node {
	n := &Node{Range: r, Mid: r.Hi, Depth: depth, id: len(b.nodes)}
	b.nodes = append(b.nodes, n)
	if r.Len() == 1 {
		return n
	}
	n.Distance = slices.Max(b.gaps[r.Lo+1 : r.Hi])
	n.Mid = b.cut(r, n.Distance)
	n.Left, n.Right = b.node(Range{r.Lo, n.Mid}, depth+1), b.node(Range{n.Mid, r.Hi}, depth+1)
	n.height = 1
	for _, half := range []*Node{n.Left, n.Right} {
		if half.Distance == n.Distance {
			n.height = max(n.height, half.height+1)
		}
	}
	return n
}

// cut chooses one of the widest gaps in r. It follows the one tree where it can,
// and otherwise comes as near to that as it can without adding a stage.
func (b *builder) cut(r Range, widest Distance) int {
	if b.tree.hasNode(r, b.Size) && b.gaps[b.tree.Split(r)] == widest {
		return b.tree.Split(r)
	}
	b.Aligned = false
	var cuts []int
	for rank := r.Lo + 1; rank < r.Hi; rank++ {
		if b.gaps[rank] == widest {
			cuts = append(cuts, rank)
		}
	}
	half := 1 << (bits.Len(uint(len(cuts))) - 1) // the most pieces that either side may get
	return slices.MinFunc(cuts[len(cuts)-half:half], func(x, y int) int { return cmp.Compare(b.depths[x], b.depths[y]) })
}

// A Level divides the ranks into blocks. The last level has just one.
type Level struct {
	Blocks []Block
	of     []int32 // each rank's block
	// narrowest is the fewest ranks in a block of more than one.
	narrowest int
}

// A Block is a node of the tree. Its children are blocks of the level below, or single ranks.
type Block struct {
	Range
	Children []Range
	index    int
}

// childOf returns the index of the child that holds rank.
func (b *Block) childOf(rank int) (i int) {
	for b.Children[i].Hi <= rank {
		i++
	}
	return i
}

// Block returns the block that holds rank at a level.
func (p *Plan) Block(level, rank int) *Block {
	l := &p.Levels[level]
	return &l.Blocks[l.of[rank]]
}

// Leads returns for how many levels below the top, from the bottom, rank is first in its block.
func (p *Plan) Leads(rank int) (levels int) {
	for levels < len(p.Levels)-1 && p.Block(levels, rank).Lo == rank {
		levels++
	}
	return levels
}

// A level has at most 16 children to a block: beyond that, everyone reading
// everyone costs more than another level.
const (
	// MostStages is the most stages that a level has.
	MostStages = 4
	// MostChildren is the most children that a block has.
	MostChildren = 1 << MostStages
)

// cutLevels ends a level wherever the distance grows, and evenly in between.
func (p *Plan) cutLevels() []Level {
	var tallest [OtherSocket + 1]int
	for _, n := range p.nodes {
		tallest[n.Distance] = max(tallest[n.Distance], n.height)
	}
	var first, stages [OtherSocket + 1]int // each distance's first level, and its stages to a level
	count := 0
	for d, height := range tallest {
		levels := Ceil(height, MostStages)
		first[d], stages[d] = count, Ceil(height, max(1, levels))
		count += levels
	}
	levelOf := func(n *Node) int {
		if n.Left == nil {
			return -1
		}
		return first[n.Distance] + (n.height-1)/stages[n.Distance]
	}
	// each calls f on the largest nodes under n that are complete by a level.
	var each func(n *Node, level int, f func(*Node))
	each = func(n *Node, level int, f func(*Node)) {
		if levelOf(n) <= level {
			f(n)
			return
		}
		each(n.Left, level, f)
		each(n.Right, level, f)
	}

	levels := make([]Level, max(1, count))
	for level := range levels {
		l := &levels[level]
		l.of, l.narrowest = make([]int32, p.Size), p.Size
		each(p.Top, level, func(n *Node) {
			b := Block{Range: n.Range, index: len(l.Blocks)}
			each(n, level-1, func(child *Node) {
				b.Children, child.isChild = append(b.Children, child.Range), true
			})
			for rank := n.Lo; rank < n.Hi; rank++ {
				l.of[rank] = int32(b.index)
			}
			if b.Len() > 1 {
				l.narrowest = min(l.narrowest, b.Len())
			}
			l.Blocks = append(l.Blocks, b)
		})
	}
	return levels
}

// Ceil is a / b, rounded up.
func Ceil(a, b int) int { return a/b + min(1, a%b) }
