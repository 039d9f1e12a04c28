package cross

import (
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

// A Spread is how the ranks of one communicator lie in several processes, as one of those
// sees it. It does not change. The processes are numbered from 0, and their rendezvous follows a balanced
// tree, so that none has more than two readers at a stage.
type Spread struct {
	Grid               topo.Cart
	Process, Processes int
	// Own has the process's ranks, in order. They are its members.
	Own []int
	Lengths

	holders  []int   // each rank's process
	ranksOf  [][]int // each process's ranks, in order
	holdings []holding
	stages   []*schedule.Node // those above the process, from the bottom
	tiers    []tier           // from the bottom
}

// Lengths are where the forms between processes change, in bytes. All processes must have
// the same, so they do not follow the CPU.
type Lengths struct {
	// Carried is the longest vector that rides with a rendezvous.
	Carried int
	// Segment is about the most that is sent before the next part of a call is planned.
	Segment int
}

// DefaultLengths are the Lengths of every team outside tests.
var DefaultLengths = Lengths{Carried: 32 << 10, Segment: 4 << 20}

// A holding is consecutive leaves of a tree that one process holds.
type holding struct {
	schedule.Range
	process int
}

// A tier is a level between processes: a block of them, and its children.
type tier struct {
	block, own schedule.Range
	children   []schedule.Range
}

// NewSpread returns one process's view of ranks that lie in these processes.
func NewSpread(grid topo.Cart, holders []int, process int, lengths Lengths) *Spread {
	s := &Spread{Grid: grid, Process: process, Processes: slices.Max(holders) + 1, Lengths: lengths, holders: holders}
	s.ranksOf = make([][]int, s.Processes)
	for rank, holder := range holders {
		s.ranksOf[holder] = append(s.ranksOf[holder], rank)
	}
	s.Own = s.ranksOf[process]
	s.holdings = s.holdingsOf(func(int) int { return 1 })
	for r := (schedule.Range{Lo: 0, Hi: s.Processes}); r.Len() > 1; {
		left, right := halves(r)
		n := &schedule.Node{Range: r, Mid: left.Hi, Left: &schedule.Node{Range: left}, Right: &schedule.Node{Range: right}}
		own, _ := n.Halves(process)
		s.stages, r = append(s.stages, n), own.Range
	}
	slices.Reverse(s.stages)
	s.cutTiers()
	return s
}

func halves(r schedule.Range) (left, right schedule.Range) {
	mid := r.Hi - r.Len()/2
	return schedule.Range{Lo: r.Lo, Hi: mid}, schedule.Range{Lo: mid, Hi: r.Hi}
}

// nodesBelow appends the nodes that lie so many stages below r.
func nodesBelow(r schedule.Range, nodes []schedule.Range, stages int) []schedule.Range {
	if stages == 0 || r.Len() == 1 {
		return append(nodes, r)
	}
	left, right := halves(r)
	return nodesBelow(right, nodesBelow(left, nodes, stages-1), stages-1)
}

// height returns the most stages that any process has.
func (s *Spread) height() int { return bits.Len(uint(s.Processes - 1)) }

func (s *Spread) cutTiers() {
	height := s.height()
	block, count := schedule.Range{Lo: 0, Hi: s.Processes}, schedule.Ceil(height, schedule.MostStages)
	for i := count - 1; i >= 0; i-- { // the lowest tier gets the most stages
		first, end := topo.Block(height, count, i)
		t := tier{block: block, children: nodesBelow(block, nil, end-first)}
		t.own = t.children[slices.IndexFunc(t.children, func(r schedule.Range) bool { return r.Has(s.Process) })]
		s.tiers, block = append(s.tiers, t), t.own
	}
	slices.Reverse(s.tiers)
}

// holdingsOf returns who holds the leaves of a tree in which each rank has so many.
func (s *Spread) holdingsOf(leaves func(rank int) int) (holdings []holding) {
	end := 0
	for rank, holder := range s.holders {
		start := end
		end += leaves(rank)
		switch last := len(holdings) - 1; {
		case start == end:
		case last >= 0 && holdings[last].process == holder:
			holdings[last].Hi = end
		default:
			holdings = append(holdings, holding{schedule.Range{Lo: start, Hi: end}, holder})
		}
	}
	return holdings
}

// ranksIn returns the ranks that some processes hold, in order.
func (s *Spread) ranksIn(processes schedule.Range) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, r := range s.holdings {
			for rank := r.Lo; rank < r.Hi && processes.Has(r.process); rank++ {
				if !yield(rank) {
					return
				}
			}
		}
	}
}

// member returns a rank's index in Own, and whether it is there.
func (s *Spread) member(rank int) (int, bool) { return slices.BinarySearch(s.Own, rank) }

// facing returns the ranks whose transfers with a root concern the process.
func (s *Spread) facing(root int) iter.Seq[int] {
	if s.holders[root] == s.Process {
		return s.ranksIn(schedule.Range{Lo: 0, Hi: s.Processes})
	}
	return slices.Values(s.Own)
}

// NewFaces lays out a member's block for the crossed form, in which any box may be packed.
func (s *Spread) NewFaces(rank int, block *halo.Block, size int) *halo.Faces {
	neighbours := func(rank int) []halo.Neighbour { return halo.NeighboursOf(s.Grid, rank) }
	return halo.NewFaces(block, size, math.MaxInt, rank, halo.SidesOf(s.Grid, rank), neighbours)
}
