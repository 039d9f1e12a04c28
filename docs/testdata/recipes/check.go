// This program is built with the code of recipes.md. It prints each answer that differs from a serial one.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

func main() {
	for _, size := range []int{1, 2, 3, 7, 16, 29} {
		for _, n := range []int{3, 1009} {
			for _, check := range []func(*ranks.Comm, int) error{
				checkMoments, checkTopK, checkCounts, checkTensors, checkTranspose, checkPassOn, checkUneven, checkGradient,
				checkPower, checkMixture, checkMatrices,
			} {
				if err := ranks.Run(context.Background(), size, func(c *ranks.Comm) error { return check(c, n) }); err != nil {
					fmt.Printf("%d ranks, n %d: %v\n", size, n, err)
				}
			}
		}
	}
	if err := errors.Join(checkParallelFor(), checkCheckpoint()); err != nil {
		fmt.Println(err)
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

// The matrix adds each element's successor to it, so its powers have binomial coefficients.
func checkPower(c *ranks.Comm, n int) error {
	lo, hi := c.Block(n)
	a, x := make([]float64, (hi-lo)*n), func(i int) float64 { return float64(i % n * (i % n)) }
	for i := lo; i < hi; i++ {
		a[(i-lo)*n+i], a[(i-lo)*n+(i+1)%n] = 1, 1
	}
	got, err := power(c, a, tabulate(n, x)[lo:hi], n, 3)
	return cmp.Or(err, same("power", got, tabulate(n, func(i int) float64 { return x(i) + 3*x(i+1) + 3*x(i+2) + x(i+3) })[lo:hi]))
}

func checkMixture(c *ranks.Comm, n int) error {
	const rows, columns = 31, 8
	dims, _ := topo.Dims(c.Size(), 0, 0)
	torus, _ := topo.NewCart(dims, []bool{true, true})
	grid, species := c.Cart(torus), n%7
	m := newMixture(grid, rows, columns, species)
	want := func(i, j int) []float64 {
		cell := (m.lo[0]+i+rows)%rows*columns + (m.lo[1]+j+columns)%columns
		return tabulate(species, func(s int) float64 { return float64(10*cell + s) })
	}
	for i := range m.shape[0] {
		for j := range m.shape[1] {
			copy(m.cell(i, j), want(i, j))
		}
	}
	m.exchange(grid)
	for i := -1; i <= m.shape[0]; i++ {
		for j := -1; j <= m.shape[1]; j++ {
			if err := same("exchange", m.cell(i, j), want(i, j)); err != nil {
				return err
			}
		}
	}
	return nil
}

// view returns a matrix as gonum's Slice does, ending with its last row. The odd ranks' have gaps, which hold -1.
func view(c *ranks.Comm, rows, columns int, at func(i, j int) int) general {
	stride := columns + c.Rank()%2*3
	data := tabulate(max(0, (rows-1)*stride+columns), func(k int) float64 {
		if k%stride >= columns {
			return -1
		}
		return float64(at(k/stride, k%stride))
	})
	return general{rows, columns, data, stride}
}

func checkMatrices(c *ranks.Comm, n int) error {
	lo, hi := c.Block(n)
	a := view(c, hi-lo, 3, func(i, j int) int { return lo + i + j })
	product, err1 := mulVec(c, a, []float64{1, 10, 100})
	sums, err2 := columnSums(c, a)
	b := view(c, n, 3, func(i, j int) int { return 3*i + j })
	sumMatrices(c, b)
	return cmp.Or(err1, err2,
		same("mulVec", product, tabulate(n, func(i int) float64 { return float64(111*i + 210) })),
		same("columnSums", sums, tabulate(3, func(j int) float64 { return float64(n*(n-1)/2 + n*j) })),
		same("sumMatrices", b.Data, view(c, n, 3, func(i, j int) int { return c.Size() * (3*i + j) }).Data))
}

func checkParallelFor() error {
	const n = 101
	ctx, x := context.Background(), tabulate(n, func(i int) float64 { return float64(i * i * i * i) })
	if err := cmp.Or(squareRoots(ctx, x, nil, x), same("squareRoots", x, tabulate(n, func(i int) float64 { return float64(i) }))); err != nil {
		return err
	}
	team, err := ranks.NewTeam(3)
	if err != nil {
		return err
	}
	defer team.Close()
	visits := make([]int, n*n)
	err = parallelFor(ctx, team, n, func(top, bottom int) {
		if err := parallelFor(ctx, team, (bottom-top)*n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				visits[top*n+i]++
			}
		}); err != nil {
			panic(err)
		}
	})
	return cmp.Or(err, same("parallelFor inside itself", visits, slices.Repeat([]int{1}, n*n)))
}

// Each run loads what the last whole save left, on another number of ranks. It then saves, or fails between the two arrays.
func checkCheckpoint() error {
	dir, err := os.MkdirTemp("", "checkpoint")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	const n = 23
	k, saved := checkpoint{dir, []int{n}, nil}, int64(-1)
	for step, fails := range []bool{true, false, true, true, false, false, true, false} {
		err := ranks.Run(context.Background(), 1+step*2%7, func(c *ranks.Comm) error {
			lo, hi := c.Block(n)
			block := func(step int64, array int) []float64 { // which is zero at step -1
				return tabulate(n, func(i int) float64 { return float64(int(step+1) * (100*array + i)) })[lo:hi]
			}
			u, v := block(-1, 1), block(-1, 2)
			if err := cmp.Or(same("load", []int64{k.load(c, u, v)}, []int64{saved}), same("load", u, block(saved, 1)), same("load", v, block(saved, 2))); err != nil {
				return err
			}
			if u, v = block(int64(step), 1), block(int64(step), 2); fails {
				v = v[1:]
			}
			k.save(c, int64(step), u, v)
			return nil
		})
		if fails != errors.Is(err, ranks.ErrArgument) || !fails && err != nil {
			return fmt.Errorf("the checkpoint of step %d: %w", step, err)
		}
		if !fails {
			saved = int64(step)
		}
	}
	return nil
}
