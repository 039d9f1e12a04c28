package main

import (
	"math"

	"github.com/lockstep/lockstep/examples/fem/mesh"
)

// The problem is -Δu = source in the unit square, with u = 0 on its boundary. The source is
// made from the solution, which is a product of two cubics and reaches about -1.

const (
	xRoot, yRoot = 0.4, 0.65 // where the solution changes sign
	height       = 160

	// errorTimesNodes bounds the error, which falls about as the square of the spacing.
	errorTimesNodes = 20
)

// cubic is zero at 0, root and 1.
func cubic(t, root float64) float64 { return t * (t - root) * (1 - t) }

// curvature is the second derivative of cubic.
func curvature(t, root float64) float64 { return 2*(1+root) - 6*t }

func exact(p [2]float64) float64 { return height * cubic(p[0], xRoot) * cubic(p[1], yRoot) }

func source(p [2]float64) float64 {
	return -height * (curvature(p[0], xRoot)*cubic(p[1], yRoot) + cubic(p[0], xRoot)*curvature(p[1], yRoot))
}

func largestError(m *mesh.Mesh, u []float64) (worst float64) {
	for node, p := range m.Points {
		worst = max(worst, math.Abs(u[node]-exact(p)))
	}
	return worst
}
