package ranks_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// This file is about a width for each dimension, and dimensions that are not cut.

var haloCalls = map[string]func(c *ranks.Comm, block []int32, shape []int, width ...int){
	"ExchangeHalo": ranks.ExchangeHalo[int32],
	"IexchangeHalo": func(c *ranks.Comm, block []int32, shape []int, width ...int) {
		ranks.IexchangeHalo(c, block, shape, width...).Wait()
	},
}

// withHalo is the oracle. It returns the caller's block of an array whose cells hold their
// own indices. A ghost has the cell that it stands for, or -1 if there is none.
func withHalo(c *ranks.Comm, global, widths []int) []int32 {
	lo, shape := c.Tile(global...)
	periodic := append(c.Grid().Periodic(), false, false)
	extents := tabulate(len(shape), func(d int) int { return shape[d] + 2*widths[d] })
	return tabulate(cellsIn(extents), func(i int) int32 {
		at := coordsOf(i, extents)
		for d, n := range global {
			if at[d] += lo[d] - widths[d]; periodic[d] {
				at[d] = (at[d] + n) % n
			}
			if at[d] < 0 || at[d] >= n {
				return -1
			}
		}
		return int32(indexOf(at, global))
	})
}

func (p process) useAWidthForEachDimension() {
	for seed := range uint64(24) {
		p.run(func(world *ranks.Comm) {
			random := rand.New(rand.NewPCG(seed, uint64(world.Size())))
			dims := must(topo.Dims(world.Size(), make([]int, 1+random.IntN(3))...))
			random.Shuffle(len(dims), func(i, j int) { dims[i], dims[j] = dims[j], dims[i] })
			c := world.Cart(must(topo.NewCart(dims, tabulate(len(dims), func(int) bool { return random.IntN(2) == 0 }))))
			global := tabulate(len(dims), func(d int) int { return 2*dims[d] + random.IntN(7) })
			global = append(global, tabulate(random.IntN(3), func(int) int { return random.IntN(5) })...)
			if seed%6 == 0 && len(global) < 4 { // so that faces are lent
				global[len(global)-1] += 3000
			}
			whole := tabulate(cellsIn(global), countingCell)
			_, shape := c.Tile(global...)
			widths := tabulate(len(global), func(int) int { return random.IntN(3) })
			for range 2 { // one shape with the same widths in another order is another halo
				inner, want := blockOf(c, whole, global, -1, widths...), withHalo(c, global, widths)
				for _, name := range []string{"ExchangeHalo", "IexchangeHalo", "ExchangeHalo"} {
					block := slices.Clone(inner)
					haloCalls[name](c, block, shape, widths...)
					same(name, block, want)
				}
				file := &memoryFile{data: make([]byte, 4*len(whole))}
				ranks.WriteArray(c, file, want, global, widths...)
				check(c.Rank() != 0 || bytes.Equal(file.data, bytesOf(whole)), "the file of %v, widths %v, is wrong", global, widths)
				block := slices.Repeat([]int32{-1}, len(inner))
				ranks.ReadArray(c, block, file, global, widths...)
				same("ReadArray", block, inner)
				slices.Reverse(widths)
			}
		})
	}
}

func TestEachDimensionHasItsOwnWidth(t *testing.T) {
	inAnyProcesses(t, process.useAWidthForEachDimension)
	inProcesses(t, 2, 12, process.useAWidthForEachDimension, ranks.Tiny)
}

func TestHalosOfOneLengthButOtherWidthsAreKeptApart(t *testing.T) {
	inAnyProcesses(t, func(p process) {
		p.run(func(world *ranks.Comm) {
			c, global := world.Cart(must(topo.NewCart([]int{world.Size(), 1}, []bool{true, true}))), []int{4 * world.Size(), 4}
			for _, widths := range [][]int{{1, 2}, {2, 1}, {1, 2}} {
				block := blockOf(c, tabulate(cellsIn(global), countingCell), global, -1, widths...)
				ranks.ExchangeHalo(c, block, []int{4, 4}, widths...)
				same("the block", block, withHalo(c, global, widths))
			}
		})
	})
}

func TestOneWidthAgreesWithTheSameForEachDimension(t *testing.T) {
	inAnyProcesses(t, func(p process) {
		p.run(func(world *ranks.Comm) {
			c, global := world.Cart(grid(world.Size(), 1)), []int{2 * world.Size(), 3}
			whole, file := tabulate(cellsIn(global), countingCell), &memoryFile{data: make([]byte, 4*cellsIn(global))}
			block := blockOf(c, whole, global, -1, 1)
			ranks.ExchangeHalo(c, block, []int{2, 3}, []int{1, 1}[c.Rank()%2:]...)
			same("the block", block, withHalo(c, global, []int{1, 1}))
			ranks.WriteArray(c, file, blockOf(c, whole, global, -1), global, []int{0, 0}[c.Rank()%3:]...)
			check(c.Rank() != 0 || bytes.Equal(file.data, bytesOf(whole)), "the file is wrong")
		})
	})
}

func TestRanksThatDisagreeOnAnyWidthWriteNothing(t *testing.T) {
	calls := map[string]func(c *ranks.Comm, block []int32, shape []int, width ...int){
		"ExchangeHalo": haloCalls["ExchangeHalo"], "IexchangeHalo": haloCalls["IexchangeHalo"],
		"ReadArray": func(c *ranks.Comm, block []int32, shape []int, width ...int) {
			ranks.ReadArray(c, block, readerFunc(untouchable(t)), []int{shape[0] * c.Size(), shape[1]}, width...)
		},
	}
	inAnyProcesses(t, func(p process) {
		for _, name := range []string{"ExchangeHalo", "IexchangeHalo", "ReadArray"}[:3*min(1, p.Size()-1)] {
			err := p.try(func(c *ranks.Comm) {
				block, widths := slices.Repeat([]int32{int32(c.Rank())}, 48), []int{1, 2}
				defer func(rank int32) {
					if slices.Min(block) != rank || slices.Max(block) != rank {
						t.Errorf("%s has written rank %d's block", name, rank)
					}
				}(block[0])
				if c.Rank() == c.Size()-1 {
					widths = []int{2, 1}
				}
				calls[name](c, block, []int{4, 4}, widths...)
			})
			failsWith(t, err, ranks.ErrMismatch, "ranks disagree on the|width")
		}
	})
}

func TestRanksThatDisagreeOnDimensionsThatAreNotCutAreAMismatch(t *testing.T) {
	shape := func(c *ranks.Comm) []int { return [][]int{{2, 6}, {2, 2, 3}}[c.Rank()] }
	err := try(t, 2, func(c *ranks.Comm) {
		ranks.ExchangeHalo(c, make([]int, 24), shape(c), []int{1, 0, 0}[:len(shape(c))]...)
	})
	failsWith(t, err, ranks.ErrMismatch, "face between ranks 0 and 1")
	err = try(t, 2, func(c *ranks.Comm) { ranks.WriteArray(c, writerFunc(untouchable(t)), make([]int, 6), shape(c)) })
	failsWith(t, err, ranks.ErrMismatch, "the global shape|WriteArray(int, global [2 6]) on|global [2 2 3]")
	err = try(t, 2, func(c *ranks.Comm) { // one rank's shape and widths are the start of the other's
		ranks.WriteArray(c, writerFunc(untouchable(t)), make([]int, 1-c.Rank()), []int{2, 0}[:1+c.Rank()])
	})
	failsWith(t, err, ranks.ErrMismatch, "the global shape|global [2 0]")
}

func TestWrongWidthsAreRefused(t *testing.T) {
	for _, test := range []struct {
		shape, widths []int
		want          string
	}{
		{[]int{2, 3}, nil, "shape [2 3])|there is no width"},
		{[]int{2, 3}, []int{1}, "width 1)|give a width for each dimension, or use the Comm that Cart returns"},
		{[]int{2, 3}, []int{1, 0, 0}, "widths [1 0 0])|there are 3 widths, and shape has 2 dimensions"},
		{[]int{2, 3, 1}, []int{1, 0}, "there are 2 widths, and shape has 3 dimensions"},
		{[]int{2, 3}, []int{1, -1}, "width -1 is negative"},
		{[]int{2, -3}, []int{1, 3}, "negative size -3 in dimension 1"},
		{[]int{2, 3}, []int{3, 0}, "width 3 is more than the 2 inner cells in dimension 0"},
		{[]int{2, 3}, []int{1, 1}, "block has 12 elements, and that shape with its ghosts needs 20"},
	} {
		for name, call := range haloCalls {
			err := try(t, 1, func(c *ranks.Comm) {
				call(c, make([]int32, 12), []int{2, 3}, 1, 0) // which the cache must not take for the next
				call(c, make([]int32, 12), test.shape, test.widths...)
			})
			failsWith(t, err, ranks.ErrArgument, name+"(int32, |"+test.want)
		}
	}
	for want, widths := range map[string][]int{"give a width for each dimension": {1}, "there are 3 widths, and global has 2": {0, 0, 0}} {
		err := try(t, 1, func(c *ranks.Comm) {
			ranks.WriteArray(c, writerFunc(untouchable(t)), make([]int, 20), []int{2, 3}, widths...)
		})
		failsWith(t, err, ranks.ErrArgument, want)
	}
}

func TestTileLeavesTheLastDimensionsWhole(t *testing.T) {
	run(t, 3, func(c *ranks.Comm) {
		lo, shape := c.Tile(7, 5, 0)
		same("lo", lo, []int{[]int{0, 3, 5}[c.Rank()], 0, 0})
		same("shape", shape, []int{[]int{3, 2, 2}[c.Rank()], 5, 0})
	})
}
