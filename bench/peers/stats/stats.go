// Package stats times contestants against each other on a noisy machine.
package stats

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Median returns the middle of x.
func Median(x []float64) float64 {
	sorted := slices.Sorted(slices.Values(x))
	return (sorted[(len(x)-1)/2] + sorted[len(x)/2]) / 2
}

// Geomean returns the geometric mean of x.
func Geomean(x []float64) float64 { return stat.GeometricMean(x, nil) }

// Round times each of n contestants once, in shuffled order. Times are comparable
// only within a round.
func Round(n int, time func(contestant int) float64) []float64 {
	times := make([]float64, n)
	for _, i := range rand.Perm(n) {
		times[i] = time(i)
	}
	return times
}
