package diagnose

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSolveEqualsRepeatedRelease(t *testing.T) {
	for seed := range uint64(2000) {
		r := rand.New(rand.NewPCG(seed, 0))
		n := 1 + r.IntN(8)
		g := newGraph(n - 1)
		g.Node()
		edges, anyOf := make([][]int, n), make([]bool, n)
		for node := range n {
			for range r.IntN(4) {
				edges[node] = append(edges[node], r.IntN(n))
			}
			if anyOf[node] = r.IntN(2) == 0; anyOf[node] {
				g.Any(node, edges[node]...)
			} else {
				g.All(node, edges[node]...)
			}
		}
		want := slices.Repeat([]bool{true}, n)
		for range n {
			for node, others := range edges {
				want[node] = anyOf[node] != slices.ContainsFunc(others, func(other int) bool { return want[other] != anyOf[node] })
			}
		}
		if got := g.Solve(); !slices.Equal(got, want) {
			t.Fatalf("edges %v, any %v: got %v, want %v", edges, anyOf, got, want)
		}
	}
}
