package topo

import (
	"fmt"
	"slices"
	"strings"
)

// A Butterfly is the schedule by which the ranks of a grid meet, and so the one
// tree by which every reduction brackets its operands.
//
// Before each stage the ranks form blocks of consecutive ranks, at first of one
// rank each. In the stage each block joins its sibling, if it has one. The
// stages take the last dimension first, and in each the low bit first.
type Butterfly struct {
	size   int
	stages []stage
}

// A stage pairs blocks of span coordinates along a dimension with dim
// coordinates, whose neighbours lie stride ranks apart.
type stage struct{ dim, stride, span int }

// A Step is what one rank does in one stage.
type Step struct {
	// Peer is the member of the sibling block that the rank reads, or NoRank
	// if its block has no sibling in this stage.
	Peer int
	// The joined block is ranks [Lo, Hi). Its left operand is [Lo, Mid) and
	// its right [Mid, Hi), which is empty if there is no sibling.
	Lo, Mid, Hi int
}

// Butterfly returns the grid's schedule.
func (g Cart) Butterfly() Butterfly {
	b := Butterfly{size: 1}
	for _, dim := range slices.Backward(g.dims) {
		for span := 1; span < dim && span > 0; span *= 2 {
			b.stages = append(b.stages, stage{dim, b.size, span})
		}
		b.size *= dim
	}
	return b
}

// Stages returns the number of stages.
func (b Butterfly) Stages() int { return len(b.stages) }

// Block returns the bounds of the block that holds rank after so many stages.
// It panics if either is out of range.
func (b Butterfly) Block(rank, stages int) (lo, hi int) {
	if err := checkRank("Block", rank, b.size); err != nil {
		panic(err)
	}
	if stages == 0 {
		return rank, rank + 1
	}
	s := b.Step(rank, stages-1)
	return s.Lo, s.Hi
}

// Step returns what rank does in a stage. It panics if either is out of range.
func (b Butterfly) Step(rank, stage int) Step {
	if err := checkRank("Step", rank, b.size); err != nil {
		panic(err)
	}
	s := b.stages[stage]
	x := rank / s.stride % s.dim
	origin := rank - rank%(s.stride*s.dim)
	lo := x &^ s.span &^ (s.span - 1)
	mid := lo + min(s.span, s.dim-lo)
	hi := mid + min(s.span, s.dim-mid)
	step := Step{NoRank, origin + lo*s.stride, origin + mid*s.stride, origin + hi*s.stride}
	switch {
	case rank >= step.Mid:
		step.Peer = rank - (step.Mid - step.Lo)
	case step.Mid < step.Hi: // a short right block is read round-robin
		step.Peer = step.Mid + (rank-step.Lo)%(step.Hi-step.Mid)
	}
	return step
}

// Readers returns the ranks whose Peer is rank in a stage, as the sequence
// first, first+stride, … below end. It may be empty.
func (b Butterfly) Readers(rank, stage int) (first, end, stride int) {
	s := b.Step(rank, stage)
	if rank >= s.Mid {
		return s.Lo + rank - s.Mid, s.Mid, s.Hi - s.Mid
	}
	return rank + s.Mid - s.Lo, s.Hi, s.Mid - s.Lo
}

// Tree returns the bracketing, such as "((0∘1)∘2)∘((3∘4)∘5)" for a 2×3 grid.
func (b Butterfly) Tree() string {
	return strings.TrimSuffix(strings.TrimPrefix(b.subtree(0, b.Stages()), "("), ")")
}

// subtree returns the bracketing of the block that starts at lo after so many stages.
func (b Butterfly) subtree(lo, stages int) string {
	if stages == 0 {
		return fmt.Sprint(lo)
	}
	left, s := b.subtree(lo, stages-1), b.Step(lo, stages-1)
	if s.Peer == NoRank {
		return left
	}
	return "(" + left + "∘" + b.subtree(s.Mid, stages-1) + ")"
}

// String prints one line for each stage, in which "2←3" says that rank 2 reads
// rank 3.
func (b Butterfly) String() string {
	var out strings.Builder
	for stage := range b.stages {
		fmt.Fprintf(&out, "stage %d:", stage)
		for rank := range b.size {
			if peer := b.Step(rank, stage).Peer; peer != NoRank {
				fmt.Fprintf(&out, " %d←%d", rank, peer)
			}
		}
		out.WriteByte('\n')
	}
	return out.String()
}
