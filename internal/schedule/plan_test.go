package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/internal/tuning"
	"github.com/lockstep/lockstep/topo"
)

// oddPlans yields plans whose grids have little to do with their machines.
func oddPlans(t *testing.T, f func(t *testing.T, p *Plan)) {
	for _, test := range []struct {
		sockets, l3s, cores int
		dims                []int
	}{
		{1, 1, 1, []int{1}}, {1, 1, 2, []int{2}}, {1, 1, 7, []int{7}}, {1, 1, 19, []int{19}},
		{1, 5, 1, []int{5}}, {2, 1, 3, []int{3, 2}}, {2, 3, 5, []int{30}}, {2, 3, 5, []int{5, 1, 6}},
		{3, 2, 3, []int{13}}, {2, 2, 6, []int{2, 2, 6}}, {1, 18, 2, []int{5, 7}}, {2, 1, 20, []int{3, 7}},
		{2, 17, 2, []int{37}}, // four levels
	} {
		grid, err := topo.NewCart(test.dims, nil)
		if err != nil {
			t.Fatal(err)
		}
		cpus := oracle.Machine(test.sockets, test.l3s, test.cores)[:grid.Size()]
		plan := NewPlan(grid, cpus, MostPerL3(cpus), &tuning.Row{Stage: 128, Tile: 128, Partial: 512})
		t.Run(fmt.Sprint(test), func(t *testing.T) { f(t, plan) })
	}
}

// subtrees returns the value of every node of the one tree, by the oracle.
func subtrees(dims []int, leaves []uint64) map[Range]uint64 {
	values := map[Range]uint64{}
	var ranks []Range
	for rank, leaf := range leaves {
		ranks = append(ranks, Range{rank, rank + 1})
		values[ranks[rank]] = leaf
	}
	oracle.Grid(ranks, dims, func(a, b Range) Range {
		values[Range{a.Lo, b.Hi}] = oracle.Mix(values[a], values[b])
		return Range{a.Lo, b.Hi}
	})
	return values
}

// maximal returns the nodes inside r that no other there holds, from the left.
func maximal(nodes map[Range]uint64, r Range) (found []Range) {
	for lo := r.Lo; lo < r.Hi; {
		hi := r.Hi
		for _, ok := nodes[Range{lo, hi}]; !ok; _, ok = nodes[Range{lo, hi}] {
			hi--
		}
		found, lo = append(found, Range{lo, hi}), hi
	}
	return found
}

func TestFoldsOfAnyRunsGiveTheMaximalSubtrees(t *testing.T) {
	oddPlans(t, func(t *testing.T, p *Plan) {
		random, tree := rand.New(rand.NewPCG(1, 2)), OneTree(p.Grid.Dims())
		leaves := make([]uint64, p.Size)
		for rank := range leaves {
			leaves[rank] = random.Uint64()
		}
		nodes := subtrees(tree, leaves)
		for range 100 {
			cuts := random.Perm(p.Size + 1)[:2+random.IntN(min(p.Size, 5))]
			slices.Sort(cuts)
			x := &memory{cells: map[Span]*cell{}}
			var covers [][]Range
			var runs []Vectors
			for run := range len(cuts) - 1 {
				r := Range{cuts[run], cuts[run+1]}
				cover := tree.cover(nil, p.Top.Range, r)
				if want := maximal(nodes, r); !slices.Equal(cover, want) {
					t.Fatalf("the cover of %v is %v, not %v", r, cover, want)
				}
				for i, node := range cover {
					x.at(Src(run).Plus(i * word)).value = nodes[node]
				}
				covers, runs = append(covers, cover), append(runs, Vectors{Src(run), word})
			}
			fold := tree.Fold(p.Size, covers...)
			fold.RunFrom(x, runs, 0, Vectors{Dst(0), word}, word)
			for i, node := range maximal(nodes, Range{cuts[0], cuts[len(cuts)-1]}) {
				if fold.Cover[i] != node || x.at(Dst(0).Plus(i*word)).value != nodes[node] {
					t.Fatalf("the runs cut at %v do not fold to the value of %v", cuts, node)
				}
			}
		}
	})
}

func TestReadersAreTheInverseOfPeer(t *testing.T) {
	oddPlans(t, func(t *testing.T, p *Plan) {
		for _, n := range p.nodes {
			if n.Left == nil {
				continue
			}
			want := map[int][]int{}
			for rank := n.Lo; rank < n.Hi; rank++ {
				peer := n.Peer(rank)
				if !n.Has(peer) || (peer < n.Mid) == (rank < n.Mid) {
					t.Fatalf("in %v, the peer of %d is %d, which is not in the other half", n.Range, rank, peer)
				}
				want[peer] = append(want[peer], rank)
			}
			for rank := n.Lo; rank < n.Hi; rank++ {
				if got := n.Readers(rank); !slices.Equal(got, want[rank]) {
					t.Errorf("in %v, the readers of %d are %v, not %v", n.Range, rank, got, want[rank])
				}
			}
		}
	})
}
