package topo_test

import (
	"fmt"

	"github.com/lockstep/lockstep/topo"
)

func ExampleDims() {
	dims, _ := topo.Dims(12, 0, 0)
	grid, _ := topo.NewCart(dims, []bool{true, false})
	from, to, _ := grid.Shift(1, 0, 1)
	fmt.Println(grid, from, to)
	// Output: 4p×3 10 4
}

func ExampleGroup_Excl() {
	all, _ := topo.NewGroup(0, 1, 2, 3)
	workers, _ := all.Excl(0)
	fmt.Println(workers, workers.Rank(3))
	// Output: [1 2 3] 2
}

func ExampleButterfly() {
	line, _ := topo.NewCart([]int{6}, nil)
	grid, _ := topo.NewCart([]int{2, 3}, nil)
	fmt.Print(line.Butterfly())
	fmt.Println(line.Butterfly().Tree())
	fmt.Println(grid.Butterfly().Tree())
	// Output:
	// stage 0: 0←1 1←0 2←3 3←2 4←5 5←4
	// stage 1: 0←2 1←3 2←0 3←1
	// stage 2: 0←4 1←5 2←4 3←5 4←0 5←1
	// ((0∘1)∘(2∘3))∘(4∘5)
	// ((0∘1)∘2)∘((3∘4)∘5)
}
