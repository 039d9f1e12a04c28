package ranks_test

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
)

// A referring is an element type that refers to other memory, with an operator on it.
type referring[T any] struct {
	of    func(rank, i int) T // new memory at each call
	clone func(T) T
	add   func(a, b T) T // writes a and returns it, and commutes
}

type tally struct {
	name   string
	counts map[int]int
}

func addCounts(a, b map[int]int) map[int]int {
	for key, n := range b {
		a[key] += n
	}
	return a
}

func countsOf(rank, i int) map[int]int { return map[int]int{0: rank + 1, i: rank + 2} }

type referringChecks interface {
	checkScans(t *testing.T, size, n int, opts []ranks.Option)
	checkReductions(t *testing.T, size, n int, opts []ranks.Option)
}

var referrings = map[string]referringChecks{
	"sums in maps": referring[map[int]int]{countsOf, maps.Clone[map[int]int], addCounts},
	"sets": referring[map[int]bool]{
		func(rank, i int) map[int]bool { return map[int]bool{rank + i: true} }, maps.Clone[map[int]bool],
		func(a, b map[int]bool) map[int]bool { maps.Copy(a, b); return a },
	},
	"slices": referring[[]int]{
		func(rank, i int) []int { return []int{i, rank + 1} }, slices.Clone[[]int],
		func(a, b []int) []int { a[0], a[1] = a[0]+b[0], a[1]+b[1]; return a },
	},
	"big.Ints": referring[*big.Int]{
		func(rank, i int) *big.Int { return big.NewInt(int64(rank + i + 1)) }, func(x *big.Int) *big.Int { return new(big.Int).Set(x) },
		func(a, b *big.Int) *big.Int { return a.Add(a, b) },
	},
	"structs": referring[tally]{
		func(rank, i int) tally { return tally{"a", countsOf(rank, i)} }, func(x tally) tally { return tally{x.name, maps.Clone(x.counts)} },
		func(a, b tally) tally { addCounts(a.counts, b.counts); return a },
	},
}

func eachReferring(t *testing.T, check func(referringChecks, *testing.T, int, int, []ranks.Option)) {
	for name, r := range referrings {
		t.Run(name, func(t *testing.T) {
			for _, size := range []int{2, 3, 4, 7} {
				check(r, t, size, 1, nil)
				check(r, t, size, 4, []ranks.Option{ranks.Tiny})
			}
			check(r, t, 19, 1, nil)
			check(r, t, 23, 7, []ranks.Option{ranks.Tiny, ranks.On(oracle.Machine(3, 3, 4))})
		})
	}
}

func (r referring[T]) writers() map[string]combine.Op[T] {
	return map[string]combine.Op[T]{
		"left":      combine.Func(r.add),
		"right":     combine.Func(func(a, b T) T { return r.add(b, a) }),
		"SliceFunc": eachOf(r.add),
	}
}

func eachOf[T any](f func(a, b T) T) combine.Op[T] {
	return combine.SliceFunc(1, func(acc, x []T) {
		for i := range acc {
			acc[i] = f(acc[i], x[i])
		}
	})
}

func (r referring[T]) src(rank, n int) []T {
	return tabulate(n, func(i int) T { return r.of(rank, i) })
}

// expect compares got with a serial sum over so many ranks.
func (r referring[T]) expect(what string, got []T, size int) {
	for i := range got {
		want := r.of(0, i)
		for rank := 1; rank < size; rank++ {
			want = r.add(want, r.of(rank, i))
		}
		check(fmt.Sprint(got[i]) == fmt.Sprint(want), "%s: element %d is %v, want %v", what, i, got[i], want)
	}
}

func refusedAsWriting(err error) bool {
	return errors.Is(err, ranks.ErrArgument) && strings.Contains(err.Error(), "wrote to memory that an operand refers to")
}

func TestScansRefuseAnOperatorThatWritesAnOperand(t *testing.T) {
	eachReferring(t, referringChecks.checkScans)
}

func (r referring[T]) checkScans(t *testing.T, size, n int, opts []ranks.Option) {
	copying := func(a, b T) T { return r.add(r.clone(a), b) }
	for name, scan := range scans[T]() {
		for how, op := range r.writers() {
			dsts := tabulate(size, func(int) []T { return make([]T, n) })
			err := try(t, size, func(c *ranks.Comm) { scan(c, dsts[c.Rank()], r.src(c.Rank(), n), op) }, opts...)
			if !refusedAsWriting(err) || !strings.Contains(err.Error(), name+"(") {
				t.Fatalf("%s of %d on %d ranks, %s: got %v", name, n, size, how, err)
			}
			if got, want := fmt.Sprint(dsts), fmt.Sprint(slices.Repeat([][]T{make([]T, n)}, size)); got != want {
				t.Fatalf("%s of %d on %d ranks, %s: dst was written", name, n, size, how)
			}
		}
		run(t, size, func(c *ranks.Comm) {
			for _, op := range []combine.Op[T]{combine.Func(copying), eachOf(copying)} {
				x := r.src(c.Rank(), n)
				scan(c, x, x, op)
				if name == "Scan" {
					r.expect(name, x, c.Rank()+1)
				} else if c.Rank() > 0 {
					r.expect(name, x, c.Rank())
				}
			}
		}, opts...)
	}
}

func TestReductionsTakeAnOperatorThatWritesAnOperand(t *testing.T) {
	eachReferring(t, referringChecks.checkReductions)
}

func (r referring[T]) checkReductions(t *testing.T, size, n int, opts []ranks.Option) {
	for how, op := range r.writers() {
		for name, call := range reductions[T]() {
			run(t, size, func(c *ranks.Comm) {
				dst, inPlace := make([]T, n), r.src(c.Rank(), n)
				call(c, dst, r.src(c.Rank(), n), op)
				call(c, inPlace, inPlace, op)
				r.expect(name+", "+how, dst, size)
				r.expect(name+" in place, "+how, inPlace, size)
			}, opts...)
		}
		run(t, size, func(c *ranks.Comm) {
			lo, hi := c.Block(23)
			dst := make([]T, n)
			ranks.AllreduceParts(c, dst, tabulate(hi-lo, func(i int) []T { return r.src(lo+i, n) }), op)
			r.expect("23 parts, "+how, dst, 23)
			r.expect("Fold, "+how, []T{combine.Fold(r.of(0, 0), tabulate(size-1, func(i int) T { return r.of(i+1, 0) }), op)}, size)
		}, opts...)
	}
}

func TestScansFindWritesThatAreEasyToMiss(t *testing.T) {
	const large = 50_000
	for name, c := range map[string]struct {
		size int
		rank func(*ranks.Comm)
	}{
		"the writes cancel": {4, func(c *ranks.Comm) {
			ranks.ExscanValue(c, map[int]int{0: []int{5, 1, -1, 0}[c.Rank()]}, combine.Func(addCounts))
		}},
		"one entry of a large map": {2, func(c *ranks.Comm) {
			m := map[int]int{7: 1}
			for i := 0; c.Rank() == 0 && i < large; i++ {
				m[i] = 1
			}
			ranks.ExscanValue(c, m, combine.Func(addCounts))
		}},
		"the end of a long slice": {2, func(c *ranks.Comm) {
			ranks.ExscanValue(c, append(make([]int, large), 1), combine.Func(func(a, b []int) []int { a[large] += b[large]; return a }))
		}},
		"an earlier result, in spare capacity": {7, func(c *ranks.Comm) {
			x := make([]int, 0, 8)
			if c.Rank() >= 4 {
				x = append(x, -c.Rank())
			}
			ranks.ExscanValue(c, x, combine.Func(func(a, b []int) []int {
				merged := slices.Sorted(slices.Values(slices.Concat(a, b)))
				if len(a) == 0 {
					return append(a, merged...)
				}
				return merged
			}))
		}},
		// The first block's set is then first written on the way down, while other blocks read it.
		"only the last sets add anything": {64, func(c *ranks.Comm) {
			set := map[int]bool{}
			for i := range 500 {
				set[i] = true
			}
			set[-c.Rank()/48] = true
			ranks.ExscanValue(c, set, combine.Func(func(a, b map[int]bool) map[int]bool { maps.Copy(a, b); return a }))
		}},
	} {
		if err := try(t, c.size, c.rank); !refusedAsWriting(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// greaterBy returns one of its operands as it is.
func greaterBy[T any](size func(T) int) combine.Op[T] {
	return combine.Func(func(a, b T) T {
		if size(b) > size(a) {
			return b
		}
		return a
	})
}

func TestScansTakeOperatorsThatChangeNoOperand(t *testing.T) {
	// A worker leads to its Comm, to the scan's own buffers, and to itself.
	type worker struct {
		c          *ranks.Comm
		load       int
		self, best []*worker
	}
	longer, busier := greaterBy(func(x []int) int { return len(x) }), greaterBy(func(w *worker) int { return w.load })
	joined := combine.Func(func(a, b []int) []int { return append(a, b...) })
	for _, size := range []int{1, 2, 5, 23, 64} {
		run(t, size, func(c *ranks.Comm) {
			r := c.Rank()
			same("the longer", ranks.ExscanValue(c, make([]int, r%5), longer), make([]int, min(max(r-1, 0), 4)))
			same("appended", ranks.ExscanValue(c, append(make([]int, 0, 100), r), joined), tabulate(r, func(i int) int { return i }))

			w := &worker{c: c, load: r % 5, best: make([]*worker, 1)}
			w.self = []*worker{w}
			ranks.Scan(c, w.best, w.self, busier)
			w.self = nil // no peer is still reading it
			check(w.best[0].load == min(r, 4), "the busiest has %d", w.best[0].load)
		})
	}
}

func TestAScanOfMapsStillRefusesOneDstForTwoRanks(t *testing.T) {
	dst := make([]map[int]int, 1)
	first := combine.Func(func(a, _ map[int]int) map[int]int { return a })
	err := try(t, 2, func(c *ranks.Comm) { ranks.Scan(c, dst, []map[int]int{{}}, first) })
	if !errors.Is(err, ranks.ErrArgument) || !strings.Contains(err.Error(), "overlap") {
		t.Errorf("got %v", err)
	}
}
