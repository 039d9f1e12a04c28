package schedule

// Bcast copies the root's Src to every other rank's Dst.
//
//	staged  s stages, or k hops; a rank reads v once
//	lent    k phases; a rank reads v/n and writes v
//	posted  a rank reads v
//	crossed as a reduction whose tree has one leaf
var Bcast Startable = bcast{}

type bcast struct {
	byLevels
	noClimb
}

func (bcast) Stages(j *Job) bool {
	return j.fits(j.Bytes, j.limits.bcast) || j.swapsBlocks() && j.Bytes <= j.Small
}

func (bcast) Stage(x Meeting, j *Job, seat *Seat) {
	tell := tellByStages
	if seat.Wide {
		tell = tellByHops
	}
	data := tell(x, j, seat)
	if seat.Rank != j.Root {
		x.Copy(Dst(seat.Rank), data, j.Bytes)
	}
}

// In each hop, the child that holds the root tells the others. The result is where the rank has the data.
func tellByHops(x Meeting, j *Job, seat *Seat) Span {
	data, knows := Src(seat.Rank), seat.Rank == j.Root
	for i := range seat.Hops {
		h := &seat.Hops[i]
		if knows {
			x.Reserve(h.Stage, j.Bytes)
			x.Copy(Out(h.Stage), data, j.Bytes)
		}
		x.Hop(i)
		if b := j.Block(h.Level, seat.Rank); !knows && b.Has(j.Root) {
			data, knows = Heard(i, h.sourceFor(b.childOf(j.Root))), true
		}
	}
	return data
}

// At each stage, the half that holds the root tells the other.
func tellByStages(x Meeting, j *Job, seat *Seat) Span {
	data, knows := Src(seat.Rank), seat.Rank == j.Root
	for stage, node := range seat.Stages {
		if knows && node.Left != nil {
			x.Reserve(stage, j.Bytes)
			x.Copy(Out(stage), data, j.Bytes)
		}
		x.Swap(stage)
		if !knows && node.Has(j.Root) {
			data, knows = In(stage), true
		}
	}
	return data
}

func (bcast) Lay(j *Job) {
	j.layLevels(j.Bytes, nil, 0)
	j.PeersFillDst = j.Size > 1
	if j.Push { // a rank has one buffer where other calls have two, so pushing through the caches pays for twice as long
		j.Footprint /= 2
	}
}

// The holders at the top read the root, and so do those in its own lowest block. The
// blocks in between are sent the data like any other, or else it would leave the
// root's L3 once more for each level.
func (bcast) Work(x Runner, j *Job, rank, phase int) {
	t := j.task(rank, phase)
	data, aroundRoot := Dst(rank), t.block.Has(j.Root)
	if aroundRoot && (t.top() || t.level == 0 || rank == j.Root) {
		data = Src(j.Root)
	}
	piece, feedsRootsChild := t.spreadPiece(), aroundRoot && t.level > 1
	if feedsRootsChild {
		piece = t.tile // even with two children there is a second copy, which should come from L1
	}
	for lo, hi := t.slice.Lo, 0; lo < t.slice.Hi; lo = hi {
		hi = t.pieceEnd(lo, piece)
		t.spread(x, data.Plus(lo), lo, hi, j.Root)
		if feedsRootsChild {
			if holder, _ := t.holder(j.Block(t.level-1, j.Root).Range, lo); holder != j.Root {
				x.Copy(Dst(holder).Plus(lo), data.Plus(lo), hi-lo)
			}
		}
	}
}

func (bcast) Cross(x Courier, p *Passage, stretch int) bool {
	f, more := p.newForest(x, nil, []run{{Range{0, 1}, p.holders[p.Root]}}, stretch)
	f.first, _ = p.member(p.Root)
	f.reduce(Everyone, f.toMembers)
	return more
}

func (bcast) Posts(j *Job, rank int) (bytes int, ok bool) {
	if rank == j.Root {
		bytes = j.Bytes
	}
	return bytes, j.fits(j.Bytes, j.limits.postedBcast)
}

func (bcast) Post(x Runner, j *Job, rank int) {
	if rank == j.Root {
		x.Copy(Post(rank), Src(rank), j.Bytes)
	}
}

func (bcast) Collect(x Runner, j *Job, rank int) {
	if rank != j.Root {
		x.Copy(Dst(rank), Post(j.Root), j.Bytes)
	}
}
