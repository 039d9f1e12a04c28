package schedule

// Reduce gives the reduction of all Src to the root's Dst, or to everyone's.
//
//	staged  s stages, in each of which a rank reads v; or k hops, and v from each child
//	lent    2k-1 phases; a rank reads v and writes v; or see setout.go
//	posted  k hand-offs, in each of which one rank reads v from each child
//	crossed log p messages of v for each subtree; or, if long, 2v in all to up to 16 processes a tier
var Reduce Startable = reduce{}

// ReduceOnLine is Reduce by the tree of a line, whatever the grid.
var ReduceOnLine Algorithm = reduce{onLine: true}

type reduce struct{ onLine bool }

func (a reduce) bracketing(j *Job) *bracketing {
	if a.onLine {
		return j.scans()
	}
	return j.reductions
}

func (reduce) Stages(j *Job) bool {
	if j.Root == Everyone {
		return j.fits(j.Bytes, j.limits.allreduce)
	}
	return j.fits(j.Bytes, j.limits.reduce)
}

func (a reduce) Stage(x Meeting, j *Job, seat *Seat) {
	var top pending
	top.meet(x, j, seat, a.bracketing(j), seat.Wide)
	if j.Root == Everyone || j.Root == seat.Rank {
		top.into(x, j, Dst(seat.Rank), Range{0, j.Bytes})
	}
}

// lastStage returns the stage at which the rank hands on what flows to a root. Only
// one rank of each node carries it, and the root and Everyone carry it to the end.
func (s *Seat) lastStage(root int) int {
	if root == Everyone || root == s.Rank {
		return len(s.Stages)
	}
	stage, carrier := len(s.Stages), root
	for carrier != s.Rank {
		stage--
		if n := s.Stages[stage]; (carrier < n.Mid) != (s.Rank < n.Mid) {
			carrier = n.Peer(carrier)
		}
	}
	return stage
}

func (a reduce) Lay(j *Job) {
	j.layLevels(j.Bytes, a.bracketing(j).widths, 0)
	j.PeersFillDst = j.Size > 1
	if j.setsOut() {
		j.laySetOut()
	}
}

func (a reduce) Needs(needs []int, j *Job, rank, phase int) []int {
	if j.setsOut() {
		return needsAll{}.Needs(needs, j, rank, phase)
	}
	return byLevels{}.Needs(needs, j, rank, phase)
}

func (a reduce) Work(x Runner, j *Job, rank, phase int) {
	if j.setsOut() || j.foldsInPlace() {
		if t := j.task(rank, 0); phase < j.Phases-1 {
			t.setOut(x)
		} else {
			t.foldSetOut(x, a.bracketing(j))
		}
		return
	}
	t, by := j.task(rank, phase), a.bracketing(j)
	switch {
	case t.rising:
		t.rise(x, by)
	case !t.top() && j.Root == Everyone: // or else going down only tells the ranks that their buffers are free
		t.passDown(x)
	case t.top():
		for lo, hi := t.slice.Lo, 0; lo < t.slice.Hi; lo = hi {
			hi = t.pieceEnd(lo, t.tile)
			if j.Root != Everyone {
				t.conclude(x, by, j.Root, lo, lo, hi)
				continue
			}
			nearest, _ := t.holder(t.block.Children[t.block.childOf(rank)], lo)
			t.spread(x, t.conclude(x, by, nearest, lo, lo, hi), lo, hi, rank)
		}
	}
}

// passDown hands the rank's slice of a result to the holders in its block's children.
func (t *task) passDown(x Runner) {
	for lo, hi := t.slice.Lo, 0; lo < t.slice.Hi; lo = hi {
		hi = t.pieceEnd(lo, t.spreadPiece())
		t.spread(x, Dst(t.rank).Plus(lo), lo, hi, nobody)
	}
}

// conclude folds bytes [lo, hi) of the whole result into owner's Dst, at byte at.
// It returns where they are still in this core's L1.
func (t *task) conclude(x Runner, by *bracketing, owner, at, lo, hi int) Span {
	dst := Dst(owner).Plus(at)
	if owner == t.rank || !t.Push {
		t.foldChildren(x, by, dst, 0, lo, hi)
		return dst
	}
	x.ReserveTiles(max(1, by.ofBlock[t.level][0].tiles) * (hi - lo))
	t.foldChildren(x, by, Tiles(), 0, lo, hi)
	x.Copy(dst, Tiles(), hi-lo)
	return Tiles()
}

func (reduce) Cross(x Courier, p *Passage, stretch int) bool {
	f, more := p.newForest(x, p.Grid.Dims(), p.runs, stretch)
	if p.Root == Everyone {
		f.fillsFirstDst = true
		f.reduce(Everyone, f.toMembers)
	} else {
		f.reduce(p.holders[p.Root], f.toMembers)
	}
	return more
}

// A post is the rank's Src, and then the result of each block that it is first in.

func (reduce) Posts(j *Job, rank int) (bytes int, ok bool) {
	led := 0
	for led < len(j.Levels)-1 && j.Block(led, rank).Lo == rank {
		led++
	}
	return j.postedAt(led), j.fits(j.Bytes, j.limits.postedReduce)
}

// postedAt returns where a level's result starts in a post.
func (j *Job) postedAt(level int) int {
	vectors := 1
	for _, width := range j.reductions.widths[:level] {
		vectors += width
	}
	return vectors * j.Bytes
}

func (reduce) Post(x Runner, j *Job, rank int) { x.Copy(Post(rank), Src(rank), j.Bytes) }

func (reduce) Climb(x Runner, j *Job, level int, b *Block) {
	foldPosts(x, j, j.reductions, level, b, Post(b.Lo).Plus(j.postedAt(level)), nobody)
}

func (reduce) Collect(x Runner, j *Job, rank int) {
	top := len(j.Levels) - 1
	foldPosts(x, j, j.reductions, top, j.Block(top, rank), Dst(rank), rank)
}

// foldPosts folds the posts of a block's children. For the rank self it reads the Src,
// which is still in its cache.
func foldPosts(x Runner, j *Job, by *bracketing, level int, b *Block, out Span, self int) {
	var runs [MostChildren]Span
	for i, child := range b.Children {
		runs[i] = Post(child.Lo)
		if level > 0 {
			runs[i] = runs[i].Plus(j.postedAt(level - 1))
		} else if child.Lo == self {
			runs[i] = Src(self)
		}
	}
	by.ofBlock[level][b.index].run(x, runs[:], j.Bytes, out, j.Bytes, j.Bytes)
}
