package steal

import (
	"cmp"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/topo"
)

// The tests that use these have one goroutine, so the race detector would only slow them.
var memberCounts = func() []int {
	if race.Enabled {
		return []int{1, 2, 3, 17}
	}
	return []int{1, 2, 3, 5, 7, 16, 17, 31, 64, 257}
}()

// join returns the members of a new table. They share L3s in runs of perL3, unless that is 0.
func join(count, perL3 int) []*Member {
	var cpus []topo.CPU
	for i := 0; perL3 > 0 && i < count; i++ {
		cpus = append(cpus, topo.CPU{L3: i / perL3, Socket: i / perL3 / 4})
	}
	grid, _ := topo.NewCart([]int{count}, nil)
	table := NewTable(schedule.NewPlan(grid, cpus, count, &tuning.Row{Stage: 128, Tile: 128, Partial: 512}))
	members := make([]*Member, count)
	for rank := range members {
		members[rank] = table.Join(rank)
	}
	return members
}

func begin(members []*Member, n, grain int) {
	for _, m := range members {
		m.Begin(n, grain)
	}
}

type span struct{ lo, hi int }

// takeAtRandom has the members ask for ranges in a random order, until all have stopped.
func takeAtRandom(members []*Member, random *rand.Rand) (spans []span) {
	for going := slices.Clone(members); len(going) > 0; {
		i := random.IntN(1 + random.IntN(len(going))) // so that some are far ahead of others
		if lo, hi, ok := going[i].Next(); ok {
			spans = append(spans, span{lo, hi})
		} else {
			going = slices.Delete(going, i, i+1)
		}
	}
	return spans
}

func wantPartition(t *testing.T, spans []span, members, n, grain int) {
	t.Helper()
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
	at := 0
	for _, s := range spans {
		if s.lo != at || s.hi <= s.lo || grain > 0 && s.hi-s.lo != min(grain, n-at) {
			t.Fatalf("%d members, n %d, grain %d: after %d comes %v", members, n, grain, at, s)
		}
		at = s.hi
	}
	if at != n {
		t.Fatalf("%d members, n %d, grain %d: the ranges end at %d", members, n, grain, at)
	}
}

func TestEachRangeIsGivenOnce(t *testing.T) {
	const most = math.MaxInt
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range memberCounts {
		for _, perL3 := range []int{0, 1, 6} {
			members := join(count, perL3)
			for _, c := range [][2]int{
				{0, 0}, {0, 3}, {1, 0}, {1, 1}, {count - 1, 0}, {count + 1, 1}, {1009, 0}, {1009, 1}, {1009, 7}, {1008, 7},
				{5, most}, {1_000_003, 0}, {most, 0}, {most - 1, 0}, {most, most}, {most, most - 1}, {most, most/2 + 1}, {most, most / 1000},
			} {
				begin(members, c[0], c[1])
				wantPartition(t, takeAtRandom(members, random), count, c[0], c[1])
			}
		}
	}
}

// A loop with so many ranges would take too long, so this tests its arithmetic, and then runs one with fewer units.
func TestAUnitMayHoldManyRanges(t *testing.T) {
	for _, count := range []int{1, 3, 61, MostMembers} {
		for _, grain := range []int{1, 2, 7} {
			l := loop{members: count}
			l.cut(math.MaxInt, grain)
			for _, rank := range []int{0, count / 2, count - 1} {
				s := l.share(rank)
				whole := newPiece(rank, 0, s.units)
				last := new(big.Int).Mul(big.NewInt(int64(s.unit)), big.NewInt(int64(s.units-1)))
				rest := new(big.Int).Sub(big.NewInt(int64(s.hi-s.lo)), last)
				if whole.origin() != rank || whole.len() != s.units || s.lo%grain != 0 || s.unit%grain != 0 ||
					rest.Sign() <= 0 || rest.Cmp(big.NewInt(int64(s.unit))) > 0 {
					t.Errorf("member %d of %d, grain %d: the share is %+v", rank, count, grain, s)
				}
			}
		}
	}
	members := join(5, 0)
	begin(members, 1009, 3)
	for _, m := range members {
		m.loop.finest = 7
		m.share = m.loop.share(m.rank)
		m.hold(newPiece(m.rank, 0, m.share.units))
	}
	wantPartition(t, takeAtRandom(members, rand.New(rand.NewPCG(3, 4))), 5, 1009, 3)
}

func TestMembersThatRaceGetEachRangeOnce(t *testing.T) {
	for _, count := range []int{2, 3, 19} {
		members := join(count, 2)
		for round := range 60 {
			n, grain := 20_000+round, round%3
			begin(members, n, grain)
			spans := make([][]span, count)
			var all sync.WaitGroup
			var started atomic.Int32
			for rank, m := range members {
				all.Go(func() {
					started.Add(1)
					for patience := 100_000; patience > 0 && started.Load() < 2; { // so that two overlap, if there are cores
						patience--
					}
					for lo, hi, ok := m.Next(); ok; lo, hi, ok = m.Next() {
						spans[rank] = append(spans[rank], span{lo, hi})
					}
				})
			}
			all.Wait()
			wantPartition(t, slices.Concat(spans...), count, n, grain)
		}
	}
}

func TestOneMemberDoesAllButTheFirstRangesOfThoseThatNeverRun(t *testing.T) {
	for _, count := range memberCounts {
		members := join(count, 4)
		for _, runner := range []int{0, count / 2, count - 1} {
			begin(members, 10*count, 1)
			for _, _, ok := members[runner].Next(); ok; {
				_, _, ok = members[runner].Next()
			}
			for rank, m := range members {
				lo, _, first := m.Next()
				_, _, second := m.Next()
				if first != (rank != runner) || first && lo != 10*rank || second {
					t.Fatalf("after member %d of %d, member %d gets %d, %t, and then %t", runner, count, rank, lo, first, second)
				}
			}
		}
	}
}

func TestAThiefEmptiesItsL3AndThenItsSocket(t *testing.T) {
	const count, perL3, each = 96, 6, 9
	members := join(count, perL3)
	for thief, m := range members {
		begin(members, count*each, 1)
		furthest := 0
		for lo, _, ok := m.Next(); ok; lo, _, ok = m.Next() {
			distance := 0
			for _, size := range []int{1, perL3, 4 * perL3} {
				if lo/each/size != thief/size {
					distance++
				}
			}
			if distance < furthest {
				t.Fatalf("member %d went to distance %d before it took range %d, at distance %d", thief, furthest, lo, distance)
			}
			furthest = distance
		}
	}
}

// Thieves that search at the same moment may choose one victim, and then only one robs it.
func TestOneHeavyShareDrawsInAllInLogarithmicSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, count := range []int{2, 7, 61, 256, 1009, 10_000} {
		members := join(count, 8)
		heavy := random.IntN(count)
		begin(members, math.MaxInt, 0)
		idle := slices.Delete(slices.Clone(members), heavy, heavy+1)
		for _, m := range idle {
			for m.claim() {
			}
		}
		steps := 0
		for ; len(idle) > 0; steps++ {
			random.Shuffle(len(idle), func(i, j int) { idle[i], idle[j] = idle[j], idle[i] })
			victims, pieces := map[*Member]*node{}, map[*Member]piece{}
			for _, m := range idle {
				victims[m], pieces[m] = m.search()
				if victims[m] == nil {
					t.Fatalf("member %d of %d finds no work at step %d", m.rank, count, steps)
				}
			}
			idle = slices.DeleteFunc(idle, func(m *Member) bool { return m.rob(victims[m], pieces[m]) })
		}
		if float64(steps) > 3*math.Log2(float64(count)) {
			t.Errorf("%d members took %d steps", count, steps)
		}
	}
}

// Once one member has found that there is no work, the marks tell the others so.
func TestALaterSearchLooksAtNoOtherPiece(t *testing.T) {
	members := join(10_000, 0)
	begin(members, 0, 0)
	members[0].Next()
	for _, m := range members[1:] {
		members[m.rank-1].leaf.word.Store(uint64(newPiece(0, 0, 1))) // unmarked bait
		if _, _, ok := m.Next(); ok {
			t.Fatalf("member %d looked at a piece with no mark", m.rank)
		}
	}
}
