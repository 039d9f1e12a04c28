package steal

import (
	"fmt"
	"slices"
	"testing"
)

// A workload gives the work in the first x of a loop, for x from 0 to 1. Its products are
// converted, which keeps a compiler from fusing them, so every machine plays the same game.
type workload func(x float64) float64

func even(x float64) float64 { return x }

// heavy is work that is so many times as dense in one part of the loop.
func heavy(from, width, times float64) workload {
	return func(x float64) float64 { return x + float64((times-1)*min(max(x-from, 0), width)) }
}

// play runs a loop on counted time, in which a range takes as long as its work. It returns
// the time of the last member over the ideal, and the most ranges that a member had.
func play(members []*Member, n, grain int, work workload) (ratio float64, mostRanges int) {
	begin(members, n, grain)
	type player struct {
		*Member
		clock  float64
		ranges int
	}
	var queue []*player // by clock
	for _, m := range members {
		queue = append(queue, &player{Member: m})
	}
	for len(queue) > 0 {
		p := queue[0]
		queue = queue[1:]
		lo, hi, ok := p.Next()
		if !ok {
			ratio, mostRanges = p.clock*float64(len(members))/work(1), max(mostRanges, p.ranges)
			continue
		}
		p.clock += work(float64(hi)/float64(n)) - work(float64(lo)/float64(n))
		p.ranges++
		at, _ := slices.BinarySearchFunc(queue, p.clock, func(other *player, clock float64) int {
			if other.clock <= clock {
				return -1
			}
			return 1
		})
		queue = slices.Insert(queue, at, p)
	}
	return ratio, mostRanges
}

func TestUnevenWorkEndsNearTheIdealTime(t *testing.T) {
	for _, count := range memberCounts {
		members, share := join(count, 8), 1/float64(count)
		loads := map[string]workload{
			"rising":          func(x float64) float64 { return x * x },
			"falling":         func(x float64) float64 { return 1 - float64((1-x)*(1-x)) },
			"one heavy share": heavy(float64(share*float64(count/3)), share, 1e6),
		}
		for _, times := range []float64{3, 10, 100, 1e6} {
			for from := 0.0; from < 0.901; from += max(0.01, float64(count)/600) {
				loads[fmt.Sprintf("a tenth from %.2f, %g times as heavy", from, times)] = heavy(from, 0.1, times)
			}
		}
		for name, work := range loads {
			if ratio, _ := play(members, 10_007*count, 0, work); ratio > 1.1 {
				t.Errorf("%d members, %s: %.3f times the ideal", count, name, ratio)
			}
		}
	}
}

func TestEvenWorkTakesFewRanges(t *testing.T) {
	for _, count := range memberCounts {
		for _, each := range []int{100, 512, 10_007, 1_000_003} {
			if ratio, ranges := play(join(count, 8), each*count, 0, even); ratio > 1.005 || ranges > 135 {
				t.Errorf("%d members with %d each: %.3f times the ideal, in up to %d ranges each", count, each, ratio, ranges)
			}
		}
	}
}

func TestAShortLoopOfUnevenWorkEndsNearTheIdealTime(t *testing.T) {
	for _, count := range []int{2, 7, 64} {
		for from := 0.0; from < 0.901; from += 0.02 {
			if ratio, _ := play(join(count, 8), 50*count, 0, heavy(from, 0.1, 100)); ratio > 1.15 {
				t.Errorf("%d members, with a heavy tenth from %.2f: %.3f times the ideal", count, from, ratio)
			}
		}
	}
}
