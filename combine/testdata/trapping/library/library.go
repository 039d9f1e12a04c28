// Command library is a shared library that initialises all of lockstep.
package main

import "C"

import (
	"os"

	_ "github.com/lockstep/lockstep/bench"
	_ "github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/combine"
	_ "github.com/lockstep/lockstep/ranks"
	_ "github.com/lockstep/lockstep/shm"
	_ "github.com/lockstep/lockstep/topo"
)

var zero, quotient float64

// This shows the test whether the host's traps reach Go's initialisation.
func init() {
	if os.Getenv("RAISE_INVALID") != "" {
		quotient = zero / zero
	}
}

//export total
func total() C.double { return C.double(combine.Fold(0, []float64{1, 2, 4}, combine.Sum)) }

func main() {}
