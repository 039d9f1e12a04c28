package ranks_test

import (
	"context"
	"errors"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/ranks"
)

// This file is about the memory of collectives: what repeating them allocates, and what a team keeps after them.

func TestRepeatedCollectivesAllocateNothing(t *testing.T) {
	steps := map[string]func(c *ranks.Comm) func(){
		"halos of two layouts": func(c *ranks.Comm) func() {
			wide, narrow := make([]float64, 14), make([]float32, 18)
			return func() {
				ranks.ExchangeHalo(c, wide, []int{12}, 1)
				ranks.ExchangeHalo(c, narrow, []int{16}, 1)
			}
		},
		"halos that differ only in their widths": func(c *ranks.Comm) func() {
			block := make([]float64, 24)
			return func() {
				ranks.ExchangeHalo(c, block, []int{4, 4}, 1, 0)
				ranks.IexchangeHalo(c, block, []int{4, 4}, 0, 1).Wait()
			}
		},
		"counts on the stack": func(c *ranks.Comm) func() {
			dst, src := make([]int, 0, 9), make([]int, 3)
			return func() {
				var counts [3]int
				ranks.Allgatherv(c, dst, src, counts[:])
				check(counts == [3]int{3, 3, 3}, "the counts are wrong")
			}
		},
	}
	if race.Enabled { // which allocates to watch a started call
		delete(steps, "halos that differ only in their widths")
	}
	const runs = 100
	for name, prepare := range steps {
		err := try(t, 3, func(c *ranks.Comm) {
			step := prepare(c)
			for range 4 {
				step()
			}
			if c.Rank() == 0 {
				check(testing.AllocsPerRun(runs, step) == 0, "it allocates")
				return
			}
			for range runs + 1 {
				step()
			}
		})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAGatherThatIsCancelledLetsGoOfItsDst(t *testing.T) {
	const n, length = 20, 8 << 10
	team := must(ranks.NewTeam(n))
	defer team.Close()
	for attempt := range 20 {
		var watched weak.Pointer[int]
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+attempt)*time.Millisecond) // to land in every part of the call
		err := team.Run(ctx, func(c *ranks.Comm) error {
			var dst []int
			if c.Rank() == 0 {
				dst = make([]int, n*length)
				watched = weak.Make(&dst[0])
			}
			for src := make([]int, length); ; {
				ranks.Gatherv(c, dst[:0], src, nil, 0)
			}
		})
		cancel()
		runtime.GC()
		if !errors.Is(err, context.DeadlineExceeded) || watched.Value() != nil {
			t.Fatalf("dst is held: %t; the error is %v", watched.Value() != nil, err)
		}
	}
}
