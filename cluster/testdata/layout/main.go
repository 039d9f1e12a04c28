// This program broadcasts a struct, whose fields a build tag swaps.
package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/ranks"
)

func main() {
	err := cluster.Run(context.Background(), 2, func(c *ranks.Comm) error {
		p := ranks.BcastValue(c, particle{Mass: 1, Charge: 2}, 0)
		fmt.Printf("mass %v, charge %v\n", p.Mass, p.Charge)
		return nil
	})
	fmt.Printf("ErrMismatch: %t\n", errors.Is(err, ranks.ErrMismatch))
}
