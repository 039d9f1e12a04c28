package ranks_test

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

func TestRandomProgramsEqualTheSerialModel(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	stop := make(chan bool)
	defer close(stop)
	go func() { // a lost pointer shows only if the collector runs
		for {
			select {
			case <-stop:
				return
			case <-time.After(5 * time.Millisecond):
				runtime.GC()
			}
		}
	}()
	steps := 45
	switch {
	case giant():
		steps = 200
	case testing.Short() || race.Enabled:
		steps = 25
	}
	for turn, procs := range []int{1, 2, 8} {
		runtime.GOMAXPROCS(procs)
		for n := 1; n <= 33; n++ {
			opts := [][]ranks.Option{
				{ranks.Tiny}, {}, {ranks.Tiny, ranks.On(oracle.Machine(3, 3, 4))}, {ranks.Tiny, ranks.WithSynchronousSends()},
				{ranks.On(oracle.Machine(2, 3, 7))}, {ranks.Tiny, ranks.On(oracle.Machine(3, 5, 3))},
			}[(n+2*turn)%6]
			p := program{seed: uint64(100*procs + n), steps: steps + 8*steps/n}
			run(t, n, p.run, append(opts, ranks.Impatient)...)
		}
	}
}

func (p play[T]) bcast() {
	buf := p.out(p.input(p.me, 0, p.len))
	ranks.Bcast(p.c, buf, p.root)
	p.expect("Bcast", buf, p.input(p.root, 0, p.len))
}

func (p play[T]) reduce() {
	dst, src := p.buffers(p.len, p.len)
	want := slices.Clone(dst)
	if p.IntN(2) == 0 {
		p.root = p.me
		ranks.Allreduce(p.c, dst, src, p.op)
	} else {
		ranks.Reduce(p.c, dst, src, p.op, p.root)
	}
	if p.me == p.root {
		want = p.reduced(p.dims, 0, p.len)
	}
	p.expect("Reduce", dst, want)
}

// Part i is what rank i would bring to an Allreduce.
func (p play[T]) parts() {
	count := 1 + p.IntN(2*p.n)
	cuts := append(tabulate(p.n-1, func(int) int { return p.IntN(count + 1) }), 0, count)
	slices.Sort(cuts)
	own := tabulate(cuts[p.me+1]-cuts[p.me], func(i int) []T { return p.input(cuts[p.me]+i, 0, p.len) })
	dst := p.blank(p.len)
	if p.inPlace && len(own) > 0 {
		dst = own[0]
	}
	ranks.AllreduceParts(p.c, p.out(dst), own, p.op)
	p.expect("AllreduceParts", dst, p.reduced([]int{count}, 0, p.len))
}

// Each index is done by just one rank, so the ranks' counts of it add up to one.
func (p play[T]) loop() {
	counts := make([]int, p.len)
	p.c.For(p.len, p.IntN(4), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			counts[i]++
		}
	})
	ranks.Allreduce(p.c, counts, counts, combine.Sum)
	same("For", counts, slices.Repeat([]int{1}, p.len))
}

func (p play[T]) reduceScatter() {
	cuts := append(tabulate(p.n-1, func(int) int { return p.IntN(p.len + 1) }), 0, p.len)
	slices.Sort(cuts)
	lo, share := cuts[p.me], cuts[p.me+1]-cuts[p.me]
	dst, src := p.buffers(p.len, share)
	ranks.ReduceScatter(p.c, dst, src, p.op)
	p.expect("ReduceScatter", dst, p.reduced(p.dims, lo, share))
	p.expect("ReduceScatter's src", src[share:], p.input(p.me, share, p.len-share))
}

func (p play[T]) scan() {
	dst, src := p.buffers(p.len, p.len)
	want, over := slices.Clone(dst), p.me
	if p.IntN(2) == 0 {
		ranks.Exscan(p.c, dst, src, p.op)
	} else {
		over++
		ranks.Scan(p.c, dst, src, p.op)
	}
	if over > 0 {
		want = p.reduced([]int{over}, 0, p.len)
	}
	p.expect("Scan", dst, want)
}

func (p play[T]) values() {
	v := p.input(p.me, 0, 1)[0]
	p.expect("AllreduceValue", []T{ranks.AllreduceValue(p.c, v, p.op)}, p.reduced(p.dims, 0, 1))
	p.expect("BcastValue", []T{ranks.BcastValue(p.c, v, p.root)}, p.input(p.root, 0, 1))
	p.expect("AllgatherValue", ranks.AllgatherValue(p.c, v), p.joined(func(rank int) []T { return p.input(rank, 0, 1) }))
	if got := ranks.ExscanValue(p.c, v, p.op); p.me > 0 {
		p.expect("ExscanValue", []T{got}, p.reduced([]int{p.me}, 0, 1))
	} else {
		check(any(got) == any(*new(T)), "ExscanValue gave rank 0 %v", got)
	}
	check(ranks.ExactSum(p.c, []float64{float64(p.me), 1e300, -1e300}) == float64(p.n*(p.n-1)/2), "ExactSum")
}

func (p play[T]) gather() {
	dst, src := p.out(p.blank(p.n*p.len)), p.input(p.me, 0, p.len)
	if p.inPlace {
		src = append(dst[p.me*p.len:][:0], src...)
	}
	want := slices.Clone(dst)
	if p.IntN(2) == 0 {
		p.root = p.me
		ranks.Allgather(p.c, dst, src)
	} else {
		ranks.Gather(p.c, dst, src, p.root)
	}
	if p.me == p.root {
		want = p.joined(func(rank int) []T { return p.input(rank, 0, p.len) })
	}
	p.expect("Gather", dst, want)
}

func (p play[T]) scatter() {
	dst, src := p.blank(p.len), p.input(p.me, 0, p.n*p.len)
	if p.inPlace {
		dst = src[p.me*p.len:][:p.len]
	}
	ranks.Scatter(p.c, p.out(dst), src, p.root)
	p.expect("Scatter", dst, p.input(p.root, p.me*p.len, p.len))
}

func (p play[T]) alltoall() {
	dst := p.out(p.blank(p.n * p.len))
	ranks.Alltoall(p.c, dst, p.input(p.me, 0, p.n*p.len))
	p.expect("Alltoall", dst, p.joined(func(rank int) []T { return p.input(rank, p.me*p.len, p.len) }))
}

func (p play[T]) neighbours() {
	sides, split := 2*len(p.dims), p.IntN(2)
	dst, want := p.out(p.blank(sides*p.len)), p.blank(sides*p.len)
	if split == 1 {
		ranks.NeighborAlltoall(p.c, dst, p.input(p.me, 0, sides*p.len))
	} else {
		ranks.NeighborAllgather(p.c, dst, p.input(p.me, 0, p.len))
	}
	for side := range sides {
		if peer := p.side(p.me, side); peer >= 0 {
			copy(want[side*p.len:], p.input(peer, split*(side^1)*p.len, p.len))
		}
	}
	p.expect("Neighbor", dst, want)
}

// count is how much one rank has for another in a call of varying lengths.
func (p play[T]) count(from, to int) int {
	return int(oracle.Mix(p.salt, uint64(from*64+to)) >> 20 % uint64(p.len+1))
}

// room returns an empty dst, with enough capacity or without.
func (p play[T]) room() []T { return p.out(p.blank(2 + p.root*p.len))[:0] }

func (p play[T]) gatherv() {
	src, counts := p.input(p.me, 0, p.count(p.me, 0)), make([]int, p.n)
	want := p.joined(func(rank int) []T { return p.input(rank, 0, p.count(rank, 0)) })
	dst := p.room()
	if p.inPlace && p.me%2 == 0 { // src lies in dst's spare room, but out of reach
		dst = slices.Concat(p.blank(len(want)), src)
		dst, src = dst[:0], dst[len(want):]
	}
	switch {
	case p.IntN(2) == 0:
		dst = ranks.Allgatherv(p.c, dst, src, counts)
	case p.me == p.root:
		dst = ranks.Gatherv(p.c, dst, src, counts, p.root)
	default:
		p.expect("Gatherv off the root", ranks.Gatherv(p.c, p.blank(2), src, nil, p.root), p.blank(2))
		return
	}
	p.expect("Gatherv", dst, want)
	same("counts", counts, tabulate(p.n, func(rank int) int { return p.count(rank, 0) }))
}

func (p play[T]) alltoallv() {
	part := func(from, to int) []T { return p.input(from, 1000*to, p.count(from, to)) }
	src, counts := tabulate(p.n, func(to int) []T { return part(p.me, to) }), make([]int, p.n)
	if p.IntN(2) == 0 {
		p.expect("Scatterv", ranks.Scatterv(p.c, p.room(), src, p.root), part(p.root, p.me))
		return
	}
	want := p.joined(func(from int) []T { return part(from, p.me) })
	p.expect("Alltoallv", ranks.Alltoallv(p.c, p.room(), src, counts), want)
	same("counts", counts, tabulate(p.n, func(from int) int { return p.count(from, p.me) }))
}

func (p play[T]) route() {
	items := func(from int) []T { return p.input(from, 0, 3*p.count(from, 3)) }
	to := func(from, i int) int {
		if rank := int(oracle.Mix(p.salt+uint64(from), uint64(i)) >> 20 % uint64(p.n+1)); rank < p.n {
			return rank
		}
		return topo.NoRank
	}
	want := p.joined(func(from int) (sent []T) {
		for i, item := range items(from) {
			if to(from, i) == p.me {
				sent = append(sent, item)
			}
		}
		return sent
	})
	dst, src := p.room(), items(p.me)
	if p.inPlace {
		dst = p.out(src)[:0]
	}
	p.expect("Route", ranks.Route(p.c, dst, src, func(i int) int { return to(p.me, i) }), want)
}

func (p play[T]) ghosts() {
	s := drawSharing(p.Rand, p.n, p.len)
	p.useGhosts(s, s.ghosts(p.c))
}

// element returns one of a global array.
func (p play[T]) element(i int) T { return p.input(p.n, i, 1)[0] }

// useGhosts makes up to three blocking calls on g.
func (p play[T]) useGhosts(s sharing, g *ranks.Ghosts) {
	for range p.IntN(4) {
		owned, n := ownedOf(s, p.me, p.element), len(s.indices[p.me])
		if p.IntN(2) == 0 {
			dst := p.out(p.blank(n))
			ranks.FillGhosts(g, dst, owned)
			p.expect("FillGhosts", dst, usedOf(s, p.me, p.element))
		} else {
			ranks.ReduceGhosts(g, p.out(owned), p.input(p.me, 0, n), p.op)
			p.expect("ReduceGhosts", owned, reducedOf(s, p.me, p.element, func(rank, i int) T { return p.input(rank, i, 1)[0] }, p.f))
		}
	}
}

func (p play[T]) borrow() {
	if p.spans() {
		return
	}
	part := func(rank int) []T { return p.input(rank, 0, p.count(rank, 2)) }
	src := p.out(append(part(p.me), p.blank(2)...))[:p.count(p.me, 2)]
	ranks.Borrow(p.c, src, func(l ranks.Loan[T]) {
		for rank := p.me % 2; rank < p.n; rank += 1 + p.me%3 {
			if p.inside != nil {
				p.inside()
			}
			view := l.From(rank)
			check(cap(view) == len(view), "a view of %d has room for %d", len(view), cap(view))
			p.expect("Borrow", view, part(rank))
			lo, hi := len(view)/3, len(view)-len(view)/4
			p.expect("Piece", l.Piece(rank, lo, hi), part(rank)[lo:hi])
		}
	})
	copy(src, p.blank(len(src))) // which no peer may see
}

// tile returns the rank's part in a halo exchange, and what its block must then hold.
func (p play[T]) tile() (own, width []int, want []T) {
	dims := slices.Concat(p.dims, []int{1}[:p.IntN(2)]) // which may end with one that is not cut
	widths := tabulate(len(dims), func(int) int { return p.IntN(3 - len(dims)/4) })
	if width = widths; len(dims) == len(p.dims) && (len(dims) == 0 || p.IntN(2) == 0) {
		width = []int{p.IntN(3 - len(dims)/4)}
		widths = slices.Repeat(width, len(dims))
	} else if len(dims) == 1 && len(p.dims) == 0 {
		widths[0] = 0 // as a single width must be, beside a dimension that is not cut
	}
	inner := tabulate(len(dims), func(d int) []int { return tabulate(dims[d], func(int) int { return widths[d] + p.IntN(3) }) })
	shape := func(rank, sides int) []int {
		return tabulate(len(dims), func(d int) int { return inner[d][coordsOf(rank, dims)[d]] + sides*widths[d] })
	}
	full := shape(p.me, 2)
	want = p.input(p.me, 0, cellsIn(full))
	for i := range want {
		at := coordsOf(i, full)
		way := func(d int) int { return min(0, max(-1, at[d]-widths[d])) + max(0, min(1, at[d]-(full[d]-widths[d]-1))) }
		if peer := p.neighbour(p.me, way); peer >= 0 && (len(dims) == len(p.dims) || way(len(p.dims)) == 0) {
			from := tabulate(len(at), func(d int) int { return at[d] + [3]int{shape(peer, 0)[d], 0, 2*widths[d] - full[d]}[way(d)+1] })
			want[i] = p.input(peer, indexOf(from, shape(peer, 2)), 1)[0]
		}
	}
	return shape(p.me, 0), width, want
}

func (p play[T]) halo() {
	shape, width, want := p.tile()
	for range 2 { // the second time, the plan is known
		block := p.out(p.input(p.me, 0, len(want)))
		ranks.ExchangeHalo(p.c, block, shape, width...)
		p.expect("ExchangeHalo", block, want)
	}
}

func (p play[T]) ring() {
	dst, src := p.buffers(p.len, p.len)
	from, to, tag := (p.me+p.n-p.root)%p.n, (p.me+p.root)%p.n, p.IntN(3)
	if len(p.dims) > 0 && p.IntN(2) == 0 {
		from, to = p.c.Shift(0, 1)
		same("Shift", []int{max(from, -1), max(to, -1)}, []int{p.side(p.me, 0), p.side(p.me, 1)})
	}
	want, status := slices.Clone(dst), ranks.Status{Source: topo.NoRank, Tag: ranks.AnyTag}
	if from != topo.NoRank {
		want, status = p.input(from, 0, p.len), ranks.Status{Source: from, Tag: tag, Count: p.len}
	}
	same("status", []ranks.Status{ranks.Sendrecv(p.c, dst, from, src, to, tag)}, []ranks.Status{status})
	p.expect("Sendrecv", dst, want)
}

// funnel has every rank send the root a few messages, which it takes by wildcards.
func (p play[T]) funnel() {
	const each = 3
	message := func(from, i int) []T { return p.input(from, 1000*i, p.count(from, i)) }
	var sends []ranks.Request
	for i := range each {
		if p.me%2 == 0 || p.me == p.root {
			sends = append(sends, ranks.Isend(p.c, message(p.me, i), p.root, 10+i))
		} else {
			ranks.Send(p.c, message(p.me, i), p.root, 10+i)
		}
	}
	next := make([]int, p.n)
	for i := 0; p.me == p.root && i < each*p.n; i++ {
		dst, from := p.out(p.blank(p.len+1)), ranks.AnySource
		if i%2 == 0 {
			from = p.c.Probe(ranks.AnySource, ranks.AnyTag).Source
		}
		var s ranks.Status
		if i%3 == 0 { // to one element, with room for some messages
			dst, s = ranks.RecvAppend(p.c, dst[:1:1+p.len/2], from, ranks.AnyTag)
			p.expect("RecvAppend", dst, append(p.blank(1), message(s.Source, s.Tag-10)...))
		} else {
			s = ranks.Recv(p.c, dst, from, ranks.AnyTag)
			p.expect("Recv", dst, append(message(s.Source, s.Tag-10), p.blank(p.len + 1)[s.Count:]...))
		}
		check(s.Tag == 10+next[s.Source], "tag %d overtook from rank %d", s.Tag, s.Source)
		next[s.Source]++
	}
	ranks.WaitAll(sends...)
	p.c.Barrier() // or a later step's message could match a wildcard
}

// overlapped keeps requests pending across a collective, and takes tags out of order.
func (p play[T]) overlapped() {
	from, to := (p.me+p.n-1)%p.n, (p.me+1)%p.n
	got := [][]T{p.out(p.blank(p.len)), p.out(p.blank(p.len))}
	requests := []ranks.Request{ranks.Irecv(p.c, got[1], from, 21), {}, ranks.Isend(p.c, p.input(p.me, 0, p.len), to, 20)}
	ranks.Send(p.c, p.input(p.me, 1, p.len), to, 21)
	p.reduce()
	requests = append(requests, ranks.Irecv(p.c, got[0], from, 20))
	for p.inPlace && !requests[3].Done() {
	}
	finished := 0
	for i, _ := ranks.WaitAny(requests...); i >= 0; i, _ = ranks.WaitAny(requests...) {
		finished += 1 << i
	}
	check(finished == 0b1101, "WaitAny finished %b", finished)
	p.expect("Irecv", slices.Concat(got...), slices.Concat(p.input(from, 0, p.len), p.input(from, 1, p.len)))
}
