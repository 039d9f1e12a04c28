package count

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/internal/reuse"
)

// A moment is a time, with the most hand-offs across each boundary on any chain that leads to it.
type moment struct {
	time     float64
	handOffs [boundaries]int
}

func (m *moment) notBefore(other moment) {
	m.time = max(m.time, other.time)
	for b, count := range other.handOffs {
		m.handOffs[b] = max(m.handOffs[b], count)
	}
}

// A clock plays a trace. Steps take their links in the order in which they begin,
// and a step ends when both its core and its links are done with it.
type clock struct {
	*trace
	ranks   []progress
	ready   []*progress // in order of when their next steps begin, the earliest last
	setAt   []*moment   // by flag
	blocked [][]*progress
	freeAt  []float64 // by link
}

// progress is how far one rank has come.
type progress struct {
	moment
	rank  int
	left  []step
	found int // the flags of the next step that are known to be set
}

// play returns the moment at which the last rank is done.
func (t *trace) play() (end moment) {
	c := clock{
		trace: t, ranks: make([]progress, t.Size()), freeAt: make([]float64, t.links()),
		setAt: make([]*moment, t.flags), blocked: make([][]*progress, t.flags),
	}
	for rank := range c.ranks {
		c.ranks[rank] = progress{rank: rank, left: t.steps[rank]}
		c.wait(&c.ranks[rank])
	}
	for len(c.ready) > 0 {
		c.work(reuse.Pop(&c.ready))
	}
	for _, p := range c.ranks {
		if len(p.left) > 0 {
			panic("count: a rank waits for a flag that is never set")
		}
		end.notBefore(p.moment)
	}
	return end
}

// wait readies a rank's next step, or else blocks it on a flag.
func (c *clock) wait(p *progress) {
	if len(p.left) == 0 {
		return
	}
	awaits := p.left[0].awaits
	for ; p.found < len(awaits); p.found++ {
		if f := awaits[p.found]; c.setAt[f] == nil {
			c.blocked[f] = append(c.blocked[f], p)
			return
		}
	}
	var reads burst // even a flag that was set long ago must be read
	began := p.time
	for _, f := range awaits {
		seen, widest := *c.setAt[f], c.between(int(f)%c.Size(), p.rank)
		seen.time += handOff * c.latency[widest]
		for b := range widest + 1 {
			seen.handOffs[b]++
		}
		p.notBefore(seen)
		reads.add(1, c.latency[widest])
	}
	p.time = max(p.time, began+reads.time())
	at, _ := slices.BinarySearchFunc(c.ready, p, func(a, b *progress) int { return cmp.Or(cmp.Compare(b.time, a.time), b.rank-a.rank) })
	c.ready = slices.Insert(c.ready, at, p)
}

func (c *clock) work(p *progress) {
	s, began := &p.left[0], p.time
	p.time += s.work
	for _, l := range s.loads {
		if bandwidth := c.bandwidth(boundaryOf(l.link)); bandwidth > 0 {
			c.freeAt[l.link] = max(c.freeAt[l.link], began) + float64(l.lines)*line/bandwidth
			p.time = max(p.time, c.freeAt[l.link])
		}
	}
	if s.sets != noFlag {
		now := p.moment
		c.setAt[s.sets] = &now
		for _, waiter := range c.blocked[s.sets] {
			c.wait(waiter)
		}
	}
	p.left, p.found = p.left[1:], 0
	c.wait(p)
}
