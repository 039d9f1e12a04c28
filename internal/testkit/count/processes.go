package count

import (
	"math"
	"math/bits"
	"slices"

	"github.com/lockstep/lockstep/internal/process/cross"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

// This file counts the crossed forms, on machines that each run one process.

// A Cluster is some machines that each run one process. Its ranks form a grid of three dimensions for a halo, and otherwise a line.
type Cluster struct{ Processes, RanksEach int }

// A Message is one that a process sends or receives.
type Message struct{ Peer, Bytes int }

// Traffic is all of one process's messages in a call, in order.
type Traffic struct{ Sent, Received []Message }

// BytesIn returns the bytes of data that the process receives.
func (t Traffic) BytesIn() (n int) {
	for _, m := range t.Received {
		n += m.Bytes
	}
	return n
}

// lister is a cross.Transport that only lists messages.
type lister struct{ Traffic }

func (*lister) Reserve(int) schedule.Span                            { return schedule.Kept(0) }
func (*lister) EndRendezvous()                                       {}
func (*lister) Share(_, _ int, _ func(cross.Worker, schedule.Range)) {}
func (c *lister) Send(to int, _ schedule.Span, n int)                { c.Sent = append(c.Sent, Message{to, n}) }

func (c *lister) Receive(from, n int) schedule.Span {
	c.Received = append(c.Received, Message{from, n})
	return schedule.In(len(c.Received) - 1)
}

// A CrossedCall is a call on float64s, whose root, if it has one, is rank 0.
type CrossedCall struct {
	Name      string
	algorithm schedule.Algorithm
	root      int
	// least is the fewest bytes that the busiest process can receive, for a size of v.
	least func(c Cluster, v int) int
}

// CrossedCalls are the calls that are counted between processes.
var CrossedCalls = []CrossedCall{
	{"Barrier", schedule.Barrier, schedule.Everyone, func(Cluster, int) int { return 0 }},
	{"Bcast", schedule.Bcast, 0, oneVector},
	{"Reduce", schedule.Reduce, 0, oneVector},
	// Each element's parts must come together, which takes p-1 transfers, and its result reach p-1 others.
	{"Allreduce", schedule.Reduce, schedule.Everyone, func(c Cluster, v int) int { return 2 * v * (c.Processes - 1) / c.Processes }},
	{"Scan", schedule.Scan, schedule.Everyone, oneVector},
	{"Gather", schedule.Gather, 0, othersBlocks},
	{"Scatter", schedule.Scatter, 0, func(c Cluster, v int) int { return c.RanksEach * v }},
	{"Allgather", schedule.Allgather, schedule.Everyone, othersBlocks},
	{"Alltoall", schedule.Alltoall, schedule.Everyone, func(c Cluster, v int) int { return c.RanksEach * othersBlocks(c, v) }},
	{"ExchangeHalo", schedule.Halo, schedule.Everyone, Cluster.ghostsFromOthers},
}

func oneVector(_ Cluster, v int) int    { return v }
func othersBlocks(c Cluster, v int) int { return (c.Processes - 1) * c.RanksEach * v }

// LeastBytes returns the fewest bytes that the busiest process can receive in a call of this size.
func (c Cluster) LeastBytes(call CrossedCall, bytes int) int { return call.least(c, bytes) }

// LeastRounds returns how many messages must follow one another, if a process takes in one
// at a time. Every call hears from all processes, and those heard from at most double with each.
func (c Cluster) LeastRounds() int { return bits.Len(uint(c.Processes - 1)) }

// Count returns one process's traffic. A halo's size is that of a face of a cube.
func (c Cluster) Count(call CrossedCall, bytes, process int) Traffic {
	holders := make([]int, c.Processes*c.RanksEach)
	for rank := range holders {
		holders[rank] = rank / c.RanksEach
	}
	grid, _ := topo.NewCart([]int{len(holders)}, nil)
	if call.algorithm == schedule.Halo {
		grid = c.torus()
	}
	p := &cross.Job{Spread: cross.NewSpread(grid, holders, process, cross.DefaultLengths), Bytes: bytes, Record: element, Root: call.root}
	for _, rank := range p.Own {
		if call.algorithm == schedule.Halo {
			p.Faces = append(p.Faces, p.NewFaces(rank, halo.NewBlock(slices.Repeat([]int{sideOf(bytes)}, 3), []int{1}), element))
		}
	}
	var x lister
	for stretch := 0; cross.Of[call.algorithm].Plan(&x, p, stretch); stretch++ {
	}
	return x.Traffic
}

func (c Cluster) torus() topo.Cart {
	dims, _ := topo.Dims(c.Processes*c.RanksEach, 0, 0, 0)
	grid, _ := topo.NewCart(dims, []bool{true, true, true})
	return grid
}

// sideOf returns the side of the largest square of elements that fits so many bytes.
func sideOf(bytes int) int { return int(math.Sqrt(float64(bytes / element))) }

// ghostsFromOthers returns the bytes of process 0's ghosts whose cells lie in other processes.
func (c Cluster) ghostsFromOthers(bytes int) (total int) {
	for rank := range c.RanksEach {
		for _, n := range halo.NeighboursOf(c.torus(), rank) {
			box := element
			for _, way := range n.Direction {
				if way == 0 {
					box *= sideOf(bytes)
				}
			}
			if n.Rank >= c.RanksEach {
				total += box
			}
		}
	}
	return total
}
