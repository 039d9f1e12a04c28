// Package oracle states for tests what reductions must give, straight from the
// definition of the one tree and with none of the library's logic.
package oracle // steps: none

import "github.com/lockstep/lockstep/topo"

// Line reduces x as a line of ranks: the first m, then the rest, then both,
// where m is the largest power of two below len(x).
func Line[T any](x []T, f func(a, b T) T) T {
	if len(x) == 1 {
		return x[0]
	}
	m := 1
	for 2*m < len(x) {
		m *= 2
	}
	return f(Line(x[:m], f), Line(x[m:], f))
}

// Grid reduces x as a row-major grid: along the last dimension, then the one
// before it, and so on.
func Grid[T any](x []T, dims []int, f func(a, b T) T) T {
	if len(dims) == 0 {
		return x[0]
	}
	rows, each := make([]T, dims[0]), len(x)/dims[0]
	for i := range rows {
		rows[i] = Grid(x[i*each:][:each], dims[1:], f)
	}
	return Line(rows, f)
}

// Vectors applies [Grid] to each position of the ranks' vectors.
func Vectors[T any](x [][]T, dims []int, f func(a, b T) T) []T {
	out, column := make([]T, len(x[0])), make([]T, len(x))
	for i := range out {
		for rank := range x {
			column[rank] = x[rank][i]
		}
		out[i] = Grid(column, dims, f)
	}
	return out
}

// Mix neither commutes nor associates, so its result betrays any change of
// order or bracketing.
func Mix(a, b uint64) uint64 {
	h := a*0x9e3779b97f4a7c15 + b*0xc2b2ae3d27d4eb4f + 1
	return h ^ h>>29
}

// Machine describes sockets × l3s × cores CPUs, in order.
func Machine(sockets, l3s, cores int) []topo.CPU {
	cpus := make([]topo.CPU, sockets*l3s*cores)
	for i := range cpus {
		socket := i / (l3s * cores)
		cpus[i] = topo.CPU{ID: i, Core: i, L3: i / cores, Node: socket, Socket: socket}
	}
	return cpus
}
