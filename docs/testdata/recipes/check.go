// This program is built with the code of recipes.md. It prints each answer that differs from a serial one.
package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

func main() {
	for _, size := range []int{1, 2, 3, 7, 16, 29} {
		for _, n := range []int{3, 1009} {
			for _, check := range []func(*ranks.Comm, int) error{
				checkMoments, checkTopK, checkCounts, checkTensors, checkTranspose, checkPassOn, checkUneven, checkGradient,
			} {
				if err := ranks.Run(context.Background(), size, func(c *ranks.Comm) error { return check(c, n) }); err != nil {
					fmt.Printf("%d ranks, n %d: %v\n", size, n, err)
				}
			}
		}
	}
}

func tabulate[T any](n int, f func(i int) T) []T {
	x := make([]T, n)
	for i := range x {
		x[i] = f(i)
	}
	return x
}

func same[T comparable](recipe string, got, want []T) error {
	if !slices.Equal(got, want) {
		return fmt.Errorf("%s gives %v…, want %v…", recipe, got[:min(len(got), 5)], want[:min(len(want), 5)])
	}
	return nil
}

// The numbers from 0 to n-1 have a known variance, of which a sum of squares would keep nothing at this offset.
func checkMoments(c *ranks.Comm, n int) error {
	const offset = 1e10
	lo, hi := c.Block(n)
	mean, variance := meanAndVariance(c, tabulate(n, func(i int) float64 { return offset + float64(i*5%n) })[lo:hi])
	if math.Abs(mean-offset-float64(n-1)/2) > 1e-3 || math.Abs(variance/(float64(n*n-1)/12)-1) > 1e-5 {
		return fmt.Errorf("meanAndVariance gives %v and %v", mean, variance)
	}
	return nil
}

func checkTopK(c *ranks.Comm, n int) error {
	scores := tabulate(n, func(i int) float64 { return float64(i*37%401 - 500) })
	want := tabulate(n, func(i int) entry { return entry{scores[i], i, true} })
	slices.SortStableFunc(want, func(a, b entry) int { return cmp.Compare(b.score, a.score) })
	lo, hi := c.Block(n)
	got := topK(c, scores[lo:hi], lo)
	return same("topK", got[:], append(want, make([]entry, k)...)[:k])
}

func checkCounts(c *ranks.Comm, n int) error {
	r := c.Rank()
	got := countsBefore(c, map[string]int{"all": n, []string{"even", "odd"}[r%2]: 1})
	return same("countsBefore", []int{got["all"], got["even"], got["odd"]}, []int{r * n, (r + 1) / 2, r / 2})
}

func checkTensors(c *ranks.Comm, n int) error {
	lengths := []int{n, 0, 7, 2 * n}
	all, tensors := newTensors(lengths...)
	for t, tensor := range tensors {
		for i := range tensor {
			tensor[i] = float32(t + i + c.Rank())
		}
	}
	sumTensors(c, all)
	for t, length := range lengths {
		want := tabulate(length, func(i int) float32 { return float32((t+i)*c.Size() + c.Size()*(c.Size()-1)/2) })
		if err := same("sumTensors", tensors[t], want); err != nil {
			return err
		}
	}
	return nil
}

func checkTranspose(c *ranks.Comm, rows int) error {
	const columns = 23
	matrix := tabulate(rows*columns, func(i int) float64 { return float64(i) })
	want := tabulate(rows*columns, func(i int) float64 { return matrix[i%rows*columns+i/rows] })
	top, bottom := c.Block(rows)
	left, right := c.Block(columns)
	return same("transpose", transpose(c, matrix[top*columns:bottom*columns], rows, columns), want[left*rows:right*rows])
}

func checkPassOn(c *ranks.Comm, n int) error {
	mine := make([]float64, n)
	starts := ranks.AllgatherValue(c, &mine[0])
	if got := passOn(c, mine); len(got) != n || (slices.Index(starts, &got[0])+1)%c.Size() != c.Rank() || !slices.Contains(starts, &got[0]) {
		return fmt.Errorf("passOn does not give the very slice of the rank before")
	}
	return nil
}

func checkUneven(c *ranks.Comm, n int) error {
	term := func(i int) float64 { return 1 / float64(i+1) }
	sums := make([]float64, (n+63)/64)
	for i := range n {
		sums[i/64] += term(i)
	}
	return same("sumOfTerms", []float64{sumOfTerms(c, n, term)}, []float64{combine.Fold(0, sums, combine.Sum)})
}

func checkGradient(c *ranks.Comm, examples int) error {
	const weights = 50
	add := func(sum []float32, example int) {
		for w := range sum {
			sum[w] += 1 / float32(1+(example*31+w)%97)
		}
	}
	start := func(shard int) int { return shard*(examples/shards) + min(shard, examples%shards) }
	var tree func(first, end int) []float32
	tree = func(first, end int) []float32 {
		if end-first == 1 {
			sum := make([]float32, weights)
			for example := start(first); example < start(end); example++ {
				add(sum, example)
			}
			return sum
		}
		half := 1
		for 2*half < end-first {
			half *= 2
		}
		left, right := tree(first, first+half), tree(first+half, end)
		return tabulate(weights, func(w int) float32 { return left[w] + right[w] })
	}
	got, parts := make([]float32, weights), newParts(c, weights)
	for range 2 { // the second step finds the parts used
		gradient(c, got, parts, examples, add)
	}
	return same("gradient", got, tree(0, shards))
}
