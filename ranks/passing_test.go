package ranks_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

func TestNoCallLeavesTwoRanksHoldingOneBuffer(t *testing.T) {
	for seed := range uint64(40) {
		var held [2][]int
		var opts []ranks.Option
		if seed%2 == 0 {
			opts = append(opts, ranks.Tiny)
		}
		run(t, 2, func(world *ranks.Comm) {
			program{seed: seed, steps: 200, after: func(c *ranks.Comm) {
				if c.Size() == 2 {
					held[world.Rank()] = append(held[world.Rank()], c.HeldBuffer())
				}
			}}.run(world)
		}, opts...)
		for step, buffer := range held[0] {
			if buffer >= 0 && buffer == held[1][step] {
				t.Fatalf("with seed %d, both hold buffer %d after their step %d", seed, buffer, step)
			}
		}
	}
}

// The faces that a rank exchanges with itself count, so one rank stages its halo and the other lends it.
func TestAnUnevenHaloDoesNotSpoilTheCallsAfterIt(t *testing.T) {
	t.Setenv("LOCKSTEP_TUNE", "pass=true")
	run(t, 2, func(world *ranks.Comm) {
		c := world.Cart(must(topo.NewCart([]int{2, 1}, []bool{true, true})))
		rows := []int{4, 4000}[c.Rank()]
		ranks.ExchangeHalo(c, make([]float64, (rows+2)*10), []int{rows, 8}, 1)
		for call := range 10 {
			of := func(rank int) []int { return slices.Repeat([]int{10*call + rank}, 256) }
			both := make([]int, 512)
			ranks.Allgather(c, both, of(c.Rank()))
			same("Allgather", both, append(of(0), of(1)...))
		}
	})
}
