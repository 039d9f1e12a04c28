package main

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// This file shares the fluid out. All the program's communication is here.

// A tile is one rank's rectangle of cells, and the particles that are in it.
type tile struct {
	fluid
	c         *ranks.Comm
	dims      []int    // of the grid of ranks
	coords    [2][]int // in that grid, of the owners of each row and each column of cells
	particles []particle

	// bins has the bodies in the tile's cells, and in a border one cell wide.
	bins    [][]body
	corner  [2]int // the cell of the first bin
	columns int    // of bins
	ghosts  []ghost
}

// A ghost is a copy of a body, for a rank whose tile it is near.
type ghost struct {
	body
	to int
}

// newTile has each rank make a share of the particles, wherever they start.
func newTile(c *ranks.Comm, f fluid, grid topo.Cart) *tile {
	t := &tile{fluid: f, c: c.Cart(grid), dims: grid.Dims()}
	lo, shape := t.c.Tile(f.cells, f.cells)
	t.corner, t.columns = [2]int{lo[0] - 1, lo[1] - 1}, shape[1]+2
	t.bins = make([][]body, (shape[0]+2)*t.columns)
	for d, parts := range t.dims {
		for cell := range f.cells {
			t.coords[d] = append(t.coords[d], topo.Owner(f.cells, parts, cell))
		}
	}
	for id, end := c.Block(f.n * f.n); id < end; id++ {
		t.particles = append(t.particles, f.start(id))
	}
	t.migrate()
	t.findForces()
	return t
}

func (t *tile) owner(cell [2]int) int { return t.coords[0][cell[0]]*t.dims[1] + t.coords[1][cell[1]] }

// bin returns that of a cell in the tile or beside it.
func (t *tile) bin(cell [2]int) *[]body {
	row, column := (cell[0]-t.corner[0]+t.cells)%t.cells, (cell[1]-t.corner[1]+t.cells)%t.cells
	return &t.bins[row*t.columns+column]
}

// step is one of velocity Verlet.
func (t *tile) step() {
	for i := range t.particles {
		t.particles[i].kick()
		t.drift(&t.particles[i])
	}
	t.migrate()
	t.findForces()
	for i := range t.particles {
		t.particles[i].kick()
	}
}

// migrate sends each particle to the rank whose tile it is in.
func (t *tile) migrate() {
	p := t.particles
	t.particles = ranks.Route(t.c, p[:0], p, func(i int) int { return t.owner(t.cellOf(p[i].position)) })
}

// swapGhosts leaves in t.ghosts the other ranks' bodies that are beside the tile.
func (t *tile) swapGhosts() {
	g, me := t.ghosts[:0], t.c.Rank()
	for _, p := range t.particles {
		first := len(g)
		for _, cell := range t.around(t.cellOf(p.position)) {
			if copied := (ghost{p.body, t.owner(cell)}); copied.to != me && !slices.Contains(g[first:], copied) {
				g = append(g, copied)
			}
		}
	}
	t.ghosts = ranks.Route(t.c, g[:0], g, func(i int) int { return g[i].to })
}

// findForces adds up each particle's forces by cell and then by number. That order
// does not depend on the tiles, so the bits are the same on any number of ranks.
func (t *tile) findForces() {
	t.swapGhosts()
	t.fillBins()
	for i := range t.particles {
		p := &t.particles[i]
		p.force, p.potential = vector{}, 0
		for _, cell := range t.around(t.cellOf(p.position)) {
			t.feel(p, *t.bin(cell))
		}
	}
}

func (t *tile) fillBins() {
	for i := range t.bins {
		t.bins[i] = t.bins[i][:0]
	}
	add := func(b body) {
		bin := t.bin(t.cellOf(b.position))
		*bin = append(*bin, b)
	}
	for _, p := range t.particles {
		add(p.body)
	}
	for _, g := range t.ghosts {
		add(g.body)
	}
	for _, bin := range t.bins {
		slices.SortFunc(bin, func(a, b body) int { return cmp.Compare(a.id, b.id) })
	}
}

// energy returns that of the whole fluid, for each particle.
func (t *tile) energy() float64 {
	each := make([]float64, len(t.particles))
	for i := range each {
		each[i] = t.particles[i].energy()
	}
	return ranks.ExactSum(t.c, each) / float64(t.n*t.n)
}

// collect returns all the particles on rank 0, by number.
func (t *tile) collect() []particle {
	all := ranks.Gatherv(t.c, nil, t.particles, nil, 0)
	slices.SortFunc(all, func(a, b particle) int { return cmp.Compare(a.id, b.id) })
	return all
}
