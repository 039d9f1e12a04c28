package main

import (
	"image"
	"image/color"
	"math"
	"slices"

	"github.com/lockstep/lockstep/examples/fem/mesh"
)

const (
	side = 900 // pixels
	// mostOutlined is the most triangles whose edges leave room to see the solution.
	mostOutlined = side * side / 40
)

// draw shows the highest values red and the lowest blue, under the mesh's edges.
func draw(m *mesh.Mesh, u []float64) image.Image {
	img := image.NewRGBA(image.Rect(0, 0, side, side))
	scale := max(slices.Max(u), -slices.Min(u), math.SmallestNonzeroFloat64)
	for _, triangle := range m.Triangles {
		var x, y [3]float64
		for i, node := range triangle {
			x[i], y[i] = side*m.Points[node][0], side*m.Points[node][1]
		}
		for row := int(slices.Min(y[:])); row <= int(slices.Max(y[:])); row++ {
			for column := int(slices.Min(x[:])); column <= int(slices.Max(x[:])); column++ {
				weights, depth := locate(x, y, float64(column)+0.5, float64(row)+0.5)
				if depth < -1e-9 {
					continue
				}
				light := 1.0
				if len(m.Triangles) <= mostOutlined {
					light = min(1, 0.6+0.5*depth)
				}
				value := weights[0]*u[triangle[0]] + weights[1]*u[triangle[1]] + weights[2]*u[triangle[2]]
				img.SetRGBA(column, side-1-row, colorOf(value/scale, light))
			}
		}
	}
	return img
}

// locate returns a point's weight for each corner of a triangle, and its distance from the nearest edge, which is negative outside.
func locate(x, y [3]float64, px, py float64) (weights [3]float64, depth float64) {
	whole := (x[1]-x[0])*(y[2]-y[0]) - (y[1]-y[0])*(x[2]-x[0])
	depth = math.Inf(1)
	for i := range weights {
		a, b := (i+1)%3, (i+2)%3
		part := (x[b]-x[a])*(py-y[a]) - (y[b]-y[a])*(px-x[a])
		weights[i], depth = part/whole, min(depth, part/math.Hypot(x[b]-x[a], y[b]-y[a]))
	}
	return weights, depth
}

// colorOf takes a value from -1 to 1, and a light from 0 to 1.
func colorOf(value, light float64) color.RGBA {
	channel := func(loss float64) uint8 { return uint8(255 * light * (1 - 0.9*max(0, loss))) }
	return color.RGBA{channel(-value), channel(math.Abs(value)), channel(value), 255}
}
