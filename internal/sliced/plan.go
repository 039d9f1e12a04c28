// Package sliced moves and reduces large vectors: each rank takes one slice,
// and works on it straight in its peers' buffers.
//
// A plan cuts the butterfly's stages into levels, where the ranks' L3s, NUMA
// nodes and sockets end. A block is the ranks that have been joined by the end
// of a level, and its children are the blocks of the level before. Going up,
// the members of each block share out the vector, and each combines its slice
// of the children's results. Going down, each hands its slice of the answer to
// the member of each child that holds that position. Blocks are subtrees of the
// one tree, so the levels never change a result, and each boundary is crossed
// by one vector's worth rather than by one for every rank behind it.
//
// On a machine with one L3 there is one level, and data crosses once each way.
package sliced

import (
	"slices"

	"github.com/lockstep/lockstep/topo"
)

// maxStages bounds a level, and so a rank's sources, to 2⁶: beyond that,
// everyone reading everyone costs more than another level.
const maxStages = 6

// A Plan is the levels of one communicator. It does not change.
type Plan struct {
	butterfly topo.Butterfly
	size      int
	cuts      []int // the stages done by the end of each level
	narrowest int   // the fewest members of a block that keeps partial results
}

// NewPlan returns the levels of a grid whose ranks sit on these CPUs, or on
// unknown ones if cpus is nil.
func NewPlan(grid topo.Cart, cpus []topo.CPU) *Plan {
	b := grid.Butterfly()
	p := &Plan{butterfly: b, size: grid.Size(), narrowest: grid.Size()}
	bounds := []int{b.Stages()}
	if cpus != nil {
		bounds = append(bounds,
			p.inside(func(rank int) int { return cpus[rank].L3 }),
			p.inside(func(rank int) int { return cpus[rank].Node }),
			p.inside(func(rank int) int { return cpus[rank].Socket }))
	}
	slices.Sort(bounds)
	done := 0
	for _, bound := range bounds {
		for levels := (bound - done + maxStages - 1) / maxStages; levels > 0; levels-- {
			done += (bound - done + levels - 1) / levels
			p.cuts = append(p.cuts, done)
		}
	}
	if len(p.cuts) == 0 {
		p.cuts = []int{0}
	}
	for _, cut := range p.cuts {
		for lo, hi := 0, 0; hi < p.size; {
			if lo, hi = b.Block(hi, cut); hi-lo > 1 {
				p.narrowest = min(p.narrowest, hi-lo)
			}
		}
	}
	return p
}

// inside returns the most stages after which every block lies in one domain.
func (p *Plan) inside(domain func(rank int) int) int {
	for stage := range p.butterfly.Stages() {
		for rank := range p.size {
			if peer := p.butterfly.Step(rank, stage).Peer; peer != topo.NoRank && domain(peer) != domain(rank) {
				return stage
			}
		}
	}
	return p.butterfly.Stages()
}

// A block is ranks [lo, hi).
type block struct{ lo, hi int }

func (b block) size() int         { return b.hi - b.lo }
func (b block) has(rank int) bool { return b.lo <= rank && rank < b.hi }

// A level is one rank's part in a level of the plan.
type level struct {
	block
	// children starts with the rank's own, and goes on in an order that
	// differs from rank to rank, so that all do not fall on one at once.
	children []block
	merges   []merge
	tiles    int
}

// A merge is one node of the tree. Its operands index the children and, after
// them, the tiles. The last merge of a level gives its result.
type merge struct{ out, left, right int }

// A Part is one rank's part in a plan. Only that rank uses it.
type Part struct {
	*Plan
	rank   int
	levels []level
	views  [][]byte // the operands of the merges
}

// Part returns rank's part.
func (p *Plan) Part(rank int) *Part {
	part := &Part{Plan: p, rank: rank}
	below, operands := 0, 0
	for _, cut := range p.cuts {
		var l level
		l.lo, l.hi = p.butterfly.Block(rank, cut)
		l.compile(p.butterfly, rank, cut, below, 0)
		for i := range l.merges {
			for _, operand := range []*int{&l.merges[i].out, &l.merges[i].left, &l.merges[i].right} {
				if *operand < 0 {
					*operand = len(l.children) + ^*operand
				}
			}
		}
		part.levels, below = append(part.levels, l), cut
		operands = max(operands, len(l.children)+l.tiles)
	}
	part.views = make([][]byte, operands)
	return part
}

// compile appends the merges that give the block around rank after so many
// stages, using tiles from number tile on. It returns where that result is: a
// child's index, or a tile's complemented.
func (l *level) compile(b topo.Butterfly, rank, stages, below, tile int) int {
	if stages == below {
		lo, hi := b.Block(rank, below)
		l.children = append(l.children, block{lo, hi})
		return len(l.children) - 1
	}
	step := b.Step(rank, stages-1)
	near := l.compile(b, rank, stages-1, below, tile)
	if step.Peer == topo.NoRank {
		return near
	}
	m := merge{^tile, near, l.compile(b, step.Peer, stages-1, below, tile+1)}
	if rank >= step.Mid {
		m.left, m.right = m.right, m.left
	}
	l.merges, l.tiles = append(l.merges, m), max(l.tiles, tile+1)
	return m.out
}
