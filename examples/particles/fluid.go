package main

import (
	"math"
	"math/rand/v2"
)

// This file is the physics. Lengths, times and energies are in the potential's own units.

const (
	cutoff  = 2.5   // beyond which particles do not feel each other
	spacing = 1.2   // of the lattice on which they start
	dt      = 0.004 // a time step
)

type vector [2]float64

// A body is all that its neighbours need to know of a particle.
type body struct {
	id       int
	position vector
}

type particle struct {
	body
	velocity, force vector
	potential       float64 // half of that of each pair that it is in
}

// A fluid is n × n particles in a square box whose sides wrap around. The box is cut
// into cells that are no narrower than the cutoff, so a particle feels only nine of them.
type fluid struct {
	n, cells int // along a side
	box      float64
}

// fewest is the least n whose box is three cells wide. In a narrower one, some of the nine would be the same.
const fewest = 7

func newFluid(n int) fluid {
	box := spacing * float64(n)
	return fluid{n, int(box / cutoff), box}
}

// start returns a particle on its lattice point, with a velocity that depends only on its number.
func (f fluid) start(id int) particle {
	random := rand.New(rand.NewPCG(uint64(id), 0))
	position := vector{spacing * (float64(id/f.n) + 0.5), spacing * (float64(id%f.n) + 0.5)}
	return particle{body: body{id, position}, velocity: vector{random.NormFloat64(), random.NormFloat64()}}
}

func (f fluid) cellOf(position vector) (cell [2]int) {
	for d, x := range position {
		cell[d] = min(int(x/f.box*float64(f.cells)), f.cells-1)
	}
	return cell
}

// around returns a cell and its eight neighbours.
func (f fluid) around(cell [2]int) (nine [9][2]int) {
	for i := range nine {
		nine[i] = [2]int{(cell[0] + f.cells + i/3 - 1) % f.cells, (cell[1] + f.cells + i%3 - 1) % f.cells}
	}
	return nine
}

// gap returns a - b the shorter way round the box.
func (f fluid) gap(a, b float64) float64 {
	switch d := a - b; {
	case d > f.box/2:
		return d - f.box
	case d < -f.box/2:
		return d + f.box
	default:
		return d
	}
}

// lennardJones returns the energy of a pair at distance r, and the force that drives it apart.
func lennardJones(r float64) (energy, force float64) {
	inverse := 1 / r
	sixth := inverse * inverse * inverse * inverse * inverse * inverse
	return 4 * sixth * (sixth - 1), 24 * sixth * (2*sixth - 1) * inverse
}

var energyAtCutoff, forceAtCutoff = lennardJones(cutoff)

// feel adds the forces of the others to p's. They are shifted to reach zero at the
// cutoff, or each pair that crossed it would gain or lose energy.
func (f fluid) feel(p *particle, others []body) {
	for _, q := range others {
		dx, dy := f.gap(p.position[0], q.position[0]), f.gap(p.position[1], q.position[1])
		if square := dx*dx + dy*dy; square < cutoff*cutoff && q.id != p.id {
			r := math.Sqrt(square)
			energy, force := lennardJones(r)
			p.potential += (energy - energyAtCutoff + (r-cutoff)*forceAtCutoff) / 2
			push := (force - forceAtCutoff) / r
			p.force[0] += push * dx
			p.force[1] += push * dy
		}
	}
}

// kick changes p's velocity by its force, for half a step.
func (p *particle) kick() {
	for d := range p.velocity {
		p.velocity[d] += dt / 2 * p.force[d]
	}
}

// drift moves p for a whole step.
func (f fluid) drift(p *particle) {
	for d := range p.position {
		x := p.position[d] + dt*p.velocity[d]
		p.position[d] = x - f.box*math.Floor(x/f.box)
	}
}

func (p *particle) energy() float64 {
	return p.potential + (p.velocity[0]*p.velocity[0]+p.velocity[1]*p.velocity[1])/2
}
