package schedule

import (
	"fmt"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
)

const word = 8

// A memory is a Runner on words. It notes any two tasks that touch one of them, with
// one writing, and that no chain of needs puts in order.
type memory struct {
	Runner // the methods for halos are not called
	cells  map[Span]*cell
	// inPlace makes each rank's Dst its Src.
	inPlace bool
	shares  []int // where each starts
	kept    int

	now   turn
	known []int // how many of each rank's phases are sure to be done by now
	fault string
}

// A turn is a task, with its phase counted from 1.
type turn struct{ rank, phase int }

type cell struct {
	value   uint64
	writer  turn
	readers []turn
}

func (m *memory) at(s Span) *cell {
	if m.inPlace && s.Buffer() == InDst {
		s = Src(s.Of()).Plus(s.At)
	}
	if s.Buffer() == InKept && s.At >= m.kept {
		m.fault = fmt.Sprintf("%+v goes beyond the %d bytes that are kept", m.now, m.kept)
	}
	if m.cells[s] == nil {
		m.cells[s] = new(cell)
	}
	return m.cells[s]
}

func (m *memory) follow(s Span, earlier ...turn) {
	for _, e := range earlier {
		if s.Buffer() != InTiles && e.rank != m.now.rank && e.phase > 0 && e.phase > m.known[e.rank] {
			m.fault = fmt.Sprintf("%+v and %+v race on byte %d of rank %d's buffer %d", e, m.now, s.At, s.Of(), s.Buffer())
		}
	}
}

func (m *memory) read(s Span) uint64 {
	c := m.at(s)
	m.follow(s, c.writer)
	c.readers = append(c.readers, m.now)
	return c.value
}

func (m *memory) write(s Span, value uint64) {
	c := m.at(s)
	m.follow(s, append(c.readers, c.writer)...)
	*c = cell{value: value, writer: m.now}
}

func (m *memory) Copy(dst, src Span, n int) {
	for i := 0; i < n; i += word {
		m.write(dst.Plus(i), m.read(src.Plus(i)))
	}
}

func (m *memory) CopyIn(dst, src Span, n int) { m.Copy(dst, src, n) }

func (m *memory) CopyRows(dst, src Span, rows elem.Rows) {
	for row := range rows.Count {
		m.Copy(dst.Plus(row*rows.DstStride), src.Plus(row*rows.SrcStride), rows.Len)
	}
}

func (m *memory) Combine(dst, left, right Span, n int) {
	for i := 0; i < n; i += word {
		m.write(dst.Plus(i), oracle.Mix(m.read(left.Plus(i)), m.read(right.Plus(i))))
	}
}

func (m *memory) ReserveTiles(int)        {}
func (m *memory) ShareStart(rank int) int { return m.shares[rank] }

func (m *memory) Share(at int) (int, Range) {
	rank := slices.IndexFunc(m.shares, func(start int) bool { return start > at }) - 1
	return rank, Range{m.shares[rank], m.shares[rank+1]}
}

// lend does the lent form. At its end each rank writes all over its own buffers, as its caller may.
func (m *memory) lend(a Algorithm, j *Job) {
	a.Lay(j)
	m.kept = j.Kept
	known := make([][]int, j.Size)
	for rank := range known {
		known[rank] = make([]int, j.Size)
	}
	for phase := 0; phase <= j.Phases; phase++ {
		before := slices.Clone(known)
		for rank := range j.Size {
			known[rank] = slices.Clone(before[rank])
			for _, peer := range a.Needs(nil, j, rank, phase) {
				for i, done := range before[peer] {
					known[rank][i] = max(known[rank][i], done)
				}
			}
			known[rank][rank] = phase + 1
			if phase < j.Phases {
				m.now, m.known = turn{rank, phase + 1}, known[rank]
				a.Work(m, j, rank, phase)
			}
		}
	}
	for s, c := range m.cells {
		m.now, m.known = turn{s.Of(), j.Phases + 1}, known[s.Of()]
		m.follow(s, append(c.readers, c.writer)...)
	}
}

// input is word i of a rank's Src.
func input(rank, i int) uint64 { return oracle.Mix(uint64(rank+1), uint64(i)) }

// column returns word i of the first ranks' Src.
func column(ranks, i int) (words []uint64) {
	for rank := range ranks {
		words = append(words, input(rank, i))
	}
	return words
}

// A lentCase is a call, and what it must give.
type lentCase struct {
	name                     string
	algorithm                Algorithm
	rooted, unequal, inPlace bool
	// blocks says that the vector is a block for each rank.
	blocks bool
	// want returns word i of a rank's Dst, if it has one.
	want func(j *Job, m *memory, rank, i int) (uint64, bool)
}

func reduced(j *Job, _ *memory, rank, i int) (uint64, bool) {
	return oracle.Grid(column(j.Size, i), j.Grid.Dims(), oracle.Mix), j.Root == Everyone || j.Root == rank
}

func scanned(own int) func(*Job, *memory, int, int) (uint64, bool) {
	return func(_ *Job, _ *memory, rank, i int) (uint64, bool) {
		return oracle.Line(column(max(1, rank+own), i), oracle.Mix), rank+own > 0
	}
}

func gatheredWord(j *Job, m *memory, rank, i int) (uint64, bool) {
	owner, share := m.Share(i * word)
	return input(owner, i-share.Lo/word), j.Root == Everyone || j.Root == rank
}

func neighbourWord(blockForEachSide int) func(*Job, *memory, int, int) (uint64, bool) {
	return func(j *Job, _ *memory, rank, i int) (uint64, bool) {
		v := j.Bytes / word
		side := i / v
		if side >= 2*len(j.Grid.Dims()) {
			return 0, false
		}
		_, peer, _ := j.Grid.Shift(rank, side/2, side%2*2-1)
		return input(peer, blockForEachSide*(side^1)*v+i%v), peer >= 0
	}
}

var lentCases = []lentCase{
	{name: "Allreduce", algorithm: Reduce, want: reduced},
	{name: "Allreduce in place", algorithm: Reduce, inPlace: true, want: reduced},
	{name: "Reduce in place", algorithm: Reduce, rooted: true, inPlace: true, want: reduced},
	{name: "Scan in place", algorithm: Scan, inPlace: true, want: scanned(1)},
	{name: "Exscan in place", algorithm: Exscan, inPlace: true, want: scanned(0)},
	{name: "ReduceScatter", algorithm: ReduceScatter, unequal: true, want: func(j *Job, m *memory, rank, i int) (uint64, bool) {
		at := m.shares[rank]/word + i
		value, _ := reduced(j, m, rank, at)
		return value, at < m.shares[rank+1]/word
	}},
	{name: "Bcast", algorithm: Bcast, rooted: true, want: func(j *Job, _ *memory, rank, i int) (uint64, bool) {
		return input(j.Root, i), rank != j.Root
	}},
	{name: "Gather", algorithm: Gather, rooted: true, blocks: true, want: gatheredWord},
	{name: "Gatherv", algorithm: Gather, rooted: true, unequal: true, want: gatheredWord},
	{name: "Allgather", algorithm: Allgather, blocks: true, want: gatheredWord},
	{name: "Allgatherv", algorithm: Allgather, unequal: true, want: gatheredWord},
	{name: "Scatter", algorithm: Scatter, rooted: true, blocks: true, want: func(j *Job, _ *memory, rank, i int) (uint64, bool) {
		return input(j.Root, rank*j.Bytes/word+i), i < j.Bytes/word
	}},
	{name: "Alltoall", algorithm: Alltoall, blocks: true, want: func(j *Job, _ *memory, rank, i int) (uint64, bool) {
		v := j.Bytes / word
		return input(i/v, rank*v+i%v), true
	}},
	{name: "NeighborAllgather", algorithm: NeighborAllgather, blocks: true, want: neighbourWord(0)},
	{name: "NeighborAlltoall", algorithm: NeighborAlltoall, blocks: true, want: neighbourWord(1)},
}

func (c lentCase) check(t *testing.T, p *Plan, words int, push bool) {
	c.checkBy(t, p, words, 2*p.Size/3, func(m *memory, j *Job) {
		j.Choose(c.algorithm, false, false)
		j.Push = push
		m.lend(c.algorithm, j)
	})
}

// checkBy holds any form of the call to what it must give.
func (c lentCase) checkBy(t *testing.T, p *Plan, words, root int, form func(*memory, *Job)) {
	j := &Job{Plan: p, Bytes: words * word, Record: word, Root: Everyone, Unequal: c.unequal}
	if c.rooted {
		j.Root = root
	}
	if c.blocks {
		j.Bytes = (words/p.Size + 1) * word
		words = p.Size * j.Bytes / word
	}
	m := &memory{cells: map[Span]*cell{}, inPlace: c.inPlace}
	for rank := range p.Size + 1 {
		start := rank * j.Bytes
		if c.unequal {
			start = words * rank * rank / (p.Size * p.Size) * word
		}
		m.shares = append(m.shares, start)
	}
	for rank := range p.Size {
		for i := range max(words, len(p.Sides(0))*j.Bytes/word) {
			m.at(Src(rank).Plus(i * word)).value = input(rank, i)
		}
	}
	form(m, j)
	if m.fault != "" {
		t.Fatalf("%s of %d bytes: %s", c.name, j.Bytes, m.fault)
	}
	for rank := range p.Size {
		for i := range words {
			if want, has := c.want(j, m, rank, i); has && m.at(Dst(rank).Plus(i*word)).value != want {
				t.Fatalf("%s of %d bytes: word %d of rank %d is wrong", c.name, j.Bytes, i, rank)
			}
		}
	}
}

func TestLentFormsAreRightAndNeedsOrdersTheirTasks(t *testing.T) {
	oddPlans(t, func(t *testing.T, p *Plan) {
		for _, c := range lentCases {
			c.check(t, p, 3, false) // most ranks hold no slice
			c.check(t, p, 43, true)
			if !testing.Short() && !race.Enabled {
				c.check(t, p, 211, false) // several rounds, of which the last is short
			}
		}
	})
}

func TestThinBlocksAreTransposedOnAnyShape(t *testing.T) {
	alltoall := lentCases[slices.IndexFunc(lentCases, func(c lentCase) bool { return c.algorithm == Alltoall })]
	oddPlans(t, func(t *testing.T, p *Plan) {
		if !p.Flat() {
			p.Tuning.Thin = 3 * word // which so few ranks would not have
			alltoall.check(t, p, 0, false)
			alltoall.check(t, p, 2*p.Size, false)
		}
	})
}

// Each rank goes by its own buffers, so the peers of one that is in place may not be.
func TestAReductionThatTakesItselfToBeInPlaceIsRightEitherWay(t *testing.T) {
	oddPlans(t, func(t *testing.T, p *Plan) {
		for _, c := range lentCases[:3] {
			c.checkBy(t, p, 43, 0, func(m *memory, j *Job) {
				j.FoldInPlace = p.Flat() && j.Root == Everyone
				m.lend(c.algorithm, j)
			})
		}
	})
}

func TestAReductionWithCopyInIsRightAndNoPeerTouchesASrc(t *testing.T) {
	checkCopyIn(t, true)
}

func TestWithoutKeptOnlyTheRanksThatGetAResultCopyIn(t *testing.T) {
	checkCopyIn(t, false)
}

func checkCopyIn(t *testing.T, inKept bool) {
	cases := append(slices.Clone(lentCases[:3]), lentCase{name: "Reduce", algorithm: Reduce, rooted: true, want: reduced})
	flat := 0
	oddPlans(t, func(t *testing.T, p *Plan) {
		for _, c := range cases {
			for _, words := range []int{3, 43, 211} {
				c.checkBy(t, p, words, 2*p.Size/3, func(m *memory, j *Job) {
					j.CopyIn, j.CopyInScratch = c.algorithm == Reduce && p.Flat() && p.Size > 1, inKept
					m.lend(c.algorithm, j)
					if c.inPlace || !p.Flat() || p.Size == 1 {
						return
					}
					flat++
					if !inKept && j.Kept > 0 {
						t.Fatalf("%s keeps %d bytes", c.name, j.Kept)
					}
					for s, cell := range m.cells {
						copies := inKept || j.Root == Everyone || j.Root == s.Of()
						if copies && s.Buffer() == InSrc && slices.ContainsFunc(cell.readers, func(r turn) bool { return r.rank != s.Of() }) {
							t.Fatalf("%s: a peer read byte %d of rank %d's Src", c.name, s.At, s.Of())
						}
					}
				})
			}
		}
	})
	if flat == 0 {
		t.Error("no plan was flat")
	}
}
