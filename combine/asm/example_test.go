package asm_test

import (
	"fmt"

	"github.com/lockstep/lockstep/combine/asm"
)

// For says what a build has. It is combine that checks whether the CPU can run it.
func ExampleFor() {
	fmt.Println(len(asm.For("generic").Loops))
	// Output: 0
}
