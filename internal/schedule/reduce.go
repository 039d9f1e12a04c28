package schedule

import "github.com/lockstep/lockstep/internal/tuning"

// Reduce gives the reduction of all Src to the root's Dst, or to everyone's.
//
//	staged  s stages, in each of which a rank reads v; or k hops, and v from each child
//	lent    2k-1 phases; a rank reads v and writes v; or see copyin.go
//	eager   k hand-offs, in each of which one rank reads v from each child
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

func (reduce) Collective() tuning.Collective { return tuning.Reduce }

func (a reduce) Stage(x Rendezvous, j *Job, seat *Seat) {
	var top pending
	top.rendezvous(x, j, seat, a.bracketing(j))
	if j.Root == Everyone || j.Root == seat.Rank {
		top.into(x, j, Dst(seat.Rank), Range{0, j.Bytes})
	}
}

// lastStage returns the stage at which the rank sends on what flows to a root. Only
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
	if j.CopyIn {
		j.layCopyIn()
	}
}

func (a reduce) Needs(needs []int, j *Job, rank, phase int) []int {
	if j.CopyIn {
		return needsAll{}.Needs(needs, j, rank, phase)
	}
	return byLevels{}.Needs(needs, j, rank, phase)
}

func (a reduce) Work(x Runner, j *Job, rank, phase int) {
	if j.CopyIn || j.FoldInPlace {
		if t := j.task(rank, 0); phase < j.Phases-1 {
			t.copyIn(x)
		} else {
			t.foldCopies(x, a.bracketing(j).of(&t))
		}
		return
	}
	t := j.task(rank, phase)
	t.reduce(x, a.bracketing(j).of(&t))
}

// reduce is a task of a reduction by levels, given the fold of the rank's block.
func (t *task) reduce(x Runner, fold *Fold) {
	if t.rising {
		t.rise(x, fold)
		return
	}
	for lo, hi := t.slice.Lo, 0; lo < t.slice.Hi; lo = hi {
		switch {
		case t.top() && t.Root == Everyone:
			hi = t.pieceEnd(lo, t.tile)
			nearest, _ := t.holder(t.block.Children[t.block.childOf(t.rank)], lo)
			t.spread(x, t.conclude(x, fold, Dst(nearest).Plus(lo), lo, hi), lo, hi, t.rank)
		case t.top():
			hi = t.pieceEnd(lo, t.tile)
			t.conclude(x, fold, Dst(t.Root).Plus(lo), lo, hi)
		case t.Root == Everyone:
			hi = t.pieceEnd(lo, t.spreadPiece())
			t.spread(x, Dst(t.rank).Plus(lo), lo, hi, nobody)
		default: // going down only tells the ranks that their buffers are free
			return
		}
	}
}

// conclude folds bytes [lo, hi) of the whole result into dst. It returns where they are still in this core's L1.
func (t *task) conclude(x Runner, fold *Fold, dst Span, lo, hi int) Span {
	if dst.Of() == t.rank || !t.Push {
		t.foldChildren(x, fold, Vectors{Span: dst}, lo, hi)
		return dst
	}
	x.ReserveTiles(max(1, fold.tiles) * (hi - lo))
	t.foldChildren(x, fold, Vectors{Span: Tiles()}, lo, hi)
	x.Copy(dst, Tiles(), hi-lo)
	return Tiles()
}

// An eager payload is the rank's Src, and then the result of each block that it is first in.

func (reduce) PayloadBytes(j *Job, rank int) int {
	return j.resultAt(j.Leads(rank))
}

// resultAt returns where a level's result starts in a payload.
func (j *Job) resultAt(level int) int {
	vectors := 1
	for _, width := range j.reductions.widths[:level] {
		vectors += width
	}
	return vectors * j.Bytes
}

func (reduce) Pack(x Runner, j *Job, rank int) { x.Copy(Payload(rank), Src(rank), j.Bytes) }

func (reduce) Climb(x Runner, j *Job, level int, b *Block) {
	foldPayloads(x, j, &j.reductions.ofBlock[level][b.index], level, b, Payload(b.Lo).Plus(j.resultAt(level)), nobody)
}

func (reduce) Collect(x Runner, j *Job, rank int) {
	top := len(j.Levels) - 1
	foldPayloads(x, j, &j.reductions.ofBlock[top][0], top, j.Block(top, rank), Dst(rank), rank)
}

// foldPayloads folds the payloads of a block's children. For the rank self it reads the Src,
// which is still in its cache.
func foldPayloads(x Runner, j *Job, fold *Fold, level int, b *Block, out Span, self int) {
	var runs [MostChildren]Vectors
	for i, child := range b.Children {
		first := Payload(child.Lo)
		if level > 0 {
			first = first.Plus(j.resultAt(level - 1))
		} else if child.Lo == self {
			first = Src(self)
		}
		runs[i] = j.vectors(first)
	}
	fold.RunFrom(x, runs[:], 0, j.vectors(out), j.Bytes)
}
