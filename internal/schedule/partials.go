package schedule

// This file is how the partial results of a staged reduction or scan ride with its rendezvous.

// A pending fold is one whose operands have arrived. It is done only once it is
// known where the result is needed, which saves a copy.
type pending struct {
	*Fold // or nil, if the result is just the first operand
	runs  [MostChildren]Vectors
}

func (j *Job) vectors(first Span) Vectors { return Vectors{first, j.Bytes} }

// into does the fold, on a part of each vector.
func (p *pending) into(x Runner, j *Job, out Span, part Range) {
	if p.Fold == nil {
		x.Copy(out, p.runs[0].Plus(part.Lo), part.Len())
		return
	}
	p.RunFrom(x, p.runs[:], part.Lo, j.vectors(out), part.Len())
}

// rendezvous is the whole rendezvous, by hops or by stages. It leaves p as the fold of the top, in a rank that gets the result.
func (p *pending) rendezvous(x Rendezvous, j *Job, seat *Seat, by *bracketing) {
	p.runs[0] = j.vectors(Src(seat.Rank))
	if j.ByHops {
		p.byHops(x, j, seat, by)
	} else {
		p.byStages(x, j, seat, by)
	}
}

// byStages is the butterfly. At each stage up to its last, the rank sends its half's
// partial result and gets the other half's.
func (p *pending) byStages(x Rendezvous, j *Job, seat *Seat, by *bracketing) {
	last := seat.lastStage(j.Root)
	for stage, node := range seat.Stages {
		if stage > last || node.Left == nil {
			x.Swap(stage)
			continue
		}
		mine := Src(seat.Rank)
		if stage > 0 || j.Root == Everyone || stage == last { // or else nobody reads it
			own, _ := node.Halves(seat.Rank)
			x.Reserve(stage, len(by.ofNode[own.id].Cover)*j.Bytes)
			p.into(x, j, Out(stage), Range{0, j.Bytes})
		}
		if stage > 0 {
			mine = Out(stage)
		}
		x.Swap(stage)
		p.Fold, p.runs[0], p.runs[1] = &by.ofNode[node.id], j.vectors(mine), j.vectors(In(stage))
		if seat.Rank >= node.Mid {
			p.runs[0], p.runs[1] = p.runs[1], p.runs[0]
		}
	}
}

// byHops takes a level at a time. In each hop up to that of its last stage, the rank
// sends its child's partial result and gets those of the other children.
func (p *pending) byHops(x Rendezvous, j *Job, seat *Seat, by *bracketing) {
	last, vectors := seat.lastStage(j.Root), 1
	for i := range seat.Hops {
		h := &seat.Hops[i]
		if h.Stage > last {
			x.Hop(i)
			continue
		}
		x.Reserve(h.Stage, vectors*j.Bytes)
		p.into(x, j, Out(h.Stage), Range{0, j.Bytes})
		x.Hop(i)
		p.Fold = &by.ofBlock[h.Level][j.Block(h.Level, seat.Rank).index]
		vectors = len(p.Cover)
		p.runs[h.Child] = j.vectors(Out(h.Stage))
		if i == 0 { // which is still in the rank's cache
			p.runs[h.Child] = j.vectors(Src(seat.Rank))
		}
		for source, from := range h.Sources {
			p.runs[from.Child] = j.vectors(Heard(i, source))
		}
	}
}
