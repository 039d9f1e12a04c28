package topo_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/topo"
)

func TestButterflyGivesEveryRankTheOneTree(t *testing.T) {
	shapes := [][]int{{}, {2, 3}, {3, 2}, {5, 1, 3}, {3, 3, 3, 2}, {1, 1}, {7, 6}, {256}, {257}}
	for n := 1; n <= 40; n++ {
		shapes = append(shapes, []int{n})
	}
	for _, dims := range shapes {
		g := must(topo.NewCart(dims, nil))
		b := g.Butterfly()
		values := make([]uint64, g.Size())
		for rank := range values {
			values[rank] = uint64(rank)
		}
		want := oracle.Grid(values, dims, oracle.Mix)
		for stage := range b.Stages() {
			before, readers := slices.Clone(values), map[int][]int{}
			for rank := range values {
				s := b.Step(rank, stage)
				if s.Peer != topo.NoRank {
					values[rank] = oracle.Mix(before[min(rank, s.Peer)], before[max(rank, s.Peer)])
					readers[s.Peer] = append(readers[s.Peer], rank)
				}
			}
			for rank := range values {
				var got []int
				for r, end, stride := b.Readers(rank, stage); r < end; r += stride {
					got = append(got, r)
				}
				if !slices.Equal(got, readers[rank]) {
					t.Fatalf("%v, stage %d: readers of %d are %v, want %v", g, stage, rank, got, readers[rank])
				}
			}
		}
		if slices.Min(values) != want || slices.Max(values) != want {
			t.Errorf("%v: the ranks do not all hold the tree", g)
		}
	}
}

func TestABlockOfNoRankPanicsAfterAnyStages(t *testing.T) {
	b := must(topo.NewCart([]int{6}, nil)).Butterfly()
	for stages := range b.Stages() + 1 {
		for _, rank := range []int{-1, 6, topo.NoRank} {
			func() {
				defer func() {
					if err, _ := recover().(error); !errors.Is(err, topo.ErrRank) || !strings.HasPrefix(err.Error(), "topo.Block") {
						t.Errorf("rank %d after %d stages: got %v", rank, stages, err)
					}
				}()
				b.Block(rank, stages)
			}()
		}
	}
}
