package schedule_test

import (
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/topo"
)

// Package meet finds a peer that goes by stages only because of this order.
func TestHopsHearEachRankOnceAndEachStagesPeerBeforeItsHalf(t *testing.T) {
	for _, cpus := range [][]topo.CPU{oracle.Machine(1, 1, 37), oracle.Machine(2, 3, 5), oracle.Machine(2, 9, 2), oracle.Machine(3, 1, 17)} {
		for n := 2; n <= len(cpus); n++ {
			grid, _ := topo.NewCart([]int{n}, nil)
			plan := schedule.NewPlan(grid, cpus[:n], n, new(tuning.Row))
			for rank := range n {
				seat, heard := plan.Seat(rank), make([]int, n)
				heard[rank]++
				var order []int
				for _, h := range plan.Hops(&seat) {
					for _, source := range h.Sources {
						order = append(order, int(source.Rank))
						half := publishedFor(plan, source)
						for other := half.Lo; other < half.Hi; other++ {
							heard[other]++
						}
					}
				}
				if slices.Min(heard) != 1 || slices.Max(heard) != 1 {
					t.Fatalf("of %d ranks, rank %d hears each so often: %v", n, rank, heard)
				}
				for _, node := range seat.Stages {
					own, other := node.Halves(rank)
					first := slices.IndexFunc(order, func(source int) bool { return !own.Has(source) })
					if order[first] != node.Peer(rank) || slices.ContainsFunc(order[first:], own.Has) {
						t.Fatalf("of %d ranks, rank %d comes to %v in the order %v", n, rank, other.Range, order)
					}
				}
			}
		}
	}
}

// publishedFor returns the ranks that a source's slot vouches for, or none if the source has no hop there.
func publishedFor(plan *schedule.Plan, source schedule.Source) schedule.Range {
	seat := plan.Seat(int(source.Rank))
	for _, h := range plan.Hops(&seat) {
		if node := seat.Stages[h.Stage]; node.Depth == int(source.Depth) {
			own, _ := node.Halves(seat.Rank)
			return own.Range
		}
	}
	return schedule.Range{}
}
