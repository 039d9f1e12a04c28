package main

import (
	"math/rand/v2"
	"slices"
)

// This file has the indices of ghosts: for the model, and for C, which packs by hand.
// A rank owns 2n elements, and uses n of each rank beside it in a ring.

// The patterns of an index.
const (
	sorted = "sorted" // one of every two elements, in order and by owner, as in a sparse product
	oneRun = "run"    // which an MPI sends and receives in place
	runs   = "runs"   // of runLength each, in order
	mixed  = "mixed"  // roughly in order, with repeats, and shuffled together with n of the rank's own, as in an assembly
)

const runLength = 48

// ownersFor returns the ranks whose elements a rank uses, in order.
func (s *spec) ownersFor(rank int) []int {
	owners := slices.DeleteFunc([]int{s.prevOf(rank), s.nextOf(rank)}, func(owner int) bool { return owner == rank })
	return slices.Compact(slices.Sorted(slices.Values(append(owners, onlyIf(s.text("index") == mixed, rank)...))))
}

func (s *spec) owned() int        { return 2 * s.n }
func (s *spec) used(rank int) int { return s.n * len(s.ownersFor(rank)) }

// ghostsFlow gives only lengths. [spec.ghostsResult] has the values.
var ghostsFlow = flow{
	func(s *scene, rank int) []int { return []int{s.ghostsLengths(rank)[1]} },
	func(s *scene, rank int) []piece { return []piece{{n: s.ghostsLengths(rank)[0]}} },
}

// ghostsLengths returns those of dst and src.
func (s *spec) ghostsLengths(rank int) [2]int {
	if s.row.has(reduces) {
		return [2]int{s.owned(), s.used(rank)}
	}
	return [2]int{s.used(rank), s.owned()}
}

// indexOf returns the global elements that a rank uses.
func (s *spec) indexOf(rank int) (index []int) {
	random, pattern := rand.New(rand.NewPCG(uint64(rank), 0)), s.text("index")
	var owners []int
	for _, owner := range s.ownersFor(rank) {
		owners = append(owners, slices.Repeat([]int{owner}, s.n)...)
	}
	if pattern == mixed {
		random.Shuffle(len(owners), func(i, j int) { owners[i], owners[j] = owners[j], owners[i] })
	}
	taken := make([]int, s.ranks)
	for _, owner := range owners {
		i := taken[owner]
		taken[owner]++
		offset := 2*i + random.IntN(2)
		switch pattern {
		case oneRun:
			offset = i
		case runs:
			offset = i + i/runLength*runLength
		case mixed:
			offset = (i + random.IntN(32)) % s.n / 2 * 4
		}
		index = append(index, owner*s.owned()+offset)
	}
	return index
}

// ghostsResult returns a rank's dst after the k-th checked call. It starts as zeros.
func (s *spec) ghostsResult(rank, k int) []int {
	dst := make([]int, s.ghostsLengths(rank)[0])
	if !s.row.has(reduces) {
		for i, element := range s.indexOf(rank) {
			dst[i] = input(element/s.owned(), k, element%s.owned(), s.spread(0))
		}
		return dst
	}
	for user := range s.ranks {
		for i, element := range s.indexOf(user) {
			if at := element % s.owned(); element/s.owned() == rank {
				dst[at] = operators[s.op](dst[at], input(user, k, i, s.spread(0)))
			}
		}
	}
	return dst
}

// A move takes position from[i] to position to[i].
type move struct{ to, from []int }

// A trade is what a rank packs for a peer, and unpacks of that peer's message. With itself it only unpacks, from its src.
type trade struct {
	peer, received int
	pack, unpack   move
}

// trades returns a rank's exchange as an MPI programmer would plan it. As ours does, a fill sends a repeated element once.
func (s *spec) trades(rank int) (all []trade) {
	own := s.indexOf(rank)
	for _, peer := range s.ownersFor(rank) { // who are also its users
		places, offsets := s.entriesOf(own, peer)
		_, asked := s.entriesOf(s.indexOf(peer), rank)
		given, fetched := slices.Compact(slices.Sorted(slices.Values(asked))), slices.Compact(slices.Sorted(slices.Values(offsets)))
		t := trade{peer: peer}
		switch {
		case peer == rank && s.row.has(reduces):
			t.unpack = move{offsets, places}
		case peer == rank:
			t.unpack = move{places, offsets}
		case s.row.has(reduces):
			t = trade{peer, len(asked), move{upTo(len(places)), places}, move{asked, upTo(len(asked))}}
		default:
			for i, offset := range offsets {
				offsets[i], _ = slices.BinarySearch(fetched, offset)
			}
			t = trade{peer, len(fetched), move{upTo(len(given)), given}, move{places, offsets}}
		}
		all = append(all, t)
	}
	return all
}

// entriesOf returns where an index has one owner's elements, and where that owner has them.
func (s *spec) entriesOf(index []int, owner int) (places, offsets []int) {
	for place, element := range index {
		if element/s.owned() == owner {
			places, offsets = append(places, place), append(offsets, element%s.owned())
		}
	}
	return places, offsets
}

func upTo(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

// firstRun returns how many of a list's positions are consecutive from its first.
func firstRun(list []int) (n int) {
	for n < len(list) && list[n] == list[0]+n {
		n++
	}
	return n
}

// encodeTrades returns a rank's trades, as c/worker.h takes them.
func (s *spec) encodeTrades(rank int) (numbers []int32) {
	for _, t := range s.trades(rank) {
		for _, n := range slices.Concat([]int{t.peer, t.received}, s.encodeMove(t.pack), s.encodeMove(t.unpack)) {
			numbers = append(numbers, int32(n))
		}
	}
	return numbers
}

func (s *spec) encodeMove(m move) []int {
	n, run := len(m.to), 1
	switch {
	case firstRun(m.to) == n && firstRun(m.from) == n:
		run = n
	case s.text("index") == runs:
		run = runLength
	}
	return slices.Concat([]int{n, run, firstRun(m.to), firstRun(m.from)}, m.to, m.from)
}
