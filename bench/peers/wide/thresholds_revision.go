//go:build revision

package main

import "github.com/lockstep/lockstep/ranks"

// The contestant of -against needs no thresholds, and its revision may have no tuning table.
func thresholds(*ranks.Team) []int { return nil }
