package schedule

// A rendezvous that carries little need not hear from one peer at a time, since a core
// can await many lines at once. A wide rendezvous takes all the stages of a level in
// one hop: a rank writes one line, and reads one from each other child of its block.

// A Hop is one rank's part in one level of a wide rendezvous.
type Hop struct {
	// Stage is the rank's first in the level. It writes the slot of that stage.
	Level, Stage int
	// Child is the one that the rank is in, of its block's children.
	Child int
	// Sources are those whom the rank would hear of if it went by stages, in that
	// order. So the peer of each stage comes before the rest of that peer's half.
	Sources []Source
	WordFold
}

// A Source is a rank that speaks for a child, in its slot of the node at a depth.
type Source struct {
	Rank         int32
	Child, Depth uint16
}

// Up to so many ranks have at most two stages, and a hop runs more instructions than those.
const mostNarrow = 4

// Wide reports whether a rendezvous goes by hops, if it carries little.
func (p *Plan) Wide() bool { return p.Size > mostNarrow }

// Hops returns a seat's hops, from the bottom. A level at which its block does not grow has none.
func (p *Plan) Hops(seat *Seat) (hops []Hop) {
	rank, stage := seat.Rank, 0
	for level := range p.Levels {
		b := p.Block(level, rank)
		if len(b.Children) == 1 {
			continue
		}
		h := Hop{level, stage, b.childOf(rank), make([]Source, 0, len(b.Children)-1), *p.WordFold(level, rank)} // step: wide.hop
		for ; stage < len(seat.Stages) && seat.Stages[stage].Len() <= b.Len(); stage++ {
			node := seat.Stages[stage]
			node.EachSource(node.Peer(rank), func(source int, at *Node) {
				h.Sources = append(h.Sources, Source{int32(source), uint16(b.childOf(source)), uint16(at.Depth)})
			})
		}
		hops = append(hops, h)
	}
	return hops
}

// EachSource calls f on the sources that speak for guide's half of n to whoever reads guide,
// each with the node of its slot. Both forms of a rendezvous publish those slots.
func (n *Node) EachSource(guide int, f func(rank int, at *Node)) {
	half, _ := n.Halves(guide)
	if half.isChild { // step: wide.descend
		f(guide, n)
		return
	}
	half.EachSource(guide, f)
	half.EachSource(half.Peer(guide), f)
}
