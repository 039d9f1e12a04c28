package sliced_test

import (
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/oracle"
	"github.com/lockstep/lockstep/internal/sliced"
	"github.com/lockstep/lockstep/topo"
)

// These tests count what the real schedules do on machines that are only described.

type machine struct {
	sockets, l3s, cores int
	shaped              bool // the ranks form a grid of those dimensions, and not a line
}

var machines = []machine{
	{1, 1, 8, false}, {1, 8, 8, false}, {2, 1, 32, false}, {2, 4, 8, false}, {2, 16, 8, false},
	{2, 12, 8, false}, {2, 1, 96, false}, {2, 4, 6, false}, {2, 12, 8, true}, {2, 4, 6, true},
}

func (m machine) String() string {
	return fmt.Sprintf("%d cores (%d × %d × %d) as a %s", m.sockets*m.l3s*m.cores, m.sockets, m.l3s, m.cores,
		map[bool]string{false: "line", true: "grid"}[m.shaped])
}

// regular reports whether the machine's L3s and sockets are subtrees of the one tree.
func (m machine) regular() bool { return m.shaped || bits.OnesCount(uint(m.l3s*m.cores)) == 1 }

// place returns the library's own placement on m, and its grid.
func (m machine) place(t *testing.T) ([]topo.CPU, topo.Cart) {
	all := oracle.Machine(m.sockets, m.l3s, m.cores)
	slices.Reverse(all)
	cpus, err := topo.NewMachine(all...).Place(len(all), 0)
	if err != nil {
		t.Fatal(err)
	}
	grid, _ := topo.NewCart([]int{len(cpus)}, nil)
	if m.shaped {
		grid, _ = topo.NewCart([]int{m.sockets, m.l3s, m.cores}, nil)
	}
	return cpus, grid
}

func log2(n int) int { return bits.Len(uint(n - 1)) }

func TestSmallAllreduceCrossesAsFewBoundariesAsItCan(t *testing.T) {
	for _, m := range machines {
		cpus, grid := m.place(t)
		// longest returns the most transfers that count on any chain of dependent ones.
		longest := func(counts func(a, b topo.CPU) bool) int {
			b, depth := grid.Butterfly(), make([]int, len(cpus))
			for stage := range b.Stages() {
				before := slices.Clone(depth)
				for rank := range depth {
					if peer := b.Step(rank, stage).Peer; peer != topo.NoRank && counts(cpus[rank], cpus[peer]) {
						depth[rank] = max(depth[rank], before[peer]+1)
					} else if peer != topo.NoRank {
						depth[rank] = max(depth[rank], before[peer])
					}
				}
			}
			return slices.Max(depth)
		}
		got := [3]int{
			longest(func(_, _ topo.CPU) bool { return true }),
			longest(func(a, b topo.CPU) bool { return a.L3 != b.L3 }),
			longest(func(a, b topo.CPU) bool { return a.Socket != b.Socket }),
		}
		// Each transfer at most doubles what a rank knows.
		bound := [3]int{log2(len(cpus)), log2(m.sockets * m.l3s), log2(m.sockets)}
		t.Logf("%v: transfers in all, between L3s, between sockets: %v, bound %v", m, got, bound)
		if got[0] != bound[0] || m.regular() && got != bound {
			t.Errorf("%v misses its bound", m)
		}
	}
}

// A world is the memory of all ranks, with a count of the bytes that move.
type world struct {
	src, dst, partials [][]byte
	read               [][]int // by the rank that asked, then by the one that owns
	written            [][]int

	sync.Mutex
	waiting int
	gate    chan struct{}
}

type peers struct {
	*world
	self int
}

func (p peers) Open(partials []byte) { p.partials[p.self] = partials; p.Meet() }
func (p peers) Check()               {}
func (p peers) Scratch(n int) []byte { return elem.Aligned(n, elem.Line) }

func (p peers) Meet() {
	p.Lock()
	gate := p.gate
	if p.waiting++; p.waiting == len(p.src) {
		p.waiting, p.gate = 0, make(chan struct{})
		close(gate)
	}
	p.Unlock()
	<-gate
}

func (p peers) Src(rank, lo, hi int) []byte {
	p.read[p.self][rank] += hi - lo
	return p.src[rank][lo:hi]
}
func (p peers) Partial(rank, lo, hi int) []byte {
	p.read[p.self][rank] += hi - lo
	return p.partials[rank][lo:hi]
}
func (p peers) Dst(rank, lo, hi int) []byte {
	p.written[p.self][rank] += hi - lo
	return p.dst[rank][lo:hi]
}

// crossing returns the most bytes that enter or leave any one domain.
func (w *world) crossing(domain func(rank int) int) (most int) {
	in, out := map[int]int{}, map[int]int{}
	for a := range w.src {
		for b := range w.src {
			if from, to := domain(a), domain(b); from != to {
				out[from] += w.read[b][a] + w.written[a][b]
				in[to] += w.read[b][a] + w.written[a][b]
				most = max(most, out[from], in[to])
			}
		}
	}
	return most
}

func TestLargeAllreduceCrossesWithOneVector(t *testing.T) {
	const n = 24 << 10
	mix := kernel.Of[uint64](combine.Func(oracle.Mix)()).Unwrap()
	for _, m := range machines {
		if testing.Short() && m.sockets*m.l3s*m.cores > 48 {
			continue
		}
		cpus, grid := m.place(t)
		w, inputs := &world{partials: make([][]byte, len(cpus)), gate: make(chan struct{})}, make([][]uint64, len(cpus))
		for rank := range cpus {
			for i := range uint64(n) {
				inputs[rank] = append(inputs[rank], oracle.Mix(uint64(rank), i))
			}
			w.src, w.dst = append(w.src, elem.Bytes(inputs[rank])), append(w.dst, elem.Bytes(make([]uint64, n)))
			w.read, w.written = append(w.read, make([]int, len(cpus))), append(w.written, make([]int, len(cpus)))
		}
		plan := sliced.NewPlan(grid, cpus)
		var wg sync.WaitGroup
		for rank := range cpus {
			job := sliced.Job{Part: plan.Part(rank), Peers: peers{w, rank}, Type: elem.TypeOf[uint64](), Kernel: mix, Len: 8 * n}
			job.Sizes = sliced.Sizes{Tile: 1 << 10, Partial: 12 << 10} // so that there are several rounds
			wg.Go(job.Allreduce)
		}
		wg.Wait()
		want := oracle.Vectors(inputs, grid.Dims(), oracle.Mix)
		if slices.ContainsFunc(w.dst, func(dst []byte) bool { return !slices.Equal(elem.Typed[uint64](dst), want) }) {
			t.Errorf("%v: the result is not the one tree's", m)
		}

		// Among k domains, some domain must send 2(k-1)/k vectors, and some receive as much.
		bound := func(k int) float64 { return 2 * float64(k-1) / float64(k) }
		l3 := float64(w.crossing(func(rank int) int { return cpus[rank].L3 })) / (8 * n)
		socket := float64(w.crossing(func(rank int) int { return cpus[rank].Socket })) / (8 * n)
		t.Logf("%v: vectors each way across an L3 %.2f, bound %.2f; across a socket %.2f, bound %.2f",
			m, l3, bound(m.sockets*m.l3s), socket, bound(m.sockets))
		if l3 < bound(m.sockets*m.l3s) || socket < bound(m.sockets) {
			t.Errorf("%v beats the bound, so some bytes went uncounted", m)
		}
		if m.regular() && (l3 > 1.25*bound(m.sockets*m.l3s) || socket > 1.1*bound(m.sockets)) {
			t.Errorf("%v misses its bound", m)
		}
	}
}
