package schedule

import "github.com/lockstep/lockstep/internal/elem"

// This file is the lent form of an Alltoall whose blocks are thin. Copied one by one,
// each would cost its sender's slot and a whole line. Here they cross together.
//
// A row is what the ranks of a block of the machine have for one receiver. The ranks
// of that block share out its n rows, and each keeps a run of them. At each level a
// rank makes its rows by joining those of the children. A single rank's rows are its
// Src, and at the top each rank has one row, which is its Dst.
//
//	k phases, in each of which a rank copies n·v from about one rank of each child

// rowsOf returns the receivers whose rows a member of b keeps.
func (j *Job) rowsOf(b Range, rank int) Range {
	edge := func(rank int) int { return int(int64(j.Size) * int64(rank-b.Lo) / int64(b.Len())) }
	return Range{edge(rank), edge(rank + 1)}
}

// keepers returns the members of b that keep any of these rows.
func (j *Job) keepers(b, rows Range) Range {
	keeper := func(row int) int { return b.Lo + int((int64(row+1)*int64(b.Len())-1)/int64(j.Size)) }
	return Range{keeper(rows.Lo), keeper(rows.Hi-1) + 1}
}

// rowsRoom is enough for a rank's rows at one level, however unevenly they are shared.
func (j *Job) rowsRoom() int { return 2 * j.Size * j.Bytes }

// row returns where a member of b, which is a block of a level, keeps one of its rows.
func (j *Job) row(level int, b Range, rank, row int) Span {
	first := Kept(rank).Plus(level * j.rowsRoom())
	switch b.Len() {
	case 1:
		first = Src(rank)
	case j.Size:
		first = Dst(rank)
	}
	return first.Plus((row - j.rowsOf(b, rank).Lo) * b.Len() * j.Bytes)
}

func (j *Job) layTranspose() {
	j.Layout = Layout{Phases: len(j.Levels), Kept: (len(j.Levels) - 1) * j.rowsRoom(), Footprint: 2 * j.Size * j.Bytes}
}

// joinRows is a rank's task at a level: it makes its rows from those of the children.
func (j *Job) joinRows(x Runner, rank, level int) {
	b := j.Block(level, rank)
	mine, own := j.rowsOf(b.Range, rank), b.childOf(rank)
	for i := 0; i < len(b.Children) && b.Len() > 1; i++ {
		child := b.Children[After(own, i, len(b.Children))]
		keepers := j.keepers(child, mine)
		for keeper := keepers.Lo; keeper < keepers.Hi; keeper++ {
			both := mine.Within(j.rowsOf(child, keeper))
			to := j.row(level, b.Range, rank, both.Lo).Plus((child.Lo - b.Lo) * j.Bytes)
			n := child.Len() * j.Bytes
			x.CopyRows(to, j.row(level-1, child, keeper, both.Lo), elem.Rows{Count: both.Len(), Len: n, DstStride: b.Len() * j.Bytes, SrcStride: n})
		}
	}
}

// rowNeeds appends the ranks whose rows a task reads. It adds those that read the
// rank's own in the phase before, so that none is left in its buffers at the end.
func (j *Job) rowNeeds(needs []int, rank, level int) []int {
	if level == 0 {
		return needs
	}
	add := func(ranks Range) {
		for other := ranks.Lo; other < ranks.Hi; other++ {
			if other != rank {
				needs = append(needs, other)
			}
		}
	}
	below := j.Block(level-1, rank)
	add(j.keepers(below.Range, j.rowsOf(below.Children[below.childOf(rank)], rank)))
	if level < j.Phases {
		b := j.Block(level, rank)
		for _, child := range b.Children {
			add(j.keepers(child, j.rowsOf(b.Range, rank)))
		}
	}
	return needs
}
