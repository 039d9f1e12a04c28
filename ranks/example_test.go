package ranks_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

func ExampleRun() {
	x := []float64{1, 2, 3, 4}
	err := ranks.Run(context.Background(), 0, func(c *ranks.Comm) error {
		lo, hi := c.Block(len(x))
		total := ranks.AllreduceValue(c, combine.Fold(0, x[lo:hi], combine.Sum), combine.Sum)
		for i := lo; i < hi; i++ {
			x[i] /= total
		}
		return nil
	})
	fmt.Println(x, err)
	// Output: [0.1 0.2 0.3 0.4] <nil>
}

func ExampleRun_deadlock() {
	err := ranks.Run(context.Background(), 2, func(c *ranks.Comm) error {
		ranks.Recv(c, make([]int, 1), 1-c.Rank(), 0)
		return nil
	})
	fmt.Println(errors.Is(err, ranks.ErrDeadlock))
	// Output: true
}

func ExampleComm_Along() {
	grid, _ := topo.NewCart([]int{2, 3}, nil)
	rowSums := make([]int, grid.Size())
	err := ranks.Run(context.Background(), grid.Size(), func(c *ranks.Comm) error {
		rowSums[c.Rank()] = ranks.AllreduceValue(c.Cart(grid).Along(1), c.Rank(), combine.Sum)
		return nil
	})
	fmt.Println(rowSums, err)
	// Output: [3 3 3 12 12 12] <nil>
}

func ExampleAllgatherv() {
	err := ranks.Run(context.Background(), 3, func(c *ranks.Comm) error {
		counts := make([]int, c.Size())
		if all := ranks.Allgatherv(c, nil, []string{"a", "b"}[:c.Rank()], counts); c.Rank() == 0 {
			fmt.Println(all, counts)
		}
		return nil
	})
	fmt.Println(err)
	// Output:
	// [a a b] [0 1 2]
	// <nil>
}
