package engine_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"weak"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
)

// These have one level, two and three.
var machines = []struct{ n, perL3 int }{{2, 2}, {3, 3}, {5, 3}, {7, 2}}

// startSum starts a sum in which element i of the rank's vector is (rank+1)·(seed+i).
func (s *stage) startSum(rank, seed, length int) (dst []uint64) {
	dst, src := make([]uint64, length), make([]uint64, length)
	for i := range src {
		src[i] = uint64((rank + 1) * (seed + i))
	}
	d := dataOf(dst, src)
	d.Kernel = kernel.Of[uint64](combine.Sum[uint64]()).Unwrap()
	s.members[rank].Signature.Len = uint64(length)
	s.members[rank].Start(schedule.Reduce, sized(d, 8*length, schedule.Everyone), nil)
	return dst
}

func (s *stage) isSum(dst []uint64, seed int) bool {
	n := len(s.members)
	for i, got := range dst {
		if got != uint64(n*(n+1)/2*(seed+i)) {
			return false
		}
	}
	return true
}

// Ranks start and finish in bursts, so rings are reused and doubled while others lag.
func TestACallCompletesJustWhenAllHaveStartedItInAnyOrderOfSteps(t *testing.T) {
	const calls = 60
	for _, machine := range machines {
		for seed := range uint64(10) {
			s, random := newStage(machine.n, machine.perL3), rand.New(rand.NewPCG(seed, 0))
			dsts, started, finished := make([][][]uint64, machine.n), make([]int, machine.n), make([]int, machine.n)
			for slices.Min(finished) < calls {
				rank, starts := random.IntN(machine.n), random.IntN(2) == 0
				for range 1 + random.IntN(1+int(seed)) {
					if k := started[rank]; starts && k < calls {
						dsts[rank] = append(dsts[rank], s.startSum(rank, k, []int{1, 4, 200}[k%3])) // inline, eager and lent
						started[rank]++
					} else if k := finished[rank]; k < started[rank] {
						done := s.members[rank].Advance(uint64(k), false)
						if done != (k < slices.Min(started)) || done && !s.isSum(dsts[rank][k], k) {
							t.Fatalf("%+v, seed %d, with %v started: rank %d has call %d done %v, with %v", machine, seed, started, rank, k, done, dsts[rank][k])
						}
						if done {
							finished[rank]++
						}
					}
				}
			}
		}
	}
}

func TestTheLastToStartWakesAllWhoWait(t *testing.T) {
	for _, machine := range machines {
		for last := range machine.n {
			inBubble(t, func() {
				s := newStage(machine.n, machine.perL3)
				var waits []func() bool
				for rank := range machine.n {
					if rank != last {
						s.startSum(rank, 1, 1)
						waits = append(waits, s.wait(rank, true))
					}
				}
				if slices.ContainsFunc(waits, func(returned func() bool) bool { return returned() }) {
					t.Errorf("%+v: a wait ended before rank %d started", machine, last)
				}
				s.startSum(last, 1, 1)
				if slices.ContainsFunc(waits, func(returned func() bool) bool { return !returned() }) {
					t.Errorf("%+v: rank %d left a sleeper", machine, last)
				}
			})
		}
	}
}

func TestAStartedWordWakesThoseWhoWait(t *testing.T) {
	inBubble(t, func() {
		s := newStage(2, 2)
		s.members[0].StartWord(0, nil, nil, 0)
		returned := s.wait(0, true)
		if returned() {
			t.Error("the wait ended before the peer started")
		}
		s.members[1].StartWord(0, nil, nil, 0)
		if !returned() {
			t.Error("the peer left a sleeper")
		}
	})
}

func TestAnOddRankIsFoundBeforeAnythingIsWritten(t *testing.T) {
	for _, machine := range machines {
		for odd := range machine.n {
			s := newStage(machine.n, machine.perL3)
			s.members[odd].Signature.Code = 1 << meet.CallShift
			var dst []uint64
			p := panicOf(func() {
				for rank := range machine.n {
					dst = s.startSum(rank, 1, 1)
				}
				s.members[machine.n-1].Advance(0, false)
			})
			s.abandon()
			if _, mismatch := p.(meet.Mismatch); !mismatch || len(dst) > 0 && dst[0] != 0 {
				t.Errorf("%+v, with rank %d odd: got %v, and %v", machine, odd, p, dst)
			}
		}
	}
}

// The ranks of each socket agree, so only the slots of the blocks can show the difference.
func TestABlocksSlotShowsTheCallAndTheBuffersOfItsFirstRank(t *testing.T) {
	const n, last, words = 8, 7, 200 // which are lent
	for name, want := range map[string]any{
		"nothing": nil,
		"length":  meet.Mismatch{Mine: meet.Signature{Len: 1}},
		"code":    meet.Mismatch{Mine: meet.Signature{Code: 1 << 63}},
		"dst":     meet.Overlap{Peer: 0},
		"src":     meet.Overlap{Peer: 0},
	} {
		s, first := newStage(n, 2), map[string][]uint64{"dst": make([]uint64, words), "src": make([]uint64, words)}
		for rank, m := range s.members {
			dst, src := make([]uint64, words), make([]uint64, words)
			if mismatch, ok := want.(meet.Mismatch); ok && rank >= n/2 {
				m.Signature = mismatch.Mine
			}
			if rank == 0 {
				dst, src = first["dst"], first["src"]
			} else if rank == last && first[name] != nil {
				dst = first[name]
			}
			m.Start(schedule.Bcast, sized(dataOf(dst, src), 8*words, 0), nil)
		}
		if got := panicOf(func() { s.members[last].Advance(0, false) }); got != want {
			t.Errorf("%s: got %v, not %v", name, got, want)
		}
	}
}

// sumWords has every rank start so many sums of a word, and then finish them.
func (s *stage) sumWords(t *testing.T, calls int) {
	t.Helper()
	n := len(s.members)
	sums := make([]uint64, n*calls)
	for i := range sums {
		s.members[i%n].StartWord(uint64(i/n+1), func(a, b uint64) uint64 { return a + b }, elem.First(sums[i:]), 8)
	}
	for _, m := range s.members {
		m.Advance(m.Started-1, false)
	}
	for i, sum := range sums {
		if sum != uint64(n*(i/n+1)) {
			t.Fatalf("rank %d has %d for call %d of %d", i%n, sum, i/n, calls)
		}
	}
}

func TestARingGrowsOnlyWithTheBacklogAndServesAfterItIsTrimmed(t *testing.T) {
	s := newStage(3, 3)
	for range 100 {
		s.sumWords(t, 2)
	}
	if slices.ContainsFunc(s.ranks, (*engine.Rank).Swollen) {
		t.Fatal("a ring has grown, with never more than two calls pending")
	}
	s.sumWords(t, 100)
	if !s.ranks[0].Swollen() {
		t.Fatal("a long ring is not to be trimmed")
	}
	s.ranks[0].TrimRings() // the others keep theirs
	if s.ranks[0].Swollen() {
		t.Error("it is still to be trimmed")
	}
	s.sumWords(t, 7)
}

func TestAnAbandonedCallLetsGoOfItsBuffers(t *testing.T) {
	s := newStage(2, 2)
	dst := weak.Make(&s.startSum(0, 1, 200)[0])
	runtime.GC()
	if dst.Value() == nil {
		t.Fatal("a pending dst was collected, though peers have its address")
	}
	s.members[0].Abandon()
	s.ranks[0].TrimRings()
	runtime.GC()
	if dst.Value() != nil {
		t.Error("the group still holds it")
	}
	runtime.KeepAlive(s)
}

func TestANewEpochFindsNoNoticeOfTheLast(t *testing.T) {
	s := newStage(2, 2)
	s.startSum(0, 1, 1)
	for rank, m := range s.members {
		s.ranks[rank].Epoch++
		if _, started := m.Arrivals(); started != 0 {
			t.Errorf("rank %d counts %d calls of the last epoch", rank, started)
		}
		m.Join()
	}
	dst := s.startSum(1, 2, 1)
	if s.members[1].Advance(0, false) {
		t.Fatal("it met a call of the last epoch")
	}
	s.startSum(0, 2, 1)
	if !s.members[1].Advance(0, false) || !s.isSum(dst, 2) {
		t.Errorf("got %v", dst)
	}
}
