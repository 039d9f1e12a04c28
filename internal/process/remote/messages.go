package remote

import (
	"bytes"

	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// This file carries messages between processes. The receiver's mailbox matches them.
//
// A short message goes whole, if few enough of its sender's are waiting for that receiver.
// Any other is offered, and its send completes only once it has been matched and accepted. Its first piece
// goes with the offer, if few enough such pieces are waiting in that process, which saves a round trip. The others
// follow the acceptance, a few at a time, so neither process needs memory for all of it.

const (
	// Between two ranks, credit comes back so many bytes at a time, and twice as many
	// may be on credit. So creditBatch bytes can always be in flight, as inside a process.
	creditBatch = mail.Budget
	// leastCost is what the shortest message costs, so that as many short ones can be in flight as inside a process.
	leastCost = creditBatch / mail.MostBuffered

	piecesInFlight = 4
	// mostOffered is the most bytes that go with the offers to one process before it has accepted them.
	mostOffered = 4 << 20
)

// messages is the node's side of one run's messages.
type messages struct {
	tickets    uint64
	offered    map[uint64]*stream // by ticket
	accepted   map[offerKey]*stream
	ready      []*stream   // offered ones that may send a piece
	withOffers map[int]int // by process, the bytes that have gone with offers which it has yet to accept
	// owing and taken add up the costs of buffered messages: sent on credit, and received since credit was last given.
	owing, taken map[pair]int
	balance      int    // see State.Balance
	lastType     string // see typeName
}

func newMessages() messages {
	return messages{offered: map[uint64]*stream{}, accepted: map[offerKey]*stream{}, withOffers: map[int]int{}, owing: map[pair]int{}, taken: map[pair]int{}}
}

type pair struct{ sender, receiver int32 }

type offerKey struct {
	process int
	ticket  uint64
}

// A stream is one end of an offered message.
type stream struct {
	box     *mail.Box
	request *mail.Request
	rest    []byte // what is still to be sent, or to be filled

	// Only the sender's end has the rest.
	process   int
	ticket    uint64
	inFlight  int
	withOffer int    // bytes
	sent      func() // the carrier's way to say that a piece has gone
}

// Send starts a send from rank source of its group, to a rank in another process.
// It may buffer so many bytes, or none if that is negative.
func (n *Node) Send(box *mail.Box, r *mail.Request, source, process, buffered int) {
	n.lock()
	defer n.unlock()
	r.Kind = mail.Leaving
	p := pair{int32(box.Rank), int32(r.Group.Ranks[r.Peer])}
	n.head = wire.Head{
		Kind: wire.Buffered, Context: r.Group.Context, Type: r.Type.Fingerprint, Tag: int64(r.Tag), Count: int64(r.Count),
		Sender: p.sender, Receiver: p.receiver, Source: int32(source),
	}
	copy(n.head.TypeName[:], r.Type.Name)
	n.balance++
	if len(r.Data) <= min(buffered, wire.Short) && n.owing[p] < 2*creditBatch {
		n.owing[p] += max(len(r.Data), leastCost)
		n.send(process, block{bytes: r.Data}, nil)
		r.Complete(r.Status)
		return
	}
	n.tickets++
	n.Offers.Add(1)
	first := piece(r.Data)
	if n.withOffers[process]+len(first) > mostOffered {
		first = nil
	}
	n.withOffers[process] += len(first)
	n.offered[n.tickets] = &stream{box: box, request: r, rest: r.Data[len(first):], process: process, ticket: n.tickets, withOffer: len(first)}
	n.head.Kind, n.head.Ticket = wire.Offer, n.tickets
	n.send(process, block{bytes: first}, nil)
}

// piece returns the start of data that goes in one frame. The last two are about equal, since a short one costs nearly as much.
func piece(data []byte) []byte {
	if len(data) <= wire.Longest {
		return data
	}
	return data[:min(wire.Longest, len(data)-len(data)/2)]
}

// takeMail acts on a frame of a message. The caller holds mu.
func (n *Node) takeMail(f *wire.Frame) {
	switch f.Kind {
	case wire.Buffered, wire.Offer:
		n.admit(f)
	case wire.Accept:
		t := n.offered[f.Ticket]
		delete(n.offered, f.Ticket)
		n.withOffers[t.process] -= t.withOffer
		if len(t.rest) == 0 {
			n.complete(t)
		} else {
			n.ready = append(n.ready, t)
		}
	case wire.Piece:
		n.takePiece(f)
	case wire.Credit:
		n.owing[pair{f.Sender, f.Receiver}] -= int(f.Count)
	}
}

// admit matches a message, or leaves it in its receiver's box.
func (n *Node) admit(f *wire.Frame) {
	e := &mail.Envelope{
		Letter:  mail.Letter{From: int(f.Sender), Tag: int(f.Tag), Count: int(f.Count), Type: n.typeName(f)},
		Context: f.Context, Source: int(f.Source), Fingerprint: f.Type, Process: f.From, Ticket: f.Ticket,
	}
	box := n.Team.Box(int(f.Receiver))
	if r := box.Admit(e); r != nil {
		n.deliver(box, r, e, block{f.Body, f.Buffer})
		return
	}
	n.pool.Detach(f)
	e.Data = f.Body // whoever has found e in the box since is waiting for the node's lock
}

// typeName returns the name of a message's type. It allocates only if that differs from the last.
func (n *Node) typeName(f *wire.Frame) string {
	name, _, _ := bytes.Cut(f.TypeName[:], []byte{0})
	if string(name) != n.lastType {
		n.lastType = string(name)
	}
	return n.lastType
}

// Deliver goes on with a receive that has matched a message which was waiting in its box.
func (n *Node) Deliver(box *mail.Box, r *mail.Request, e *mail.Envelope) {
	n.lock()
	defer n.unlock()
	n.deliver(box, r, e, block{bytes: e.Data})
}

// deliver gives a receive the body that came with its message.
func (n *Node) deliver(box *mail.Box, r *mail.Request, e *mail.Envelope, body block) {
	defer n.release(body) // even if the copy faults
	n.balance--
	dst, fits := box.Open(r, e)
	if !fits {
		return
	}
	if e.Ticket != 0 { // first, so that the next pieces travel during the copy
		n.head = wire.Head{Kind: wire.Accept, Ticket: e.Ticket}
		n.send(e.Process, block{}, nil)
	}
	if rest := dst[copy(dst, body.bytes):]; len(rest) > 0 {
		n.accepted[offerKey{e.Process, e.Ticket}] = &stream{box: box, request: r, rest: rest}
		return
	}
	box.Close(r)
	if e.Ticket != 0 {
		return
	}
	p := pair{int32(e.From), int32(box.Rank)}
	n.taken[p] += max(len(dst), leastCost)
	if n.taken[p] >= creditBatch {
		n.head = wire.Head{Kind: wire.Credit, Sender: p.sender, Receiver: p.receiver, Count: int64(n.taken[p])}
		delete(n.taken, p)
		n.send(e.Process, block{}, nil)
	}
}

func (n *Node) takePiece(f *wire.Frame) {
	defer n.release(block{f.Body, f.Buffer}) // even if the copy faults
	key := offerKey{f.From, f.Ticket}
	t := n.accepted[key]
	t.rest = t.rest[copy(t.rest, f.Body):]
	if len(t.rest) == 0 {
		delete(n.accepted, key)
		t.box.Close(t.request)
	}
}

// sendPieces sends the pieces that may go now, and reports whether there were any. The caller holds mu.
func (n *Node) sendPieces() (sent bool) {
	for len(n.ready) > 0 {
		t := n.ready[0]
		n.ready[0], n.ready = nil, n.ready[1:]
		for len(t.rest) > 0 && t.inFlight < piecesInFlight && !n.halted.Load() {
			n.sendPiece(t)
			sent = true
		}
	}
	return sent
}

func (n *Node) sendPiece(t *stream) {
	if run := n.run; t.sent == nil {
		t.sent = func() {
			n.awaited--
			t.inFlight--
			if len(t.rest) > 0 && run == n.run {
				n.ready = append(n.ready, t)
			}
		}
	}
	next := piece(t.rest)
	n.head = wire.Head{Kind: wire.Piece, Ticket: t.ticket}
	n.send(t.process, block{bytes: next}, t.sent)
	t.inFlight++
	if t.rest = t.rest[len(next):]; len(t.rest) == 0 {
		n.complete(t)
	}
}

// complete completes the send of an offered message.
func (n *Node) complete(t *stream) {
	t.rest = nil
	n.Offers.Add(-1)
	t.box.Close(t.request)
}
