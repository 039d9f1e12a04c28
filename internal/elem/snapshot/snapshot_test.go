package snapshot

import (
	"math"
	"math/big"
	"os"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const budget = 64 << 10

func of(v any) *Snapshot {
	s := New(budget)
	Add(s, []any{v})
	return s
}

type node struct {
	next *node
	n    int
}

type pair struct{ left, right any }

// writing returns v, and a function that applies write to it.
func writing[T any](v T, write func(T)) func() (any, func()) {
	return func() (any, func()) { return v, func() { write(v) } }
}

func TestEachKindOfWriteIsFound(t *testing.T) {
	type scalars struct {
		b bool
		u uint8
		f float32
		c complex128
		s string
		h chan int
	}
	ring := &node{next: &node{}}
	ring.next.next = ring
	large := map[int]int{}
	for i := range budget {
		large[i] = i
	}
	for name, c := range map[string]func() (any, func()){
		"a new key":          writing(map[string]bool{}, func(m map[string]bool) { m["a"] = false }),
		"a map's value":      writing(map[float64]int{1: 1, math.NaN(): 2}, func(m map[float64]int) { m[1]++ }),
		"two values swapped": writing(map[int]int{1: 1, 2: 2}, func(m map[int]int) { m[1], m[2] = 2, 1 }),
		"a map's slice":      writing(map[int][]int{1: {1}}, func(m map[int][]int) { m[1][0]++ }),
		"a map's struct":     writing(map[int]any{1: node{n: 1}}, func(m map[int]any) { m[1] = node{n: 2} }),
		"a large map's values": writing(large, func(m map[int]int) {
			for key := range m {
				m[key]++
			}
		}),
		"a large map's length": writing(large, func(m map[int]int) { m[-1] = 0 }),
		"a slice's end":        writing(make([]float64, 1000), func(x []float64) { x[999] = 1 }),
		"beside a long slice":  writing([][]int{make([]int, budget), {1}}, func(x [][]int) { x[1][0]++ }),
		"a long slice's start": writing(make([]int, budget), func(x []int) { x[0]++ }),
		"a big.Int":            writing(big.NewInt(5), func(x *big.Int) { x.Add(x, x) }),
		"a cycle":              writing(ring, func(r *node) { r.next.n++ }),
		"nested interfaces":    writing(pair{pair{pair{&node{}, 1}, 2}, 3}, func(p pair) { p.left.(pair).left.(pair).left.(*node).n++ }),
		"an array of pointers": writing([2]*int{nil, new(1)}, func(a [2]*int) { *a[1]++ }),
		"a bool":               writing(&scalars{}, func(s *scalars) { s.b = true }),
		"a byte":               writing(&scalars{}, func(s *scalars) { s.u++ }),
		"a float":              writing(&scalars{}, func(s *scalars) { s.f++ }),
		"a complex":            writing(&scalars{}, func(s *scalars) { s.c += 1i }),
		"a string":             writing(&scalars{s: "a"}, func(s *scalars) { s.s = "b" }),
		"a channel":            writing(&scalars{}, func(s *scalars) { s.h = make(chan int) }),
		"a time":               writing(new(time.Now()), func(t *time.Time) { *t = t.Add(1) }),
	} {
		v, write := c()
		s := of(v)
		if s.Changed() {
			t.Errorf("%s: changed before the write", name)
		}
		if write(); !s.Changed() {
			t.Errorf("%s: the write is missed", name)
		}
	}
}

func TestWhatOthersMayChangeIsLeftOut(t *testing.T) {
	type cache struct {
		mu      sync.Mutex
		entries map[int]int
	}
	type counted struct{ uses [2]atomic.Int64 }
	file, err := os.Create(t.TempDir() + "/file")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]func() (any, func()){
		"spare capacity": writing(make([]int, 1, 2), func(x []int) { x[:2][1]++ }),
		"under a lock":   writing([]cache{{entries: map[int]int{}}}, func(c []cache) { c[0].mu.Lock(); c[0].entries[1]++ }),
		"an atomic":      writing(make([]counted, 1), func(c []counted) { c[0].uses[1].Add(1) }),
		"a time zone":    writing(new(time.Location), func(l *time.Location) { *l = *time.FixedZone("a", 1) }),
		"a file":         writing(file, func(f *os.File) { _ = f.Close() }),
	} {
		v, write := c()
		s := of(v)
		if write(); s.Changed() {
			t.Errorf("%s counts as a write", name)
		}
	}
}

func TestWorkIsBounded(t *testing.T) {
	var list *node
	var doubling any
	for range 100_000 {
		list, doubling = &node{next: list}, pair{doubling, doubling}
	}
	for _, v := range []any{list, doubling} {
		if s := of(v); len(s.regions) > budget/regionCost || len(s.regions) < budget/regionCost/2 || s.Changed() {
			t.Errorf("%T: %d regions", v, len(s.regions))
		}
	}
	shared := new(1)
	if s := of([]*int{shared, shared, shared}); len(s.regions) != 2 {
		t.Errorf("a slice of one pointer has %d regions", len(s.regions))
	}
}

func TestStringsAndTimesReferToNothingThatIsWritten(t *testing.T) {
	if Refers(reflect.TypeFor[struct {
		names [2]string
		at    time.Time
	}]()) {
		t.Error("they would be watched")
	}
}
