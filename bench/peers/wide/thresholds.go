//go:build !revision

package main

import (
	"context"
	"reflect"

	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/ranks"
)

// thresholds returns the sizes at which a team's calls may change their way: those of its tuning
// table, and every number in its row. Some of those bound the blocks of all ranks together.
func thresholds(team *ranks.Team) (sizes []int) {
	_ = team.Run(context.Background(), func(c *ranks.Comm) error {
		if c.Barrier(); c.Rank() > 0 { // the first call makes the plan
			return nil
		}
		table := (*comm.Comm)(c).Engine().Plan().Tuning
		sizes = table.Thresholds()
		for _, field := range reflect.ValueOf(table.Row).Fields() {
			if field.CanInt() {
				sizes = append(sizes, int(field.Int()), int(field.Int())/c.Size())
			}
		}
		return nil
	})
	return sizes
}
