package ranks_test

import (
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/ranks"
)

// A backlog is the requests that one rank of a random program has pending, on all
// its communicators. Each rank chooses for itself when and how to finish them.
type backlog struct {
	own      *rand.Rand
	requests []ranks.Request
	verify   []func() // for each request, once it is complete
}

// finishSome finishes at least one request, if there is any.
func (b *backlog) finishSome() {
	if len(b.requests) == 0 {
		return
	}
	b.own.Shuffle(len(b.requests), b.swap)
	last := len(b.requests) - 1
	from := last
	switch b.own.IntN(4) {
	case 0:
		b.requests[last].Wait()
	case 1:
		// A rank that polls for ever counts as running, and would hide the soak's deadlocks.
		for polls := 0; !b.requests[last].Done(); polls++ {
			if polls == 50 {
				b.requests[last].Wait()
				break
			}
		}
	case 2:
		from = b.own.IntN(len(b.requests))
		ranks.WaitAll(b.requests[from:]...)
	default:
		i, _ := ranks.WaitAny(b.requests...)
		b.swap(i, last)
	}
	for _, verify := range b.verify[from:] {
		verify()
	}
	b.requests, b.verify = b.requests[:from], b.verify[:from]
}

func (b *backlog) swap(i, j int) {
	b.requests[i], b.requests[j] = b.requests[j], b.requests[i]
	b.verify[i], b.verify[j] = b.verify[j], b.verify[i]
}

// startSome starts a few requests, and leaves them pending.
func (p play[T]) startSome() {
	starts := []func(){p.ibarrier, p.ibcast, p.iallreduce, p.iallreduce, p.iallgather, p.ialltoall, p.ihalo, p.ighosts, p.iring}
	for range 1 + p.IntN(3) {
		starts[p.IntN(len(starts))]()
	}
}

// pend adds a request to the backlog. Once it is complete dst must equal want. Both
// buffers are then overwritten, which spoils the result of a peer that still reads them.
func (p play[T]) pend(call string, r ranks.Request, dst, src, want []T) {
	if p.lent != nil {
		p.lent(p.members[p.me], p.poisonerOf(dst))
	}
	p.pending.requests = append(p.pending.requests, r)
	p.pending.verify = append(p.pending.verify, func() {
		p.expect(call, dst, want)
		copy(src, p.blank(len(src)))
		copy(p.out(dst), p.blank(len(dst)))
	})
}

func (p play[T]) ibarrier() { p.pend("Ibarrier", p.c.Ibarrier(), nil, nil, nil) }

func (p play[T]) ibcast() {
	buf := p.input(p.me, 0, p.len)
	p.pend("Ibcast", ranks.Ibcast(p.c, buf, p.root), buf, nil, p.input(p.root, 0, p.len))
}

func (p play[T]) iallreduce() {
	dst, src := p.blank(p.len), p.input(p.me, 0, p.len)
	if p.inPlace {
		dst = src
	}
	p.pend("Iallreduce", ranks.Iallreduce(p.c, dst, src, p.op), dst, src, p.reduced(p.dims, 0, p.len))
}

func (p play[T]) iallgather() {
	dst, src := p.blank(p.n*p.len), p.input(p.me, 0, p.len)
	if p.inPlace {
		src = append(dst[p.me*p.len:][:0], src...)
	}
	want := p.joined(func(rank int) []T { return p.input(rank, 0, p.len) })
	p.pend("Iallgather", ranks.Iallgather(p.c, dst, src), dst, src, want)
}

func (p play[T]) ialltoall() {
	dst, src := p.blank(p.n*p.len), p.input(p.me, 0, p.n*p.len)
	want := p.joined(func(rank int) []T { return p.input(rank, p.me*p.len, p.len) })
	p.pend("Ialltoall", ranks.Ialltoall(p.c, dst, src), dst, src, want)
}

func (p play[T]) ihalo() {
	shape, width, want := p.tile()
	block := p.input(p.me, 0, len(want))
	p.pend("IexchangeHalo", ranks.IexchangeHalo(p.c, block, shape, width...), block, nil, want)
	clear(shape) // the call has its own copy
}

// ighosts leaves a fill pending, and may make blocking calls on its Ghosts meanwhile.
func (p play[T]) ighosts() {
	s := drawSharing(p.Rand, p.n, p.len)
	g, dst, owned := s.ghosts(p.c), p.blank(len(s.indices[p.me])), ownedOf(s, p.me, p.element)
	p.pend("IfillGhosts", ranks.IfillGhosts(g, dst, owned), dst, owned, usedOf(s, p.me, p.element))
	p.useGhosts(s, g)
}

func (p play[T]) iring() {
	const tag = 30
	from, to := (p.me+p.n-p.root)%p.n, (p.me+p.root)%p.n
	dst, src := p.blank(p.len), p.input(p.me, 0, p.len)
	p.pend("Irecv", ranks.Irecv(p.c, dst, from, tag), dst, nil, p.input(from, 0, p.len))
	p.pend("Isend", ranks.Isend(p.c, src, to, tag), src, nil, slices.Clone(src))
}
