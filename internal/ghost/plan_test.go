package ghost

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func pairsOf(m mapping) (to, from []int) {
	for _, s := range m {
		for i := range s.n {
			to, from = append(to, s.to.at(i)), append(from, s.from.at(i))
		}
	}
	return to, from
}

func TestAMappingKeepsItsPairsInOrderAtAnyPosition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func() (list []int) {
		for len(list) < 200 {
			start := []int{0, math.MaxInt >> 32, math.MaxInt - 1000}[random.IntN(3)]
			for at, n := max(0, start-random.IntN(50)), random.IntN(3*shortestRun)>>random.IntN(5); n > 0; at, n = at+1, n-1 {
				list = append(list, at)
			}
		}
		return list[:200]
	}
	for range 500 {
		to, from := draw(), draw()
		if gotTo, gotFrom := pairsOf(newMapping(to, from)); !slices.Equal(gotTo, to) || !slices.Equal(gotFrom, from) {
			t.Fatalf("%v from %v became\n%v from %v", to, from, gotTo, gotFrom)
		}
	}
}

func TestRunsAreCopiedWholeAndRepeatsFetchedOnce(t *testing.T) {
	run := upTo(1100)[100:]
	offsets := slices.Concat([]int{7, 3, 7, 7}, run, []int{3, 50}, run)
	fill := routesOf(upTo(len(offsets)), offsets, offsets)[toUsers]
	if fill.sent != len(run)+3 || fill.received != fill.sent {
		t.Errorf("a fill sends %d elements, and receives %d", fill.sent, fill.received)
	}
	runs := func(m mapping) (lengths []int) {
		for _, s := range m {
			if s.isRun() && s.n >= shortestRun {
				lengths = append(lengths, s.n)
			}
		}
		return lengths
	}
	if packed, unpacked := runs(fill.pack), runs(fill.unpack); !slices.Equal(packed, []int{1000}) || !slices.Equal(unpacked, []int{1000, 1000}) {
		t.Errorf("it packs runs of %v, and unpacks runs of %v", packed, unpacked)
	}
}

func TestDistinctKeepsTheOrderOfFirstAppearance(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		list := make([]int, random.IntN(20))
		for i := range list {
			list[i] = random.IntN(12)
		}
		slices.Sort(list[:random.IntN(len(list)+1)])
		var want []int
		once, positions := distinct(list)
		for i, x := range list {
			if !slices.Contains(want, x) {
				want = append(want, x)
			}
			if positions[i] != slices.Index(want, x) {
				t.Fatalf("%v has the positions %v", list, positions)
			}
		}
		if !slices.Equal(once, want) {
			t.Fatalf("%v gives %v", list, once)
		}
	}
}
