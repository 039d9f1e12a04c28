package count

import (
	"cmp"
	"math/big"
	"math/bits"

	"github.com/lockstep/lockstep/internal/testkit/oracle"
)

// This file is the lower bounds. They come from what a call means and from the one
// tree's definition in package oracle, and use nothing of package schedule.

// A Bound has three times that no algorithm can beat in the model, if it hears from all
// its ranks before it writes dst, and follows the one tree.
type Bound struct {
	// Rendezvous is the time until any rank can know that all have come, and Writing
	// that which all the cores together then need to fill every dst.
	Rendezvous, Writing float64
	// Cores is the least work that there is, shared between them as well as can be.
	Cores float64
	// Links is the time for the busiest link to carry what it must.
	Links float64
	// Lending is what an algorithm that lends must take after the Rendezvous.
	Lending float64
	// Across has the bytes that some L3, and some socket, must take in or send out.
	Across [boundaries]float64
}

// Time returns the greatest of the three.
func (b Bound) Time() float64 { return max(b.Rendezvous+b.Writing, b.Cores, b.Links) }

// IfLent bounds an algorithm that lends: it moves no data until it has heard from all the
// ranks, and a rank is done only when it has heard that its peers have left its memory.
func (b Bound) IfLent() float64 { return max(b.Time(), b.Rendezvous+b.Lending) }

// Bound returns the bound of what Count counts.
func (m Machine) Bound(call Call, bytes, root int) Bound {
	b, latency, n := Bound{Rendezvous: m.rendezvous()}, m.latencies(), float64(m.Size())
	nearer, work := 0.0, 0.0
	for edge := range boundaries {
		d := call.demand(problem{m, m.width(edge), m.Size() / m.width(edge), root, bytes})
		v := float64(cmp.Or(d.unit, bytes))
		if edge == Core {
			b.Writing, work = m.writing(d, v/line), perLine*float64(d.moved)*v/line
		}
		// Some core moves each line that crosses. This is what the boundary adds to those inside it.
		work += float64(d.crossings) * v / line * (latency[edge] - nearer) / inFlight
		nearer = latency[edge]
		b.Across[edge] = v * max(float64(d.busiest), float64(d.crossings*m.width(edge))/n)
		carrying := 0.0
		if bandwidth := m.bandwidth(edge); bandwidth > 0 {
			carrying = b.Across[edge] / bandwidth
		}
		b.Links = max(b.Links, carrying)
		// Whoever moves the last line over a boundary is in the memory of a rank on the
		// other side. If that is lent, its owner must then hear so, across the same boundary.
		if d.crossings > 0 {
			b.Lending = max(b.Lending, max(carrying, latency[edge])+handOff*latency[edge])
		}
	}
	b.Cores, b.Lending = work/n, max(b.Lending, work/n)
	if call.Rooted {
		// If the data starts at the root, no other core can work on it until it has heard from the
		// root. If it ends there, another core's work counts only once the root has heard of it.
		b.Cores = m.aroundRoot(work, func(Boundary) float64 { return 1 })
	}
	return b
}

// writing bounds the time to fill every dst, given the lines in the call's size. If there is
// only the root's, any other core that writes a line of it must also send that line across.
func (m Machine) writing(d demand, lines float64) float64 {
	if !d.toRoot {
		return perLine * float64(d.written) * lines / float64(m.Size())
	}
	latency := m.latencies()
	return m.aroundRoot(perLine*float64(d.written)*lines, func(edge Boundary) float64 { return perLine / (perLine + latency[edge]/inFlight) })
}

// aroundRoot returns the least time for work that would take the root alone so long. Each
// other core loses a hand-off across its widest boundary with the root, and has a speed
// beside the root's that depends on that boundary. The nearest are the first worth using.
func (m Machine) aroundRoot(work float64, speed func(Boundary) float64) float64 {
	widths, together := [...]int{m.width(Core), m.width(L3), m.width(Socket), m.Size()}, 1.0
	for edge, latency := range m.latencies() {
		if lost := handOff * latency; lost < work/together {
			helpers := float64(widths[edge+1]-widths[edge]) * speed(Boundary(edge))
			work, together = work+helpers*lost, together+helpers
		}
	}
	return work / together
}

// rendezvous bounds the time for a rank to hear from those beyond the widest boundary.
// Either it reads all their flags itself, or the news of one takes two hand-offs.
func (m Machine) rendezvous() float64 {
	latency := m.latencies()
	for edge := Socket; edge >= Core; edge-- {
		if beyond := m.Size() - m.width(edge); beyond > 0 {
			direct := latency[edge] * max(handOff, float64(beyond)/inFlight)
			return min(direct, handOff*(latency[edge]+latency[Core]))
		}
	}
	return 0
}

// A problem is a call as one boundary sees it: k domains, each of width ranks.
type problem struct {
	Machine
	width, k    int
	root, bytes int
}

// A demand is the least that any algorithm must do, over all the ranks, in units of the call's
// size. It is asked for three times: the domains are cores, then L3s, then sockets.
type demand struct {
	written   int  // to all the dst
	moved     int  // copied or combined
	crossings int  // from any domain to another
	busiest   int  // into or out of one domain, where that is more than the mean
	toRoot    bool // the only dst is the root's
	unit      int  // in bytes, if it is not the call's size
}

// one is a vector that some domain must send or receive, if there are several.
func (p problem) one() int { return min(1, p.k-1) }

// outside returns the ranks that are not in a given domain.
func (p problem) outside() int { return p.Size() - p.width }

func (problem) barrier() demand { return demand{} }

func (p problem) bcast() demand {
	return demand{written: p.Size() - 1, moved: p.Size() - 1, crossings: p.k - 1, busiest: p.one()}
}

func (p problem) scatter() demand {
	return demand{written: p.Size(), moved: p.Size(), crossings: p.outside(), busiest: p.outside()}
}

func (p problem) gather() demand {
	d := p.scatter()
	d.toRoot = true
	return d
}

func (p problem) allgather() demand {
	return demand{written: p.Size() * p.Size(), moved: p.Size() * p.Size(), crossings: p.k * p.outside()}
}

func (p problem) alltoall() demand {
	return demand{written: p.Size() * p.Size(), moved: p.Size() * p.Size(), crossings: p.Size() * p.outside()}
}

// A placing is the fewest crossings with which a subtree can be worked out, and the
// set of domains in which it can then end. Anywhere else takes one more.
type placing struct {
	crossings int
	ends      *big.Int
}

// place finds the placing of the one tree over the first ranks, by Fitch's rule: operands
// that can end in the same domain are combined there, and otherwise one must cross.
func (p problem) place(dims []int, ranks int) placing {
	leaves := make([]placing, ranks)
	for rank := range leaves {
		leaves[rank].ends = new(big.Int).SetBit(new(big.Int), rank/p.width, 1)
	}
	return oracle.Grid(leaves, dims, func(a, b placing) placing {
		if both := new(big.Int).And(a.ends, b.ends); both.Sign() != 0 {
			return placing{a.crossings + b.crossings, both}
		}
		return placing{a.crossings + b.crossings + 1, new(big.Int).Or(a.ends, b.ends)}
	})
}

func (p placing) endingIn(domain int) int { return p.crossings + 1 - int(p.ends.Bit(domain)) }

func (p problem) reduce() demand {
	return demand{written: 1, moved: p.Size() - 1, crossings: p.place(p.dims(), p.Size()).endingIn(p.root / p.width), busiest: p.one(), toRoot: true}
}

// Once one domain has an element of the result, each of the others must still receive something.
func (p problem) allreduce() demand {
	return demand{written: p.Size(), moved: 2 * (p.Size() - 1), crossings: p.place(p.dims(), p.Size()).crossings + p.k - 1}
}

func (p problem) allreduceOnLine() demand {
	p.Shaped = false
	return p.allreduce()
}

func (p problem) reduceScatter() demand {
	return demand{written: 1, moved: p.Size() - 1, crossings: p.place(p.dims(), p.Size()).crossings}
}

// A scan is at least the reduction that its last rank gets. Its results share only
// their full subtrees, one for each bit of their length, and each joins those anew.
func (p problem) prefixes(leaves int) demand {
	moved := leaves - bits.OnesCount(uint(leaves))
	for length := 1; length <= leaves; length++ {
		moved += bits.OnesCount(uint(length)) - 1
	}
	// A domain that is itself a subtree takes in each of the full subtrees before
	// it, or else something different for each result that reaches into it.
	entering, busiest := 0, p.one()
	for first := 0; first < p.Size() && bits.OnesCount(uint(p.width)) == 1; first += p.width {
		vectors := min(bits.OnesCount(uint(first)), max(1, p.width-(p.Size()-leaves)))
		entering, busiest = entering+vectors, max(busiest, vectors)
	}
	return demand{written: leaves, moved: moved, crossings: max(entering, p.place([]int{leaves}, leaves).endingIn(p.k-1)), busiest: busiest}
}

func (p problem) scan() demand   { return p.prefixes(p.Size()) }
func (p problem) exscan() demand { return p.prefixes(p.Size() - 1) }

// On these grids, no two neighbours of a rank share a domain other than its own.
func (p problem) neighbours() demand {
	var blocks, crossings, busiest int
	entering := make([]int, p.k)
	for rank := range p.Size() {
		stride := p.Size()
		for _, dim := range p.dims() {
			stride /= dim
			for _, way := range [...]int{-1, 1} {
				if at := rank/stride%dim + way; at < 0 || at == dim {
					continue
				}
				blocks++
				if own := rank / p.width; own != (rank+way*stride)/p.width {
					crossings++
					entering[own]++
					busiest = max(busiest, entering[own])
				}
			}
		}
	}
	return demand{written: blocks, moved: blocks, crossings: crossings, busiest: busiest}
}

// A halo is at least its faces.
func (p problem) halo() demand {
	shape, face := p.block(p.bytes)
	for _, side := range shape[1:] {
		face *= side
	}
	d := p.neighbours()
	d.unit = face * element
	return d
}
