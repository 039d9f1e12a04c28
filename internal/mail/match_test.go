package mail

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// An item is a message or a receive, as the oracle sees it.
type item struct {
	pattern
	id, length int
	request    *Request // nil for a buffered message
	message    *item    // that a receive has matched
}

func (receive *item) accepts(message *item) bool {
	return receive.context == message.context &&
		slices.Contains([]int{message.source, AnySource}, receive.source) &&
		slices.Contains([]int{message.tag, AnyTag}, receive.tag)
}

// An oracle is MPI's rule on two lists, for messages that arrive as they are sent.
type oracle struct{ receives, messages []*item }

func (o *oracle) send(message *item) {
	i := slices.IndexFunc(o.receives, func(r *item) bool { return r.accepts(message) })
	if i < 0 {
		o.messages = append(o.messages, message)
		return
	}
	o.receives[i].message = message
	o.receives = slices.Delete(o.receives, i, i+1)
}

func (o *oracle) receive(r *item) {
	i := slices.IndexFunc(o.messages, r.accepts)
	if i < 0 {
		o.receives = append(o.receives, r)
		return
	}
	r.message = o.messages[i]
	o.messages = slices.Delete(o.messages, i, i+1)
}

func (message *item) status() Status { return Status{message.source, message.tag, message.length} }

// A trial makes random calls on two communicators, with rank 0 receiving, and tells the oracle.
type trial struct {
	*testing.T
	*rand.Rand
	oracle
	groups       [2]*Group
	tags         int
	wildcards    int // in 8
	sender       int
	sent, posted []*item
}

const longestInTrial = 40

func (t *trial) receiver() *Box { return t.groups[0].Boxes[0] }
func (t *trial) anyRank() int   { return t.IntN(len(t.groups[0].Boxes)) }

func (t *trial) anyReceive() *item {
	r := &item{pattern: pattern{t.Uint64N(2), t.anyRank(), t.IntN(t.tags)}}
	if t.IntN(8) < t.wildcards {
		r.source = AnySource
	}
	if t.IntN(8) < t.wildcards {
		r.tag = AnyTag
	}
	return r
}

// Messages of two senders have no order until they leave their links. So the receiver
// looks whenever the sender changes, and otherwise messages stay where they are.
func (t *trial) send() {
	if t.IntN(4) == 0 {
		t.groups[0].look(0)
		t.sender = t.anyRank()
	}
	m := &item{pattern: pattern{t.Uint64N(2), t.sender, t.IntN(t.tags)}, id: len(t.sent), length: 4 + t.IntN(longestInTrial-3)}
	g, data := t.groups[m.context], payload(m.id, m.length)
	if t.IntN(4) == 0 || !g.buffer(m.source, 0, m.tag, data) {
		m.request = g.lend(m.source, 0, m.tag, data)
		g.Boxes[m.source].Advance(m.request, t.IntN(2) == 0)
	}
	t.sent = append(t.sent, m)
	t.oracle.send(m)
}

func (t *trial) receive() {
	r := t.anyReceive()
	t.oracle.receive(r)
	g, data := t.groups[r.context], make([]byte, longestInTrial)
	if r.source != AnySource {
		if status, ok := t.receiver().Take(g, r.source, r.tag, byteType, data, len(data)); ok {
			t.compare(r, status, data)
			return
		}
	}
	r.request = g.receive(0, r.source, r.tag, longestInTrial)
	t.posted = append(t.posted, r)
}

func (t *trial) probe() {
	r := t.anyReceive()
	status, found := t.receiver().Probe(t.groups[r.context], r.source, r.tag)
	if i := slices.IndexFunc(t.messages, r.accepts); found != (i >= 0) || found && status != t.messages[i].status() {
		t.Fatalf("a probe for %v gives %v, %v, and the oracle has it at %d", r.pattern, status, found, i)
	}
}

// retire cancels a receive, or else finishes it, and lets its request be used again.
func (t *trial) retire(i int) {
	r := t.posted[i]
	t.posted = slices.Delete(t.posted, i, i+1)
	cancelled := t.receiver().Cancel(r.request, Status{})
	if cancelled != (r.message == nil) || !t.receiver().finish(r.request) {
		t.Fatalf("a receive of %v was cancelled: %v, and the oracle gives it %v", r.pattern, cancelled, r.message)
	}
	if cancelled {
		t.receives = slices.DeleteFunc(t.receives, func(other *item) bool { return other == r })
	} else {
		t.compare(r, r.request.Status, r.request.Data)
	}
	t.receiver().Free(r.request)
}

func (t *trial) compare(r *item, status Status, data []byte) {
	if r.message == nil || status != r.message.status() {
		t.Fatalf("a receive of %v got %v, and the oracle gives it %v", r.pattern, status, r.message)
	}
	wantPayload(t.T, data[:status.Count], r.message.id)
}

// run has spells of mostly sends and of mostly receives, so that each queue grows long and empties.
func (t *trial) run() {
	for range 12 {
		sends := []int{1, 5, 9}[t.IntN(3)]
		for range t.IntN(300) {
			switch action := t.IntN(13); {
			case action < sends:
				t.send()
			case action < 10:
				t.receive()
			case action == 10:
				t.probe()
			case action == 11:
				t.receiver().Progress()
			case len(t.posted) > 0:
				t.retire(t.IntN(len(t.posted)))
			}
		}
		for empty := t.IntN(2) == 0; empty && len(t.posted) > 0; {
			t.retire(t.IntN(len(t.posted)))
		}
	}
	for len(t.posted) > 0 {
		t.retire(0)
	}
	if left := len(t.receiver().Unreceived()); left != len(t.messages) {
		t.Errorf("%d messages are left, want %d", left, len(t.messages))
	}
	for _, m := range t.sent {
		if m.request != nil && m.request.Finished() == slices.Contains(t.messages, m) {
			t.Fatalf("the send of message %d is complete: %v", m.id, m.request.Finished())
		}
	}
}

func TestTheMatchingAgreesWithTwoLists(t *testing.T) {
	for seed := range 54 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p := newTeam([]int{1, 3, 2 * mostWatched}[seed%3])
			(&trial{
				T: t, Rand: rand.New(rand.NewPCG(1, uint64(seed))),
				groups:    [2]*Group{&p.Group, {Context: 1, Boxes: p.Boxes}},
				tags:      []int{1, 4, 40}[seed/3%3],
				wildcards: []int{0, 1, 5}[seed/9%3],
			}).run()
		})
	}
}
