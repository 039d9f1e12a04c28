package reuse

import "testing"

// misses counts those in the last of some rounds over n keys.
func misses(t *testing.T, n int, keyOf func(i int) Key) (count int) {
	var c Cache[int]
	for range 20 {
		count = 0
		for i := range n {
			switch got := c.Get(keyOf(i)); {
			case got == nil:
				count++
				c.Put(keyOf(i), &i)
			case *got != i:
				t.Fatalf("key %d has the value %d", i, *got)
			}
		}
	}
	return count
}

func TestALoopOfCallsNeverMissesOnceItHasGoneRound(t *testing.T) {
	for _, stride := range []uint64{1, 8, 1000, 1 << 20} {
		if n := misses(t, 100, func(i int) Key { return Key{A: 7, B: uint64(i) * stride, C: uint64(i) * stride} }); n > 0 {
			t.Errorf("lengths %d apart: %d of 100 miss", stride, n)
		}
	}
	if n := misses(t, ways, func(i int) Key { return Key{A: uint64(i), B: -uint64(i)} }); n > 0 {
		t.Errorf("%d keys of one set miss", n)
	}
}

func TestALoopThatIsJustTooLongStillMostlyHits(t *testing.T) {
	const n = ways<<setBits + 16
	if count := misses(t, n, func(i int) Key { return Key{A: 7, B: uint64(i)} }); count == 0 || count > n/3 {
		t.Errorf("%d of %d miss", count, n)
	}
}

func TestPutReturnsWhatItReplaces(t *testing.T) {
	var c Cache[int]
	first, second, key := new(1), new(2), KeyOf(1, 2, []int{3, 4})
	if c.Put(key, first) != nil || c.Put(key, second) != first || c.Get(key) != second || c.Get(KeyOf(1, 2, []int{4, 3})) != nil {
		t.Error("the cache has lost track of a key")
	}
}
