package mail

import (
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/wait"
)

// This file finds, in constant time, the first receive that a message matches and
// the first message that a receive matches. A short queue is searched. A longer one
// is indexed when a search first goes far, and stays so until it is empty.

// Wildcards for receives and probes.
const (
	AnySource = -1_200_000_001
	AnyTag    = -1_300_000_001
)

// shortSearch is how many items cost less to compare than one does to index.
const shortSearch = 8

// A pattern is what a receive matches. A message's own has no wildcard.
type pattern struct {
	context     uint64
	source, tag int
}

func (r *Request) pattern() pattern { return pattern{r.Group.Context, r.Peer, r.Tag} }
func (m *message) pattern() pattern { return pattern{m.context, int(m.source), m.tag} }

// A class says which wildcards a pattern has. A message matches one pattern of each.
type class uint8

const (
	anySource class = 1 << iota
	anyTag
	classes
)

func (p pattern) class() (c class) {
	if p.source == AnySource {
		c |= anySource
	}
	if p.tag == AnyTag {
		c |= anyTag
	}
	return c
}

// in returns the pattern of class c that a message matches, given its own.
func (p pattern) in(c class) pattern {
	if c&anySource != 0 {
		p.source = AnySource
	}
	if c&anyTag != 0 {
		p.tag = AnyTag
	}
	return p
}

func (p pattern) matches(message pattern) bool {
	return p.context == message.context && (p.source == message.source || p.source == AnySource) && (p.tag == message.tag || p.tag == AnyTag)
}

// An index has a queue for each pattern that is in use.
type index[T any] struct {
	queues map[pattern]ring[T]
	large  bool // it has had many, and a map never shrinks
}

func (x *index[T]) push(p pattern, n *node[T], item *T) {
	if x.queues == nil {
		x.queues = map[pattern]ring[T]{}
	}
	queue := x.queues[p]
	queue.push(n, item)
	x.queues[p] = queue
	x.large = x.large || len(x.queues) > 8*reuse.Held
}

func (x *index[T]) remove(p pattern, n *node[T]) {
	queue := x.queues[p]
	queue.remove(n)
	switch {
	case queue.len > 0:
		x.queues[p] = queue
	case len(x.queues) == 1 && x.large:
		*x = index[T]{}
	default:
		delete(x.queues, p)
	}
}

func (x *index[T]) first(p pattern) *T {
	queue := x.queues[p]
	return queue.front()
}

// receives holds the receives that are posted, and not yet matched.
type receives struct {
	inOrder   ring[Request]
	indexed   bool
	inClass   [classes]int // how many are in byPattern
	byPattern index[Request]
}

func (q *receives) any() bool { return q.inOrder.len > 0 }

func (q *receives) add(r *Request) {
	q.inOrder.push(&r.postedNode, r)
	if q.indexed {
		q.index(r)
	}
}

func (q *receives) index(r *Request) {
	q.byPattern.push(r.pattern(), &r.patternNode, r)
	q.inClass[r.pattern().class()]++
}

func (q *receives) remove(r *Request) {
	q.inOrder.remove(&r.postedNode)
	if q.indexed {
		q.byPattern.remove(r.pattern(), &r.patternNode)
		q.inClass[r.pattern().class()]--
		q.indexed = q.any()
	}
}

// first returns the earliest posted receive that a message matches, or nil.
func (q *receives) first(message pattern) (first *Request) {
	if !q.indexed {
		if r := q.inOrder.search(shortSearch, func(r *Request) bool { return r.pattern().matches(message) }); r != nil || q.inOrder.len <= shortSearch {
			return r
		}
		q.indexed = true
		for r := range q.inOrder.all {
			q.index(r)
		}
	}
	for c := range classes {
		if q.inClass[c] == 0 {
			continue
		}
		if r := q.byPattern.first(message.in(c)); r != nil && (first == nil || r.Start < first.Start) {
			first = r
		}
	}
	return first
}

// A shelf holds the messages that have left their links, and matched no receive.
type shelf struct {
	inOrder   ring[shelved]
	indexed   [classes]bool
	byPattern index[shelved]
	spare     reuse.Stack[shelved]
	len       wait.Flag // that of inOrder, for the owner to read with no lock
}

type shelved struct {
	message
	link         *link
	envelope     *Envelope // if it is from another process
	orderNode    node[shelved]
	patternNodes [classes]node[shelved]
}

const shelvedBytes = 240

// add shelves a message, with its envelope if it has one. It returns how many bytes it had to allocate.
func (q *shelf) add(l *link, m *message, e *Envelope) (allocated int) {
	s := q.spare.Get()
	if s == nil {
		s, allocated = new(shelved), shelvedBytes
	}
	s.message, s.link, s.envelope = *m, l, e
	if m.slot == spilled {
		m.spill = nil
	}
	l.shelved++
	q.inOrder.push(&s.orderNode, s)
	q.len.Set(uint64(q.inOrder.len))
	for c := range classes {
		if q.indexed[c] {
			q.byPattern.push(s.pattern().in(c), &s.patternNodes[c], s)
		}
	}
	return allocated
}

func (q *shelf) remove(s *shelved) {
	s.link.shelved--
	q.inOrder.remove(&s.orderNode)
	q.len.Set(uint64(q.inOrder.len))
	for c := range classes {
		if q.indexed[c] {
			q.byPattern.remove(s.pattern().in(c), &s.patternNodes[c])
			q.indexed[c] = q.inOrder.len > 0
		}
	}
	s.spill, s.envelope = nil, nil
	q.spare.Put(s)
}

// first returns the earliest shelved message that matches p, or nil.
func (q *shelf) first(p pattern) *shelved {
	if q.inOrder.len == 0 {
		return nil
	}
	return q.search(p)
}

func (q *shelf) search(p pattern) *shelved {
	if c := p.class(); !q.indexed[c] {
		if s := q.inOrder.search(shortSearch, func(s *shelved) bool { return p.matches(s.pattern()) }); s != nil || q.inOrder.len <= shortSearch {
			return s
		}
		q.indexed[c] = true
		for s := range q.inOrder.all {
			q.byPattern.push(s.pattern().in(c), &s.patternNodes[c], s)
		}
	}
	return q.byPattern.first(p)
}
