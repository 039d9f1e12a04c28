package remote

import (
	"bytes"

	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/process/wire"
)

// This file carries messages between processes. The receiver's mailbox matches them.
//
// A short message goes whole, if few enough of its sender's are waiting for that receiver.
// Any other is offered, and stays in its sender's buffer until it has been matched and accepted.
// It then goes in pieces, a few at a time, so neither process needs memory for all of it.

const (
	// Between two ranks, credit comes back so many bytes at a time, and twice as many
	// may be on credit. So creditBatch bytes can always be in flight, as inside a process.
	creditBatch = mail.Budget
	// leastCost is what the shortest message costs, so that as many short ones can be in flight as inside a process.
	leastCost = creditBatch / mail.MostBuffered

	pieceBytes     = 512 << 10
	piecesInFlight = 4
)

// messages is the node's side of one run's messages.
type messages struct {
	tickets  uint64
	offered  map[uint64]*stream // by ticket
	accepted map[offerKey]*stream
	ready    []*stream // offered ones that may send a piece
	// owing and taken add up the costs of buffered messages: sent on credit, and received since credit was last given.
	owing, taken map[pair]int
	balance      int // see State.Balance
}

func newMessages() messages {
	return messages{offered: map[uint64]*stream{}, accepted: map[offerKey]*stream{}, owing: map[pair]int{}, taken: map[pair]int{}}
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
	process  int
	ticket   uint64
	inFlight int
	ended    bool // it has sent its last piece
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
		n.send(process, r.Data, nil)
		r.Complete(r.Status)
		return
	}
	n.tickets++
	n.Offers.Add(1)
	n.offered[n.tickets] = &stream{box: box, request: r, rest: r.Data, process: process, ticket: n.tickets}
	n.head.Kind, n.head.Ticket = wire.Offer, n.tickets
	n.send(process, nil, nil)
}

// takeMail acts on a frame of a message. The caller holds mu.
func (n *Node) takeMail(f *wire.Frame) {
	switch f.Kind {
	case wire.Buffered, wire.Offer:
		e := &mail.Envelope{
			Letter:  mail.Letter{From: int(f.Sender), Tag: int(f.Tag), Count: int(f.Count), Type: string(bytes.TrimRight(f.TypeName[:], "\x00"))},
			Context: f.Context, Source: int(f.Source), Fingerprint: f.Type, Process: f.From, Ticket: f.Ticket, Data: f.Body,
		}
		box := n.Team.Box(int(f.Receiver))
		if r := box.Admit(e); r != nil {
			n.deliver(box, r, e)
		}
	case wire.Accept:
		n.ready = append(n.ready, n.offered[f.Ticket])
		delete(n.offered, f.Ticket)
	case wire.Piece:
		n.takePiece(f)
	case wire.Credit:
		n.owing[pair{f.Sender, f.Receiver}] -= int(f.Count)
	}
}

// Deliver goes on with a receive that has matched a message which was waiting in its box.
func (n *Node) Deliver(box *mail.Box, r *mail.Request, e *mail.Envelope) {
	n.lock()
	defer n.unlock()
	n.deliver(box, r, e)
}

func (n *Node) deliver(box *mail.Box, r *mail.Request, e *mail.Envelope) {
	n.balance--
	dst, fits := box.Open(r, e)
	if !fits {
		return
	}
	if e.Ticket != 0 {
		n.accepted[offerKey{e.Process, e.Ticket}] = &stream{box: box, request: r, rest: dst}
		n.head = wire.Head{Kind: wire.Accept, Ticket: e.Ticket}
		n.send(e.Process, nil, nil)
		return
	}
	copy(dst, e.Data)
	n.pool.Put(e.Data)
	box.Close(r)
	p := pair{int32(e.From), int32(box.Rank)}
	n.taken[p] += max(len(dst), leastCost)
	if n.taken[p] >= creditBatch {
		n.head = wire.Head{Kind: wire.Credit, Sender: p.sender, Receiver: p.receiver, Count: int64(n.taken[p])}
		delete(n.taken, p)
		n.send(e.Process, nil, nil)
	}
}

func (n *Node) takePiece(f *wire.Frame) {
	key := offerKey{f.From, f.Ticket}
	t := n.accepted[key]
	t.rest = t.rest[copy(t.rest, f.Body):]
	n.pool.Put(f.Body)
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
		for !t.ended && t.inFlight < piecesInFlight && !n.halted.Load() {
			n.sendPiece(t)
			sent = true
		}
	}
	return sent
}

func (n *Node) sendPiece(t *stream) {
	piece, run := n.pool.Get(min(len(t.rest), pieceBytes)), n.run
	t.rest = t.rest[copy(piece, t.rest):]
	t.inFlight++
	t.ended = len(t.rest) == 0
	n.head = wire.Head{Kind: wire.Piece, Ticket: t.ticket}
	n.send(t.process, piece, func() {
		n.awaited--
		n.pool.Put(piece)
		t.inFlight--
		if !t.ended && run == n.run {
			n.ready = append(n.ready, t)
		}
	})
	if t.ended {
		t.rest = nil
		n.Offers.Add(-1)
		t.box.Close(t.request)
	}
}
