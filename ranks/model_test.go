package ranks_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/testkit/oracle"
	"github.com/lockstep/lockstep/ranks"
	"github.com/lockstep/lockstep/topo"
)

// A random program is a function of its seed. Every input is a function of the
// step, the rank and the position, so each rank works out serially what it
// should get, from a model of its communicator that uses none of the library.

type model struct {
	c        *ranks.Comm
	members  []int
	dims     []int
	periodic []bool
}

func lineOf(c *ranks.Comm, members []int) model {
	return model{c, members, []int{len(members)}, []bool{false}}
}

func coordsOf(i int, dims []int) []int {
	coords := make([]int, len(dims))
	for d := len(dims) - 1; d >= 0; d-- {
		coords[d], i = i%dims[d], i/dims[d]
	}
	return coords
}

func indexOf(coords, dims []int) (i int) {
	for d := range dims {
		i = i*dims[d] + coords[d]
	}
	return i
}

func product(dims []int) int {
	return indexOf(tabulate(len(dims), func(d int) int { return dims[d] - 1 }), dims) + 1
}

// neighbour returns the rank so many steps away in each dimension, or -1.
func (m model) neighbour(rank int, step func(dim int) int) int {
	coords := coordsOf(rank, m.dims)
	for d, size := range m.dims {
		if coords[d] += step(d); !m.periodic[d] && (coords[d] < 0 || coords[d] >= size) {
			return -1
		}
		coords[d] = (coords[d] + size) % size
	}
	return indexOf(coords, m.dims)
}

func (m model) side(rank, side int) int {
	return m.neighbour(rank, func(d int) int { return map[int]int{2 * d: -1, 2*d + 1: 1}[side] })
}

type program struct {
	seed  uint64
	steps int
	// processOf returns the process of a rank of the team. It is nil if there is just one.
	processOf func(rank int) int
	// The soak sets these. before runs ahead of each step, inside runs in the
	// user's operator, and written is told of each buffer that a call may write.
	// The buffer of a pending request goes to lent, and to written once it is complete.
	before        func(c *ranks.Comm, step int)
	inside        func()
	written, lent func(rank int, poison poisoner)
	// after, if not nil, follows each step on its communicator.
	after func(c *ranks.Comm)
}

// A poisoner fills a buffer with values that no call would write.
type poisoner func() (intact func() bool)

func (p program) run(world *ranks.Comm) {
	comms := []model{lineOf(world, world.Group().Members())}
	shared := rand.New(rand.NewPCG(p.seed, 0))
	pending := &backlog{own: rand.New(rand.NewPCG(p.seed, uint64(1+world.Rank())))}
	for step := range p.steps {
		if p.before != nil {
			p.before(world, step)
		}
		if pending.own.IntN(5) == 0 {
			pending.finishSome()
		}
		m, derives, salt := comms[shared.IntN(len(comms))], shared.IntN(6) == 0, shared.Uint64()
		if m.c == nil {
			if derives {
				comms = append(comms, m)
			}
			continue
		}
		// Disjoint communicators go their own ways.
		s := scene{m, p, rand.New(rand.NewPCG(salt, uint64(m.members[0]))), pending, salt, m.c.Rank(), len(m.members)}
		if derives {
			comms = append(comms, s.derive())
		} else {
			s.kit()(s)
		}
		if p.after != nil {
			p.after(m.c)
		}
	}
	for len(pending.requests) > 0 {
		pending.finishSome()
	}
}

// A scene is one step on one communicator. Its ranks draw the same numbers.
type scene struct {
	model
	program
	*rand.Rand
	pending *backlog
	salt    uint64
	me, n   int
}

// elsewhere reports whether a rank of the team is in another process than the caller.
func (s scene) elsewhere(member int) bool {
	return s.processOf != nil && s.processOf(member) != s.processOf(s.members[s.me])
}

func (s scene) spans() bool { return slices.ContainsFunc(s.members, s.elsewhere) }

func (s scene) kit() func(scene) {
	if s.spans() {
		return kits[s.IntN(plainKits)]
	}
	return kits[s.IntN(len(kits))]
}

func (s scene) derive() (made model) {
	self := s.members[s.me]
	switch s.IntN(6) {
	case 5:
		made = lineOf(s.c.Local(), slices.DeleteFunc(slices.Clone(s.members), s.elsewhere))
	case 0:
		colors := tabulate(s.n, func(int) int { return []int{0, 0, 0, 7, 7, 1 << 30, topo.Undefined}[s.IntN(7)] })
		keys := tabulate(s.n, func(int) int { return s.IntN(4) - 2 })
		var members []int
		for key := -2; key < 2 && colors[s.me] != topo.Undefined; key++ {
			for rank, member := range s.members {
				if keys[rank] == key && colors[rank] == colors[s.me] {
					members = append(members, member)
				}
			}
		}
		made = lineOf(s.c.Split(colors[s.me], keys[s.me]), members)
	case 1:
		made = s.model
		made.c = s.c.Dup()
	case 2:
		order := s.Perm(s.n)
		members := tabulate(1+s.IntN(s.n), func(i int) int { return s.members[order[i]] })
		made = lineOf(s.c.Create(must(topo.NewGroup(members...))), members)
	case 3:
		for room := s.n; len(made.dims) < 4 && s.IntN(5) > 0; {
			d := 1 + s.IntN(min(room, 5))
			made.dims, made.periodic, room = append(made.dims, d), append(made.periodic, s.IntN(2) == 0), room/d
		}
		made.c, made.members = s.c.Cart(must(topo.NewCart(made.dims, made.periodic))), s.members[:product(made.dims)]
	default:
		kept := slices.DeleteFunc(tabulate(len(s.dims), func(d int) int { return d }), func(int) bool { return s.IntN(3) == 0 })
		for _, d := range kept {
			made.dims, made.periodic = append(made.dims, s.dims[d]), append(made.periodic, s.periodic[d])
		}
		for rank, member := range s.members {
			mine, theirs := coordsOf(s.me, s.dims), coordsOf(rank, s.dims)
			for _, d := range kept {
				theirs[d] = mine[d]
			}
			if slices.Equal(mine, theirs) {
				made.members = append(made.members, member)
			}
		}
		made.c = s.c.Along(kept...)
	}
	check(slices.Contains(made.members, self) == (made.c != nil), "membership of %v", made.members)
	if made.c != nil {
		same("members", made.c.Group().Members(), made.members)
		same("dims", made.c.Grid().Dims(), made.dims)
		same("periodic", made.c.Grid().Periodic(), made.periodic)
		same("coords", made.c.Coords(), coordsOf(slices.Index(made.members, self), made.dims))
	}
	return made
}

type padded struct {
	Tag   uint8
	Value uint64
	Small uint16
}

type boxed struct {
	P *uint64
	N int32
}

// kits play one call each, on the element types that differ in how they travel.
var kits = []func(scene){
	kit(identity, identity, nil),
	kit(wild, func(v float64) uint64 { return uint64(int64(v)) }, combine.Sum[float64]),
	kit(func(v uint64) uint8 { return uint8(v >> 20) }, func(v uint8) uint64 { return uint64(v) }, nil),
	kit(func(v uint64) padded { return padded{uint8(v), v, uint16(v)} }, func(p padded) uint64 { return p.Value + uint64(p.Tag) + uint64(p.Small) }, nil),
	kit(func(uint64) struct{} { return struct{}{} }, func(struct{}) uint64 { return 0 }, nil),
	kit(func(v uint64) string { return string(rune(0x4e00 + v>>20%0x5000)) }, func(s string) uint64 { return uint64([]rune(s)[0]) }, nil),
	kit(func(v uint64) boxed { return boxed{&v, int32(v)} }, func(b boxed) uint64 { return *b.P + uint64(b.N) }, nil),
}

// plainKits is how many of them come before those whose elements hold pointers.
const plainKits = 5

// kit plays on the elements that encode makes, comparing them by decode. The
// operator is sum if that is not nil, and otherwise one that shows any disorder.
func kit[T any](encode func(uint64) T, decode func(T) uint64, sum combine.Op[T]) func(scene) {
	return func(s scene) {
		p := play[T]{scene: s, encode: encode, decode: decode, op: sum}
		p.f = func(a, b T) T { return encode(oracle.Mix(decode(a), decode(b))) }
		if sum != nil {
			p.f = func(a, b T) T { return any(any(a).(float64) + any(b).(float64)).(T) }
		} else {
			p.op = combine.Func(func(a, b T) T {
				if s.inside != nil {
					s.inside()
				}
				return p.f(a, b)
			})
		}
		p.len = []int{0, 1, 2, 3, s.IntN(12), s.IntN(40), s.IntN(150)}[s.IntN(7)]
		p.root, p.inPlace = s.IntN(s.n), s.IntN(2) == 0
		calls := []func(){
			p.bcast, p.reduce, p.parts, p.loop, p.reduceScatter, p.scan, p.values, p.gather, p.scatter, p.alltoall,
			p.neighbours, p.gatherv, p.alltoallv, p.route, p.halo, p.files, p.ghosts, p.ring, p.funnel, p.overlapped, p.sparse, p.borrow, p.serve, s.c.Barrier,
		}
		if s.IntN(3) == 0 {
			p.startSome()
		} else {
			calls[s.IntN(len(calls))]()
		}
	}
}

type play[T any] struct {
	scene
	encode    func(uint64) T
	decode    func(T) uint64
	op        combine.Op[T]
	f         func(a, b T) T
	len, root int
	inPlace   bool
}

// input returns n elements of rank's input, from position lo.
func (p play[T]) input(rank, lo, n int) []T {
	return tabulate(n, func(i int) T { return p.encode(oracle.Mix(p.salt+uint64(rank), uint64(lo+i))) })
}

// blank returns n elements that no input has.
func (p play[T]) blank(n int) []T { return p.input(-1, 0, n) }

// out marks x as a buffer that a call may write.
func (p play[T]) out(x []T) []T {
	if p.written != nil {
		p.written(p.members[p.me], p.poisonerOf(x))
	}
	return x
}

func (p play[T]) poisonerOf(x []T) poisoner {
	return func() func() bool {
		poison := p.input(-2, 0, len(x))
		copy(x, poison)
		return func() bool { return slices.Equal(p.codes(x), p.codes(poison)) }
	}
}

func (p play[T]) codes(x []T) []uint64 {
	return tabulate(len(x), func(i int) uint64 { return p.decode(x[i]) })
}

func (p play[T]) expect(call string, got, want []T) {
	if g, w := p.codes(got), p.codes(want); !slices.Equal(g, w) {
		same(fmt.Sprintf("seed %d: %s of %T on %v, root %d, in place %v", p.seed, call, got, p.dims, p.root, p.inPlace), g, w)
	}
}

// buffers returns the rank's input of length n, and a dst of length m.
func (p play[T]) buffers(n, m int) (dst, src []T) {
	if src = p.input(p.me, 0, n); p.inPlace {
		return p.out(src[:m]), src
	}
	return p.out(p.blank(m)), src
}

// reduced returns positions [lo, lo+n) of the reduction over a grid of the first ranks.
func (p play[T]) reduced(dims []int, lo, n int) []T {
	return oracle.Vectors(tabulate(product(dims), func(rank int) []T { return p.input(rank, lo, n) }), dims, p.f)
}

func (p play[T]) joined(part func(rank int) []T) []T { return slices.Concat(tabulate(p.n, part)...) }
