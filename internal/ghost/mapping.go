package ghost

import "math"

// A mapping pairs positions in a destination with positions in a source, in order.
type mapping []segment

// A segment is n consecutive pairs of a mapping. If it has neither list, it is a run, and is copied whole.
type segment struct {
	n        int
	to, from side
}

// A side is a segment's positions in one slice. They are start plus each of list or, if that is nil, consecutive from start.
type side struct {
	start int
	list  []uint32 // half the memory of ints, which is as much as the data
}

// at returns the ith position.
func (s side) at(i int) int {
	if s.list != nil {
		i = int(s.list[i])
	}
	return s.start + i
}

func (s *segment) isRun() bool { return s.to.list == nil && s.from.list == nil }

// shortestRun is the fewest pairs that repay a segment of their own, and the call that copies it.
const shortestRun = 16

// pageOf returns the start from which a position fits a list.
func pageOf(position int) int { return position &^ math.MaxInt32 }

// newMapping pairs to[i] with from[i].
func newMapping(to, from []int) (m mapping) {
	for len(to) > 0 {
		n := runLength(to, from)
		if n < shortestRun {
			n = scatteredLength(to, from)
		}
		m = append(m, segment{n, sideOf(to[:n]), sideOf(from[:n])})
		to, from = to[n:], from[n:]
	}
	return m
}

// runLength returns how many pairs, from the first, are consecutive on both sides.
func runLength(to, from []int) (n int) {
	for n < len(to) && to[n] == to[0]+n && from[n] == from[0]+n {
		n++
	}
	return n
}

// scatteredLength returns how many pairs come before the next long run, and fit the lists of one segment.
func scatteredLength(to, from []int) int {
	run := 1
	for n := 1; n < len(to); n++ {
		if pageOf(to[n]) != pageOf(to[0]) || pageOf(from[n]) != pageOf(from[0]) {
			return n
		}
		if to[n] != to[n-1]+1 || from[n] != from[n-1]+1 {
			run = 0
		}
		if run++; run == shortestRun {
			return n + 1 - run
		}
	}
	return len(to)
}

func sideOf(positions []int) side {
	if runLength(positions, positions) == len(positions) {
		return side{start: positions[0]}
	}
	s := side{pageOf(positions[0]), make([]uint32, len(positions))}
	for i, position := range positions {
		s.list[i] = uint32(position - s.start)
	}
	return s
}
