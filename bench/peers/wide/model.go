package main

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/topo"
)

// This file is a serial model of every call. It gives the lengths of the buffers, and
// the results that every contestant is held to. It makes no call of package ranks.

// A scene is one call of a case.
type scene struct {
	*spec
	n, root int
}

// A flow says where a call's data goes.
type flow struct {
	gives func(s *scene, rank int) []int   // the lengths of the blocks in the rank's src
	gets  func(s *scene, rank int) []piece // what lies in its dst afterwards
}

// A piece is n elements from position at of the src of so many ranks, starting with first, reduced.
// With no ranks, it is left alone.
type piece struct{ first, ranks, at, n int }

var (
	noFlow        = flow{func(*scene, int) []int { return nil }, func(*scene, int) []piece { return nil }}
	allreduceFlow = flow{oneBlock, func(s *scene, _ int) []piece { return []piece{{0, s.ranks, 0, s.n}} }}
	allgatherFlow = flow{oneBlock, func(s *scene, _ int) []piece {
		return forEachRank(s, func(from int) piece { return piece{from, 1, 0, s.block(from, 0)} })
	}}
	bcastFlow = flow{
		func(s *scene, rank int) []int { return onlyIf(rank == s.root, s.n) },
		func(s *scene, rank int) []piece { return onlyIf(rank != s.root, piece{s.root, 1, 0, s.n}) },
	}
	scatterFlow = flow{
		func(s *scene, rank int) []int { return onlyIf(rank == s.root, blockForEach(s, rank)...) },
		func(s *scene, rank int) []piece { return []piece{blockFor(s, s.root, rank)} },
	}
	alltoallFlow = flow{blockForEach, func(s *scene, rank int) []piece {
		return forEachRank(s, func(from int) piece { return blockFor(s, from, rank) })
	}}
	reduceScatterFlow = flow{
		func(s *scene, _ int) []int { return forEachRank(s, func(to int) int { return share(s, to).n }) },
		func(s *scene, rank int) []piece { return []piece{share(s, rank)} },
	}
	ringFlow = flow{
		func(s *scene, _ int) []int { return []int{s.window * s.n} },
		func(s *scene, rank int) []piece { return []piece{{s.prevOf(rank), 1, 0, s.window * s.n}} },
	}
	pairFlow = flow{oneBlock, func(s *scene, rank int) []piece {
		return onlyIf(s.peerOf(rank) != topo.NoRank, piece{s.peerOf(rank), 1, 0, s.n})
	}}
)

func atRoot(f flow) flow {
	return flow{f.gives, func(s *scene, rank int) []piece { return onlyIf(rank == s.root, f.gets(s, rank)...) }}
}

// scanFlow reduces over the lower ranks, and the caller too if own is 1.
func scanFlow(own int) flow {
	return flow{oneBlock, func(s *scene, rank int) []piece { return onlyIf(rank+own > 0, piece{0, rank + own, 0, s.n}) }}
}

// neighborFlow has one block for both neighbours, or two: one for each.
func neighborFlow(blocks int) flow {
	return flow{
		func(s *scene, _ int) []int { return []int{blocks * s.n} },
		func(s *scene, rank int) []piece {
			low, high, _ := s.grid.Shift(rank, 0, 1)
			return []piece{pieceOf(low, (blocks-1)*s.n, s.n), pieceOf(high, 0, s.n)}
		},
	}
}

func pieceOf(rank, at, n int) piece {
	if rank == topo.NoRank {
		return piece{n: n}
	}
	return piece{rank, 1, at, n}
}

// block returns how many elements go from one rank to another. Uneven blocks have a half to three halves of n.
// Where most stay at home, a rank keeps n and sends each other rank a sixteenth as many.
func (s *scene) block(from, to int) int {
	switch {
	case s.uneven:
		return (s.n*[]int{5, 3, 6, 2, 4}[(from+2*to)%5] + 3) / 4
	case s.home && from != to:
		return (s.n + 15) / 16
	}
	return s.n
}

// owners returns the rank that each element of a rank's src is routed to.
func (s *scene) owners(rank int) (owners []int32) {
	for to, n := range blockForEach(s, rank) {
		owners = append(owners, slices.Repeat([]int32{int32(to)}, n)...)
	}
	rand.New(rand.NewPCG(uint64(rank), 0)).Shuffle(len(owners), func(i, j int) { owners[i], owners[j] = owners[j], owners[i] })
	return owners
}

// positions yields where the elements of a piece that a rank gets lie in src.
func (s *scene) positions(p piece, rank int) iter.Seq[int] {
	return func(yield func(int) bool) {
		if !s.row.has(routed) {
			for i := p.at; i < p.at+p.n && yield(i); {
				i++
			}
			return
		}
		for i, owner := range s.owners(p.first) {
			if int(owner) == rank && !yield(i) {
				return
			}
		}
	}
}

func oneBlock(s *scene, rank int) []int { return []int{s.block(rank, 0)} }

func blockForEach(s *scene, rank int) []int {
	return forEachRank(s, func(to int) int { return s.block(rank, to) })
}

func blockFor(s *scene, from, to int) piece {
	return piece{from, 1, sum(blockForEach(s, from)[:to]), s.block(from, to)}
}

func share(s *scene, rank int) piece {
	lo, hi := topo.Block(s.n, s.ranks, rank)
	return piece{0, s.ranks, lo, hi - lo}
}

func forEachRank[E any](s *scene, f func(rank int) E) []E {
	all := make([]E, s.ranks)
	for rank := range all {
		all[rank] = f(rank)
	}
	return all
}

func onlyIf[E any](condition bool, list ...E) []E {
	if !condition {
		return nil
	}
	return slices.Clone(list)
}

func sum(list []int) (total int) {
	for _, n := range list {
		total += n
	}
	return total
}

// checkedCalls is how many calls a check makes, each with other inputs, and with the next root and length.
const checkedCalls = 2

// input returns element i of a rank's src in the k-th checked call. It lies in [1, spread]. c/worker.h has its twin.
func input(rank, k, i, spread int) int {
	mixed := uint32(i+1) * (0x9e3779b1 + uint32(checkedCalls*rank+k)*0x85ebca6a)
	return 1 + int(mixed>>16)*spread>>16
}

// A digest sums up a rank's results, in their order. c/worker.h has its twin.
type digest uint64

func (d *digest) add(element int) { *d = (*d + digest(uint8(element)) + 1) * 0x9e3779b97f4a7c15 }

// checksum is short enough that those of all ranks add up exactly.
func (d digest) checksum() float64 { return float64(d >> 28) }

// want returns the checksum of a check that goes right.
func (s *spec) want() (checksum float64) {
	scenes, combine := s.scenes(), operators[s.op]
	for rank := range s.ranks {
		d := digest(rank)
		for k := range checkedCalls {
			if s.row.group == ghosts {
				for _, v := range s.ghostsResult(rank, k) {
					d.add(v)
				}
				continue
			}
			scene := &scenes[k%len(scenes)]
			for _, p := range s.row.gets(scene, rank) {
				spread := s.spread(p.first)
				for i := range scene.positions(p, rank) {
					v := 0
					if p.ranks > 0 {
						v = input(p.first, k, i, spread)
					}
					for from := p.first + 1; from < p.first+p.ranks; from++ {
						v = combine(v, input(from, k, i, s.spread(from)))
					}
					d.add(v)
				}
			}
		}
		checksum += d.checksum()
	}
	return checksum
}

// spread returns the largest input of a rank. It keeps sums and products exact in every type.
func (s *spec) spread(rank int) int {
	switch s.op {
	case "Prod":
		if rank >= 3 {
			return 1
		}
		return 5
	case "Sum", "Func":
		return max(1, min(100, 250/s.ranks))
	}
	return 100
}
