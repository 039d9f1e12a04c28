package bucket

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/internal/elem"
)

func TestEachBucketGetsItsItemsInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, buckets := range []int{1, 2, few - 1, few, few + 1, 300, 1 << 16} {
		for name, draw := range map[string]func() Key{
			"any, or nowhere": func() Key { return Key(random.IntN(buckets + 1)) },
			"nowhere":         func() Key { return Nowhere },
			"the first":       func() Key { return First },
			"the last":        func() Key { return First + Key(buckets-1) },
		} {
			for _, n := range []int{0, 1, 3, 4, 5, 8, 9, 2003} {
				s, items, want := New(n, buckets), make([][3]uint16, n), make([][][3]uint16, buckets)
				for i := range items {
					items[i], s.Keys[i] = [3]uint16{uint16(i), 7, ^uint16(i)}, draw()
					if s.Keys[i] != Nowhere {
						want[s.Keys[i]-First] = append(want[s.Keys[i]-First], items[i])
					}
				}
				got := make([][][3]uint16, buckets)
				for b, count := range s.Count() {
					got[b] = make([][3]uint16, count+1) // the last must stay zero
					s.Places[b] = elem.RefOf(elem.Bytes(got[b])).Addr
				}
				Scatter(s, items)
				s.Free()
				for b := range got {
					if !slices.Equal(got[b], append(want[b], [3]uint16{})) {
						t.Fatalf("%d items to %s of %d buckets: bucket %d has %v, want %v", n, name, buckets, b, got[b], want[b])
					}
				}
			}
		}
	}
}
