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
			t.foldCopies(x, a.bracketing(j))
		}
		return
	}
	t, by := j.task(rank, phase), a.bracketing(j)
	switch {
	case t.rising:
		t.rise(x, by)
	case !t.top() && j.Root == Everyone: // or else going down only tells the ranks that their buffers are free
		t.spreadDown(x)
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

// spreadDown copies the rank's slice of a result to the holders in its block's children.
func (t *task) spreadDown(x Runner) {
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
	foldPayloads(x, j, j.reductions, level, b, Payload(b.Lo).Plus(j.resultAt(level)), nobody)
}

func (reduce) Collect(x Runner, j *Job, rank int) {
	top := len(j.Levels) - 1
	foldPayloads(x, j, j.reductions, top, j.Block(top, rank), Dst(rank), rank)
}

// foldPayloads folds the payloads of a block's children. For the rank self it reads the Src,
// which is still in its cache.
func foldPayloads(x Runner, j *Job, by *bracketing, level int, b *Block, out Span, self int) {
	var runs [MostChildren]Span
	for i, child := range b.Children {
		runs[i] = Payload(child.Lo)
		if level > 0 {
			runs[i] = runs[i].Plus(j.resultAt(level - 1))
		} else if child.Lo == self {
			runs[i] = Src(self)
		}
	}
	by.ofBlock[level][b.index].RunFrom(x, runs[:], 0, j.Bytes, out, j.Bytes, j.Bytes)
}
