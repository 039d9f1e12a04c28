package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/topo"
)

// This file works out all that a rank does in a case. Go's ranks and C's follow the same plan, so they
// touch the same lines of buffers that lie alike, and neither computes anything while it is timed.

const lineBytes, pageLines = 8 * harness.Line, 64

// A plan is one rank's. Its buffers lie in an arena, and places in that are counted in cache lines.
type plan struct {
	dstAt, room int // where dst starts and where it ends, from the start of src
	hop, lap    int // each step moves the buffers on by hop, modulo lap, and then scatters them
	links       int // of work, by which the rank is late for each call
	turns       []turn
	// A halo's step writes and reads these words of its block, one in each line of its faces and its ghosts.
	written, read []int32
	transfers     []transfer
	index         []int   // of its ghosts
	trades        []int32 // which move those, as C takes them
}

// A turn is one call of the cycle that the steps go through.
type turn struct {
	n, root        int
	srcLen, dstLen int
	written, read  int     // how many words of src and dst the step touches, one in each line
	sends, recvs   []int   // the lengths of the blocks of src and dst
	owners         []int32 // the rank that each element of src is routed to
}

// scenes returns the cycle of calls. Its lengths go up to a quarter beyond n, or by one element at
// a time, in an order that gives any few calls about the same total.
func (s *spec) scenes() (all []scene) {
	lengths, roots := max(1, s.number("lengths")), 1
	if s.text("root") == "rotating" {
		roots = s.ranks
	}
	for i := 0; i == 0 || i%lengths != 0 || i%roots != 0; i++ {
		all = append(all, scene{s, s.n + i*101%lengths*max(1, s.n/4/lengths), i % roots})
	}
	return all
}

// turn returns a rank's part in the scene.
func (s *scene) turn(rank int) turn {
	t := turn{n: s.n, root: s.root, sends: s.row.gives(s, rank)}
	if t.srcLen = sum(t.sends); s.row.group == halos {
		t.dstLen = t.srcLen
		return t
	}
	for _, p := range s.row.gets(s, rank) {
		t.recvs = append(t.recvs, p.n)
	}
	t.dstLen = sum(t.recvs)
	return t
}

// longest returns the most elements in any rank's src and dst, in any call.
func (s *spec) longest() (src, dst int) {
	for _, scene := range s.scenes() {
		for rank := range s.ranks {
			t := scene.turn(rank)
			src, dst = max(src, t.srcLen), max(dst, t.dstLen, t.n)
		}
	}
	if s.row.has(inPlace) {
		return max(src, dst), 0
	}
	return src, dst
}

// plans returns each rank's plan, given the links of work in a microsecond.
func (s *spec) plans(links int) []plan {
	inPages := func(elements int) int { return (elements*s.element.size/lineBytes + pageLines) &^ (pageLines - 1) }
	inWords := func(elements int) int { return (elements*s.element.size + 7) / 8 }
	src, dst := s.longest()
	common := plan{room: inPages(src), lap: lap(s.ranks)}
	if !s.row.has(inPlace) {
		common.dstAt, common.room = common.room, common.room+inPages(dst)
	}
	if s.text("use") == "cold" {
		common.hop = common.room + 2*pageLines + 2 // beyond what was prefetched, and on each lap to other pairs of lines
	}
	writes, reads := s.text("use") == "rewritten", s.text("use") != "still"
	plans := make([]plan, s.ranks)
	for rank := range plans {
		p := common
		for _, scene := range s.scenes() {
			t := scene.turn(rank)
			if s.row.group != halos {
				t.written, t.read = harness.Bit(writes)*inWords(t.srcLen), harness.Bit(reads)*inWords(t.dstLen)
			}
			if s.row.has(routed) {
				t.owners = scene.owners(rank)
			}
			p.turns = append(p.turns, t)
		}
		if s.row.group == halos {
			p.transfers = s.transfers(rank, s.row.has(atOnce))
			var faces, ghosts []box
			for _, t := range p.transfers {
				faces, ghosts = append(faces, t.send), append(ghosts, t.recv)
			}
			p.written, p.read = s.linesOf(onlyIf(writes, faces...)), s.linesOf(onlyIf(reads, ghosts...))
		}
		if s.row.group == ghosts {
			p.index, p.trades = s.indexOf(rank), s.encodeTrades(rank)
		}
		if rank == s.ranks-1 {
			p.links = s.number("late") * links
		}
		plans[rank] = p
	}
	return plans
}

// lap returns the lines that a rank's cold buffers go through: a power of two, and several times its share of an L3.
func lap(ranks int) int { return max(16<<20, 256<<20>>bits.Len(uint(ranks))) / lineBytes }

// scatter returns another line of the same page, by a shuffle of its pairs of lines that differs from page to page.
// Buffers that moved by equal hops would not be cold, since a CPU learns the stride of a load and fetches ahead.
func scatter(line int) int {
	page := uint32(line / pageLines)
	return line ^ int(page*page*0x9e3779b1>>27*2)
}

func (s *spec) nextOf(rank int) int { return (rank + 1) % s.ranks }
func (s *spec) prevOf(rank int) int { return (rank + s.ranks - 1) % s.ranks }

func (s *spec) peerOf(rank int) int {
	if rank^1 == s.ranks {
		return topo.NoRank
	}
	return rank ^ 1
}

// An order asks for count timed steps, or for a check if count is 0.
type order struct {
	count int
	start int // the line at which src lies at first
}

// newOrder puts the buffers on other pages each time, so that no contestant keeps its luck with the caches' sets.
func newOrder(count, ranks int) order { return order{count, rand.N(lap(ranks)) &^ (pageLines - 1)} }

// encode returns an order to a rank in C: a line of text, and then numbers, in the order in which c/worker.h takes them.
func (s *spec) encode(o order, rank int, p *plan) []byte {
	var numbers []int32
	put := func(list ...int) {
		for _, n := range list {
			numbers = append(numbers, int32(n))
		}
	}
	put(o.start, p.dstAt, p.room, p.hop, p.lap, p.links, s.spread(rank), s.window, s.nextOf(rank), s.prevOf(rank), s.peerOf(rank))
	put(s.row.dims())
	put(s.grid.Dims()[:s.row.dims()]...)
	for _, periodic := range s.grid.Periodic()[:s.row.dims()] {
		put(harness.Bit(periodic))
	}
	put(len(p.turns))
	for _, t := range p.turns {
		put(t.n, t.root, t.srcLen, t.dstLen, t.written, t.read)
		for _, lengths := range [][]int{t.sends, t.recvs} {
			put(len(lengths))
			put(lengths...)
			for i := range lengths {
				put(sum(lengths[:i]))
			}
		}
		put(len(t.owners))
		numbers = append(numbers, t.owners...)
	}
	for _, words := range [][]int32{p.written, p.read} {
		put(len(words))
		numbers = append(numbers, words...)
	}
	put(len(p.trades))
	numbers = append(numbers, p.trades...)
	put(len(p.transfers))
	if p.transfers != nil {
		l := s.layout()
		for _, t := range p.transfers {
			put(t.phase, t.peer, t.sendTag, t.recvTag, l.index(t.send.lo), l.index(t.recv.lo))
			put(t.send.n[0], t.send.n[1], t.send.n[2], l.whole[1]*l.whole[2], l.whole[2])
		}
	}
	text := fmt.Appendln(nil, s.row.name, s.element.name, s.op, o.count, math.Float64bits(s.element.words[0]), math.Float64bits(s.element.words[1]), len(numbers))
	text, _ = binary.Append(text, binary.NativeEndian, numbers)
	return text
}
