package mesh_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/examples/fem/mesh"
)

func generate(t *testing.T, nodes int, seed uint64) *mesh.Mesh {
	t.Helper()
	m, err := mesh.New(nodes, seed)
	if err != nil {
		t.Fatal(err)
	}
	if len(m.Points) != nodes || len(m.Boundary) != nodes {
		t.Fatalf("got %d points and %d marks for %d nodes", len(m.Points), len(m.Boundary), nodes)
	}
	return m
}

// eachMesh calls f for every small size and for some large ones.
func eachMesh(t *testing.T, f func(*mesh.Mesh) error) {
	t.Helper()
	sizes := []int{1009, 4096, 20011}
	for nodes := mesh.MinNodes; nodes < 200; nodes++ {
		sizes = append(sizes, nodes)
	}
	for seed, nodes := range sizes {
		if err := f(generate(t, nodes, uint64(seed))); err != nil {
			t.Fatalf("%d nodes, seed %d: %v", nodes, seed, err)
		}
	}
}

// angle returns the angle at a, anticlockwise from b to c.
func angle(m *mesh.Mesh, a, b, c int) float64 {
	at := func(node int) complex128 { return complex(m.Points[node][0], m.Points[node][1]) }
	ratio := (at(c) - at(a)) / (at(b) - at(a))
	return math.Atan2(imag(ratio), real(ratio))
}

// facing returns the angle that faces each directed edge.
func facing(m *mesh.Mesh) map[[2]int]float64 {
	angles := map[[2]int]float64{}
	for _, nodes := range m.Triangles {
		for i, a := range nodes {
			b, c := nodes[(i+1)%3], nodes[(i+2)%3]
			angles[[2]int{b, c}] = angle(m, a, b, c)
		}
	}
	return angles
}

func TestTrianglesCoverTheSquareOnce(t *testing.T) {
	eachMesh(t, func(m *mesh.Mesh) error {
		angles := facing(m)
		if len(angles) != 3*len(m.Triangles) {
			return fmt.Errorf("%d triangles have %d edges", len(m.Triangles), len(angles))
		}
		around := make([]float64, len(m.Points))
		for _, nodes := range m.Triangles {
			for i, a := range nodes {
				around[a] += angles[[2]int{nodes[(i+1)%3], nodes[(i+2)%3]}]
			}
		}
		for node, p := range m.Points {
			want := 2 * math.Pi
			for _, coordinate := range p {
				if coordinate == 0 || coordinate == 1 {
					want /= 2
				}
			}
			if math.Abs(around[node]-want) > 1e-9 || m.Boundary[node] != (want < 2*math.Pi) {
				return fmt.Errorf("node %d at %v has angles of %g, and Boundary is %t", node, p, around[node], m.Boundary[node])
			}
		}
		return nil
	})
}

func TestTrianglesAreDelaunayAndNotThin(t *testing.T) {
	eachMesh(t, func(m *mesh.Mesh) error {
		angles := facing(m)
		for edge, one := range angles {
			other, inside := angles[[2]int{edge[1], edge[0]}]
			if one < 5*math.Pi/180 || one+other > math.Pi+1e-9 || !inside && (!m.Boundary[edge[0]] || !m.Boundary[edge[1]]) {
				return fmt.Errorf("edge %v faces angles of %g and %g", edge, one, other)
			}
		}
		return nil
	})
}

func TestNeighboursHaveNearNumbers(t *testing.T) {
	eachMesh(t, func(m *mesh.Mesh) error {
		band, lowest := int(3*math.Sqrt(float64(len(m.Points)))), 0
		for _, nodes := range m.Triangles {
			if nodes[0] < lowest || nodes[0] != slices.Min(nodes[:]) || slices.Max(nodes[:])-nodes[0] > band {
				return fmt.Errorf("triangle %v follows one of node %d", nodes, lowest)
			}
			lowest = nodes[0]
		}
		return nil
	})
}

func TestValencesAndOffsetsAreIrregular(t *testing.T) {
	m := generate(t, 4096, 1)
	valences, offsets := make([]int, len(m.Points)), map[int]int{}
	edges := facing(m)
	for edge := range edges {
		valences[edge[0]]++
		offsets[edge[1]-edge[0]]++
	}
	for valence := 4; valence <= 9; valence++ {
		if !slices.Contains(valences, valence) {
			t.Errorf("no node has %d neighbours", valence)
		}
	}
	for offset, count := range offsets {
		if (offset < -2 || offset > 2) && count > len(edges)/50 {
			t.Errorf("%d of %d edges span %d nodes, as on a grid", count, len(edges), offset)
		}
	}
}

func TestASeedGivesTheSameBitsOnEveryCPU(t *testing.T) {
	for seed, want := range []string{"1ea34f23ae376766", "8de32f0053504734"} {
		sum := sha256.Sum256(fmt.Append(nil, *generate(t, 1009, uint64(seed))))
		if got := fmt.Sprintf("%x", sum[:8]); got != want {
			t.Errorf("seed %d: got %s, want %s", seed, got, want)
		}
	}
}

func TestBadSizesAreRefused(t *testing.T) {
	for _, nodes := range []int{-1, 0, mesh.MinNodes - 1, mesh.MaxNodes + 1} {
		if _, err := mesh.New(nodes, 1); err == nil || !strings.HasSuffix(err.Error(), fmt.Sprint("not ", nodes)) {
			t.Errorf("%d nodes: got %v", nodes, err)
		}
	}
}

func BenchmarkNew(b *testing.B) {
	for _, nodes := range []int{1 << 12, 1 << 16, 1 << 20} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			for b.Loop() {
				if _, err := mesh.New(nodes, 1); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
