package main

import (
	"math"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// A plate is n × n cells whose edges are held at zero. It starts as a sum of
// sine waves, each of which the stencil shrinks by a known factor in a step. So
// the right answer is known at every step.
type plate struct{ n int }

var waves = []struct{ down, across, height float64 }{{1, 1, 1}, {3, 2, 0.5}, {8, 13, 0.3}}

const rate = 0.2 // the share of a difference that crosses in a step; stable up to 0.25

func (p plate) exact(row, column, steps int) (sum float64) {
	unit := math.Pi / float64(p.n+1)
	for _, w := range waves {
		shrink := 1 - rate*(4-2*math.Cos(w.down*unit)-2*math.Cos(w.across*unit))
		sum += w.height * math.Pow(shrink, float64(steps)) * math.Sin(w.down*unit*float64(row+1)) * math.Sin(w.across*unit*float64(column+1))
	}
	return sum
}

// A part is one rank's cells, inside a border of ghosts.
type part struct {
	grid                     *ranks.Comm
	top, left, rows, columns int
	cells, next              []float64
}

func (p plate) part(c *ranks.Comm, grid topo.Cart) *part {
	a := &part{grid: c.Cart(grid)}
	at, dims := a.grid.Coords(), grid.Dims()
	top, bottom := topo.Block(p.n, dims[0], at[0])
	left, right := topo.Block(p.n, dims[1], at[1])
	a.top, a.left, a.rows, a.columns = top, left, bottom-top, right-left
	a.cells, a.next = make([]float64, (a.rows+2)*(a.columns+2)), make([]float64, (a.rows+2)*(a.columns+2))
	for i := range a.rows {
		for j := range a.columns {
			a.row(a.cells, i)[j] = p.exact(top+i, left+j, 0)
		}
	}
	return a
}

// row returns the inner cells of row i. Rows -1 and a.rows are ghosts.
func (a *part) row(cells []float64, i int) []float64 {
	return cells[(i+1)*(a.columns+2)+1:][:a.columns]
}

func (a *part) step() {
	ranks.ExchangeHalo(a.grid, a.cells, []int{a.rows, a.columns}, 1)
	for i := range a.rows {
		out := a.row(a.next, i)
		up, down := a.row(a.cells, i-1)[:len(out)], a.row(a.cells, i+1)[:len(out)]
		wide := a.cells[(i+1)*(a.columns+2):] // with its ghosts
		west, here, east := wide[:len(out)], wide[1:][:len(out)], wide[2:][:len(out)]
		for j := range out {
			out[j] = here[j] + rate*(up[j]+down[j]+west[j]+east[j]-4*here[j])
		}
	}
	a.cells, a.next = a.next, a.cells
}

// collect fills rank 0's whole plate. Each row of a part is sent with its place as the tag.
func (p plate) collect(a *part, whole []float64) {
	c, missing := a.grid, p.n*p.n
	for i := range a.rows {
		if row, place := a.row(a.cells, i), (a.top+i)*p.n+a.left; c.Rank() == 0 {
			missing -= copy(whole[place:], row)
		} else {
			ranks.Send(c, row, 0, place)
		}
	}
	for c.Rank() == 0 && missing > 0 {
		next := c.Probe(ranks.AnySource, ranks.AnyTag)
		missing -= ranks.Recv(c, whole[next.Tag:], next.Source, next.Tag).Count
	}
}

// largestError returns that of the whole plate, after so many steps.
func (p plate) largestError(a *part, steps int) float64 {
	worst := 0.0
	for i := range a.rows {
		for j, v := range a.row(a.cells, i) {
			worst = max(worst, math.Abs(v-p.exact(a.top+i, a.left+j, steps)))
		}
	}
	return ranks.AllreduceValue(a.grid, worst, combine.Max)
}
