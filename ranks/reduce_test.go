package ranks_test

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
)

// checkTree holds Allreduce, Iallreduce, Reduce and Bcast to the oracle, in place and
// not, on both sides of every threshold. The input is the same for every length.
func checkTree[T comparable](t *testing.T, dims []int, op combine.Op[T], f func(a, b T) T, value func(uint64) T, roots int, opts ...ranks.Option) {
	t.Helper()
	const started, everyone = -2, -1 // the forms that have no root
	g := grid(dims...)
	var once sync.Once
	var inputs [][]T
	var want []T
	run(t, g.Size(), func(c *ranks.Comm) {
		c = c.Cart(g)
		lengths := []int{0, 1}
		for _, bytes := range c.Thresholds() {
			lengths = append(lengths, bytes/8, bytes/8+1)
		}
		slices.Sort(lengths)
		lengths = append(slices.Compact(lengths), 2*slices.Max(lengths)+35)
		once.Do(func() {
			inputs = tabulate(c.Size(), func(rank int) []T {
				return tabulate(slices.Max(lengths), func(i int) T { return value(oracle.Mix(uint64(rank), uint64(i))) })
			})
			want = oracle.Vectors(inputs, dims, f)
		})
		for turn, n := range lengths {
			mine := inputs[c.Rank()][:n]
			for root := started; root < min(roots, c.Size()); root++ {
				for _, inPlace := range []bool{false, true} {
					src, dst := slices.Clone(mine), make([]T, n)
					if inPlace {
						dst = src
					}
					at, before := c.Rank(), slices.Clone(dst)
					switch root {
					case started:
						ranks.Iallreduce(c, dst, src, op).Wait()
					case everyone:
						ranks.Allreduce(c, dst, src, op)
					default:
						at = (root + turn) % c.Size()
						ranks.Reduce(c, dst, src, op, at)
					}
					what := fmt.Sprintf("grid %v, length %d, form %d, root %d, in place %v", dims, n, root, at, inPlace)
					if c.Rank() == at {
						before = want[:n]
					}
					if same(what, dst, before); !inPlace {
						same(what+": src", src, mine)
					} else if root >= 0 {
						ranks.Bcast(c, dst, at)
						same(what+": Bcast", dst, want[:n])
					}
				}
			}
		}
	}, opts...)
}

func identity(v uint64) uint64 { return v }

// wild spreads floats over many magnitudes, so that any other bracketing shows.
func wild(v uint64) float64 { return math.Ldexp(float64(int32(v)), int(v>>32%40)) }

func add(a, b float64) float64 { return a + b }

// manyRoots is how many roots to try at each length. They move on from one length to the next.
func manyRoots() int {
	if giant() {
		return math.MaxInt
	}
	return 2
}

func TestReductionsFollowTheOneTree(t *testing.T) {
	shapes := [][]int{{}, {64}, {2, 3}, {3, 2}, {1, 5}, {4, 4}, {3, 1, 3}, {2, 5, 2}, {3, 2, 2, 3}}
	for n := 1; n <= 33; n++ {
		if n <= 9 || n%8 == 1 || !testing.Short() {
			shapes = append(shapes, []int{n})
		}
	}
	for _, dims := range shapes {
		checkTree(t, dims, mix, oracle.Mix, identity, manyRoots(), ranks.Tiny)
		checkTree(t, dims, combine.Sum, add, wild, 1, ranks.Tiny)
	}
}

func TestReductionsAtTheRealThresholds(t *testing.T) {
	for _, dims := range [][]int{{1}, {2}, {3}, {7}, {2, 3}} {
		checkTree(t, dims, combine.Sum, add, wild, manyRoots())
	}
}

func TestPlacementNeverChangesAResult(t *testing.T) {
	for turn, m := range [][3]int{{1, 1, 8}, {1, 8, 8}, {2, 4, 8}, {2, 1, 32}, {2, 12, 8}, {2, 3, 6}, {3, 2, 2}} {
		cpus := oracle.Machine(m[0], m[1], m[2])
		for i, dims := range [][]int{{len(cpus)}, {len(cpus)/2 + 1}, {m[0] * m[1], m[2]}, {len(cpus) / 3, 3}} {
			if len(cpus) < 64 || giant() || !testing.Short() && i == turn%4 {
				checkTree(t, dims, mix, oracle.Mix, identity, 1, ranks.Tiny, ranks.On(cpus))
			}
		}
	}
}

func TestPublishedCases(t *testing.T) {
	concat := combine.Func(func(a, b string) string { return a + b })
	run(t, 4, func(c *ranks.Comm) {
		me := c.Rank()
		x := []float64{1e16, 1, -1e16, 1}[me]
		check(ranks.AllreduceValue(c, x, combine.Sum) == 0 && ranks.ExactSum(c, []float64{x}) == 2, "1e16, 1, -1e16, 1")
		for nan := range 4 {
			v := slices.Repeat([]float64{float64(me + 1)}, 9)
			if me == nan {
				v = slices.Repeat([]float64{math.NaN()}, 9)
			}
			ranks.Allreduce(c, v, v, combine.Min)
			check(math.IsNaN(v[0]) && math.IsNaN(v[8]), "NaN on rank %d gave %v", nan, v)
		}
		sums := []int{-7, -7}
		ranks.Scan(c, sums[:1], []int{me + 1}, combine.Sum)
		ranks.Exscan(c, sums[1:], []int{me + 1}, combine.Sum)
		same("scans", sums, [][]int{{1, -7}, {3, 1}, {6, 3}, {10, 6}}[me])
	})
	run(t, 3, func(c *ranks.Comm) {
		me := c.Rank()
		word := []string{"abc"[me : me+1]}
		ranks.Reduce(c, word, word, concat, 2)
		same("concatenation", word, []string{[]string{"a", "b", "abc"}[me]})
		buf := []int{1, 2, 3}
		ranks.ReduceScatter(c, buf[:[]int{2, 0, 1}[me]], buf, combine.Sum)
		same("ReduceScatter in place", buf, [][]int{{3, 6, 3}, {1, 2, 3}, {9, 2, 3}}[me])
	})
}

func TestRecordsAreNeverCut(t *testing.T) {
	const width = 39
	op := combine.SliceFunc(width, func(acc, x []int32) {
		check(len(acc)%width == 0 && len(acc) == len(x), "%d and %d elements", len(acc), len(x))
		for i := range acc {
			check(acc[i]%64 == int32(i%width) && x[i]%64 == int32(i%width), "a record is cut")
			acc[i] += x[i] / 64 * 64
		}
	})
	for _, opt := range []ranks.Option{ranks.Tiny, ranks.On(oracle.Machine(2, 2, 2)), ranks.WithPinning(false)} {
		run(t, 7, func(c *ranks.Comm) {
			of := func(count int) []int32 {
				return tabulate(width*7*101, func(i int) int32 { return int32(i%width + 64*count) })
			}
			dst := of(0)
			ranks.Allreduce(c, dst, of(1), op)
			same("Allreduce", dst, of(7))
			ranks.Scan(c, dst, of(1), op)
			same("Scan", dst, of(c.Rank()+1))
			ranks.Scan(c.Cart(grid(1, 7)), nil, nil, combine.SliceFunc(math.MaxInt/4+1, func(_, _ []int32) {}))
			ranks.ReduceScatter(c, dst[:width*101], of(1), op)
			same("ReduceScatter", dst[:width*101], of(7)[:width*101])
		}, opt)
	}
}

func TestMoreThan2To31Elements(t *testing.T) {
	n := min(math.MaxInt, 1<<31+5)
	if !giant() || n == math.MaxInt {
		t.Skip("needs 4 GiB, and LOCKSTEP_TEST_GIANT")
	}
	run(t, 2, func(c *ranks.Comm) {
		both := ranks.Shared[byte](c, 2*n)
		defer both.Close()
		x := both.Slice()[c.Rank()*n:][:n]
		x[0], x[n-1] = 1, byte(3+c.Rank())
		ranks.Allreduce(c, x, x, combine.Sum)
		check(x[0] == 2 && x[n-2] == 0 && x[n-1] == 7, "Allreduce gave %d, %d, %d", x[0], x[n-2], x[n-1])
		if c.Rank() == 0 {
			x[n-1] = 9
			ranks.Send(c, x, 1, 0)
		} else {
			check(ranks.Recv(c, x, 0, 0).Count == n && x[n-1] == 9, "Recv gave %d", x[n-1])
		}
	})
}
