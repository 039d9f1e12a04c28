package schedule

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/tuning"
)

// Scan gives rank r's Dst the tree of a line over ranks 0…r, and Exscan over 0…r-1.
//
//	staged  s stages, in each of which a rank reads v; then up to log n combinations
//	lent    2k-1 phases; a rank reads v and writes v, and up to log n vectors enter a block
var (
	Scan   Algorithm = scan{}
	Exscan Algorithm = scan{exclusive: true}
)

type scan struct {
	byLevels
	exclusive bool
}

// A Prefix is the partial result of ranks [0, end). Like the digits of a binary
// counter, it is one full subtree for each bit of end, the largest at the bottom.
type Prefix struct {
	end, height int
	subtrees    [mostSubtrees]Span
	n           int // bytes in each
}

// mostSubtrees is enough for 2¹⁶ ranks, with one just pushed.
const mostSubtrees = 18

// NewPrefix returns an empty Prefix, for n bytes of each vector, and reserves its tiles.
func NewPrefix(x Combiner, ranks, n int) Prefix {
	x.ReserveTiles((bits.Len(uint(ranks)) + 2) * n)
	return Prefix{n: n}
}

// next returns the tile in which a value may wait to be pushed.
func (p *Prefix) next() Span { return p.tile(p.height) }

func (p *Prefix) tile(height int) Span { return Tiles().Plus((height + 1) * p.n) }

// Push adds the value of the subtree of the next so many ranks.
func (p *Prefix) Push(x Combiner, value Span, ranks int) {
	for carry := ranks; p.end&carry != 0; carry *= 2 {
		p.height--
		x.Combine(p.tile(p.height), p.subtrees[p.height], value, p.n)
		value = p.tile(p.height)
	}
	p.subtrees[p.height] = value
	p.height, p.end = p.height+1, p.end+ranks
}

// total combines the subtrees from the top down, into dst.
func (p *Prefix) total(x Combiner, dst Span) {
	if p.height == 0 {
		return
	}
	result := p.subtrees[p.height-1]
	for i := p.height - 2; i >= 0; i-- {
		x.Combine(Tiles(), p.subtrees[i], result, p.n)
		result = Tiles()
	}
	x.Copy(dst, result, p.n)
}

func (scan) Collective() tuning.Collective { return tuning.Scan }

// The ranks before a rank are the left halves that it hears from. By hops it would combine
// each child twice, and call the operator more than twice as often.
func (s scan) Stage(x Rendezvous, j *Job, seat *Seat) {
	by := j.scans()
	var top pending
	top.rendezvous(x, j, seat, by)
	p := NewPrefix(x, j.Size, j.Bytes)
	for stage := len(seat.Stages) - 1; stage >= 0; stage-- {
		if node := seat.Stages[stage]; seat.Rank >= node.Mid {
			for i, subtree := range by.ofNode[node.Left.id].Cover {
				p.Push(x, In(stage).Plus(i*j.Bytes), subtree.Len())
			}
		}
	}
	if !s.exclusive {
		p.Push(x, Src(seat.Rank), 1)
	}
	p.total(x, Dst(seat.Rank))
}

// Besides its block's result, a holder keeps the prefix of the ranks before the block.
func (scan) Lay(j *Job) { j.layLevels(j.Bytes, j.scans().widths, bits.Len(uint(j.Size-1))) }

// prefixOf returns where subtree i of the prefix before b is kept, for the byte at.
func (t *task) prefixOf(level int, b Range, i, at int) Span {
	return t.partial(level, b, at).Plus((t.widths[level] + i) * t.room(level))
}

func (s scan) Work(x Runner, j *Job, rank, phase int) {
	t := j.task(rank, phase)
	if t.rising {
		t.rise(x, j.scans().of(&t))
		return
	}
	for lo, hi := t.slice.Lo, 0; lo < t.slice.Hi && (t.top() || t.block.Len() > 1); lo = hi {
		hi = t.pieceEnd(lo, t.tile)
		p := NewPrefix(x, j.Size, hi-lo)
		p.end, p.height = t.block.Lo, bits.OnesCount(uint(t.block.Lo))
		for i := range p.height {
			p.subtrees[i] = t.prefixOf(t.level, t.block.Range, i, lo)
		}
		for _, child := range t.block.Children {
			if child.Len() == 1 {
				p.PassRank(x, child.Lo, lo, s.exclusive)
			} else {
				t.scanBlock(x, &p, child, lo)
			}
		}
	}
}

// PassRank gives a rank its answer, from byte at, and adds it to the prefix.
func (p *Prefix) PassRank(x Combiner, rank, at int, exclusive bool) {
	own := p.next()
	x.Copy(own, Src(rank).Plus(at), p.n) // first, since Dst may be Src
	if exclusive {
		p.total(x, Dst(rank).Plus(at))
	}
	p.Push(x, own, 1)
	if !exclusive {
		p.total(x, Dst(rank).Plus(at))
	}
}

// scanBlock gives a child its prefix, and adds it to the prefix of those that follow.
func (t *task) scanBlock(x Runner, p *Prefix, child Range, at int) {
	below := t.level - 1
	for i, subtree := range p.subtrees[:p.height] {
		x.Copy(t.prefixOf(below, child, i, at), subtree, p.n)
	}
	if child.Hi == t.block.Hi {
		return
	}
	for i, subtree := range t.scans().ofBlock[below][t.Block(below, child.Lo).index].Cover {
		x.Copy(p.next(), t.partial(below, child, at).Plus(i*t.room(below)), p.n) // so that it crosses once
		p.Push(x, p.next(), subtree.Len())
	}
}
