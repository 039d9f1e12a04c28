package cross

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/topo"
)

// A gossip is a Transport whose messages say only which processes their sender has heard from.
type gossip struct {
	process int
	links   [][]chan uint64 // by sender, and then by receiver
	heard   uint64          // a bit for each process
	atMet   uint64
}

func (*gossip) Reserve(int) schedule.Span                      { return schedule.Kept(0) }
func (*gossip) Share(_, _ int, _ func(Worker, schedule.Range)) {}
func (g *gossip) Send(to int, _ schedule.Span, _ int)          { g.links[g.process][to] <- g.heard }
func (g *gossip) EndRendezvous()                               { g.atMet = g.heard }

func (g *gossip) Receive(from, _ int) schedule.Span {
	g.heard |= <-g.links[from][g.process]
	return schedule.In(0)
}

// heardAtRendezvous returns whom each process, of one rank, has heard from when its rendezvous ends.
func heardAtRendezvous(parts []int, bytes int) []uint64 {
	n := len(parts)
	holders, links := make([]int, n), make([][]chan uint64, n)
	for from := range n {
		holders[from] = from
		for range n {
			links[from] = append(links[from], make(chan uint64, 16))
		}
	}
	grid, _ := topo.NewCart([]int{n}, nil)
	heard := make([]uint64, n)
	var processes sync.WaitGroup
	for process := range n {
		processes.Go(func() {
			g := gossip{process: process, links: links, heard: 1 << process}
			spread := NewSpread(grid, holders, process, Lengths{Carried: 8, Segment: 1 << 20})
			Parts.Plan(&g, &Job{Spread: spread, Bytes: bytes, Record: 8, Root: schedule.Everyone, Counts: parts}, 0)
			heard[process] = g.atMet
		})
	}
	processes.Wait()
	return heard
}

// A process that ended its rendezvous sooner might write its result although another is in a different call.
func TestAReductionsRendezvousHearsFromProcessesWithNoPartsOrNoSlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{2, 3, 5, 8, 17, 41} {
		for round := range 12 {
			parts := make([]int, n)
			for i := range parts {
				parts[i] = round%2 + random.IntN(2)
			}
			parts[random.IntN(n)]++
			for _, elements := range []int{1, 2, n - 1, n, 100} {
				for process, heard := range heardAtRendezvous(parts, 8*elements) {
					if heard != 1<<n-1 {
						t.Fatalf("with parts %v of %d elements, process %d has heard from %b", parts, elements, process, heard)
					}
				}
			}
		}
	}
}
