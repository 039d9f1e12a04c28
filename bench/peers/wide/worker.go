package main

import (
	"context"
	"math"
	"runtime"
	"unsafe" // to see the arena as elements

	"github.com/lockstep/lockstep/bench/peers/harness"
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/ranks"
)

// ours runs cases on a team. Between orders, all that lies in its arenas is zero.
type ours struct {
	team   *ranks.Team
	arenas [][]float64 // by rank
}

func newOurs(team *ranks.Team) *ours { return &ours{team, make([][]float64, team.Size())} }

func (r *ours) run(ctx context.Context, s *spec, o order) (harness.Result, error) {
	defer runtime.GC() // now, and not while another is timed
	var all harness.Tally
	err := r.team.Run(ctx, func(c *ranks.Comm) error {
		arena, p := &r.arenas[c.Rank()], &s.planned[c.Rank()]
		if len(*arena) < (p.lap+p.room)*harness.Line {
			*arena = make([]float64, (p.lap+2*p.room)*harness.Line)
			clear(*arena) // a page that was never written is the kernel's one page of zeros, which is quicker to read
		}
		all.Add(s.element.work(c, s, o, *arena))
		return nil
	})
	return all.Result, err
}

// A worker is one of our ranks. It is the twin of c/worker.h.
type worker[T any] struct {
	_ [128]byte // its steps write it, so it shares no line with a peer's
	*spec
	plan
	world, c               *ranks.Comm // c is world, laid out as the case's grid if it has one
	rank, next, prev, peer int
	ghosts                 *ranks.Ghosts
	op                     combine.Op[T]
	do                     func(*worker[T], *step[T])

	arena    []float64
	data     []T      // the arena again
	at       int      // the line at which src lies
	hopped   int      // where it would lie, if it were not scattered
	step     *step[T] // the next one
	counts   []int
	requests []ranks.Request
	_        [128]byte
}

// A step is a turn with its buffers, which are worked out once unless they move.
type step[T any] struct {
	turn
	dst, src []T
	blocks   [][]T     // of src
	in, out  []float64 // the words of src and dst that the step touches
	next     *step[T]
}

func newWorker[T any](c *ranks.Comm, s *spec, start int, arena []float64) *worker[T] {
	rank := c.Rank()
	w := &worker[T]{
		spec: s, plan: s.planned[rank], world: c, c: c, rank: rank, next: s.nextOf(rank), prev: s.prevOf(rank), peer: s.peerOf(rank),
		arena: arena, data: unsafe.Slice((*T)(unsafe.Pointer(&arena[0])), 8*len(arena)/s.element.size), at: start, hopped: start,
		counts: make([]int, s.ranks, s.ranks+16), requests: make([]ranks.Request, 2*s.window),
	}
	cycle := make([]step[T], len(w.turns))
	for i, t := range w.turns {
		cycle[i] = step[T]{turn: t, blocks: make([][]T, len(onlyIf(s.row.group == vForms, t.sends...))), next: &cycle[(i+1)%len(cycle)]}
		w.place(&cycle[i])
	}
	w.step = &cycle[0]
	if s.row.dims() > 0 {
		w.c = c.Cart(s.grid)
	}
	if s.row.group == ghosts {
		w.ghosts = ranks.NewGhosts(c, s.owned(), w.index)
	}
	return w
}

// place points a step at the buffers where they lie now.
func (w *worker[T]) place(t *step[T]) {
	var element T
	inALine, dstAt := lineBytes/int(unsafe.Sizeof(element)), w.at+w.dstAt
	t.src, t.dst = w.data[w.at*inALine:][:t.srcLen], w.data[dstAt*inALine:][:t.dstLen]
	t.in, t.out = w.arena[w.at*harness.Line:][:t.written], w.arena[dstAt*harness.Line:][:t.read]
	rest := t.src
	for i := range t.blocks {
		t.blocks[i], rest = rest[:t.sends[i]], rest[t.sends[i]:]
	}
}

// wipe zeroes the buffers, once no peer needs them.
func (w *worker[T]) wipe() {
	w.world.Barrier()
	clear(w.arena[w.at*harness.Line:][:w.room*harness.Line])
	w.world.Barrier()
}

// measure warms up for twice as long as it times. For some milliseconds after a thread wakes, it runs slower.
func (w *worker[T]) measure(count int) harness.Result {
	w.wipe()
	w.steps(2 * count)
	if w.row.group == communicators && w.rank == 0 {
		runtime.GC() // so that the timed steps reuse memory, as C's do, and do not fault in new pages
	}
	w.world.Barrier()
	defer w.wipe()
	return harness.TimeInBatches(count, w.steps)
}

// steps is written so that it compiles to about what C's loop does. The call NoCall shows how near it comes.
func (w *worker[T]) steps(count int) float64 {
	var bits int64
	t, values := w.step, &w.element.words
	for ; count > 0; count-- {
		v := values[count&1]
		if len(t.in) > 0 {
			harness.Write(t.in, harness.Line, v)
		}
		for _, i := range w.written {
			w.arena[w.at*harness.Line+int(i)] = v
		}
		if w.links > 0 {
			runtime.KeepAlive(harness.Chain(uint64(count), w.links))
		}
		w.do(w, t)
		if len(t.out) > 0 {
			bits += harness.Read(t.out, harness.Line)
		}
		for _, i := range w.read {
			bits += int64(math.Float64bits(w.arena[w.at*harness.Line+int(i)]) >> 44)
		}
		if t = t.next; w.hop > 0 {
			w.hopped = (w.hopped + w.hop) & (w.lap - 1)
			w.at = scatter(w.hopped)
			w.place(t)
		}
	}
	w.step = t
	return float64(bits)
}

// check returns a digest of the results of calls on known inputs. Steps come first, so that
// those calls take the paths that a repeated call takes.
func (w *worker[T]) check(from func(int) T, to func(T) int) harness.Result {
	t, d, spread := w.step, digest(w.rank), w.spread(w.rank)
	w.steps(harness.LeastSteps)
	for k := range checkedCalls {
		w.wipe()
		w.place(t)
		for i := range t.src {
			t.src[i] = from(input(w.rank, k, i, spread))
		}
		w.do(w, t)
		for _, v := range t.dst {
			d.add(to(v))
		}
		t = t.next
	}
	w.wipe()
	return harness.Result{Checksum: d.checksum()}
}
