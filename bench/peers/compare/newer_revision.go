//go:build revision

package main

import (
	"context"

	"github.com/lockstep/lockstep/ranks"
)

func newerContestants(context.Context, *ranks.Team) []contestant { return nil }
func overlapping(*ranks.Comm, *worker) func(root int)            { return nil }
