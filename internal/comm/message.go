package comm

import (
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/team/goid"
	"github.com/lockstep/lockstep/topo"
)

// This file does a rank's call that sends or receives, whose type, length, peer and tag Enter has recorded.

// noMessage is the status of a receive from NoRank, and of a zero Request.
var noMessage = mail.Status{Source: topo.NoRank, Tag: mail.AnyTag}

// EnterMessage is Enter for a call that sends, receives or probes.
func (c *Comm) EnterMessage(k kind.Kind, t *elem.Type, n, peer, tag int) *Rank {
	r := c.Enter(k, t, n, nil, peer)
	r.Call.Tag = tag
	return r
}

// NeedDestination checks the peer, the tag and the type of a send.
func (r *Rank) NeedDestination() { // steps: check
	r.needPeer("destination", r.Call.Root, topo.NoRank)
	if r.Call.Tag < 0 {
		Reject("tag %s is negative", tagName(r.Call.Tag))
	}
}

// NeedSource checks the peer, the tag and the type of a receive or a probe.
func (r *Rank) NeedSource(from int) { // steps: check
	r.needPeer("source", from, mail.AnySource)
	if tag := r.Call.Tag; tag < 0 && tag != mail.AnyTag {
		Reject("tag %d is negative", tag)
	}
}

func (r *Rank) needPeer(name string, peer, wildcard int) { // steps: check
	r.signal.Check()
	c := r.Call.comm
	if c.spans && r.Call.Type != nil {
		c.NeedPlain(r.Call.Type)
	}
	if !c.HasRank(peer) && peer != topo.NoRank && peer != wildcard {
		c.RejectRank(name, peer)
	}
}

// RejectRank fails the caller's call because of a rank that c does not have.
func (c *Comm) RejectRank(name string, rank int) { // steps: check
	Reject("%s %d is outside [0, %d)", name, rank, len(c.ranks))
}

// Send returns once src may be reused.
func (r *Rank) Send(src []byte) {
	if !r.buffer(src) {
		r.complete(r.lend(r.newSend(src)))
	}
	r.box.Flush()
}

// Recv receives up to n elements, after any send of the call has been buffered.
func (r *Rank) Recv(dst []byte, n, from int) mail.Status {
	if now := &r.Call; from != topo.NoRank {
		if status, ok := r.box.Take(&now.comm.mail, from, now.Tag, now.Type, dst, n); ok {
			return status
		}
	}
	r.box.Flush()
	return r.complete(r.receive(mail.Receiving, dst, n, from))
}

// Take is Recv of a message that fits, and is there in a moment. Otherwise it does nothing.
func (r *Rank) Take(dst []byte, n, from int) (_ mail.Status, taken bool) {
	if from == topo.NoRank {
		return noMessage, true
	}
	return r.box.Take(&r.Call.comm.mail, from, r.Call.Tag, r.Call.Type, dst, n)
}

// HasType reports whether the message that Probe has found has elements of the call's type.
func (r *Rank) HasType(found mail.Status) bool {
	return r.box.HasType(&r.Call.comm.mail, found, r.Call.Type)
}

// Sendrecv sends src, and receives up to n elements.
func (r *Rank) Sendrecv(dst, src []byte, n int) mail.Status {
	if r.Call.From != topo.NoRank && len(dst) > 0 {
		r.box.BeginSwap(&dst[0])
	}
	status := r.swap(dst, src, n, r.Call.From)
	r.box.EndSwap(elem.First(dst))
	return status
}

func (r *Rank) swap(dst, src []byte, n, from int) mail.Status {
	if r.buffer(src) {
		return r.Recv(dst, n, from)
	}
	send := r.newSend(src)
	if r.box.Stage(send, r.Call.comm.rank) {
		status := r.Recv(dst, n, from)
		r.complete(send)
		return status
	}
	if from != topo.NoRank && elem.Overlap(dst, src) {
		send.Data = r.temp.Get(send.Type, len(src))
		move.Copy(send.Type, send.Data, src, r.box.Row.PullWay(len(src)))
	}
	r.lend(send)
	return r.complete(r.receive(mail.Receiving, dst, n, from), send)
}

// Probe waits for a message, and leaves it to be received.
func (r *Rank) Probe() mail.Status {
	if now := &r.Call; now.Root >= 0 {
		if status, found, _ := r.box.Peek(&now.comm.mail, now.Root, now.Tag, true); found {
			return status
		}
	}
	return r.complete(r.receive(mail.Probing, nil, 0, r.Call.Root))
}

// Iprobe is a Probe that never waits.
func (r *Rank) Iprobe() (status mail.Status, found bool) {
	r.progress()
	now := &r.Call
	if now.Root == topo.NoRank {
		return noMessage, true
	}
	status, found = r.box.Probe(&now.comm.mail, now.Root, now.Tag)
	if !found {
		status = noMessage
		r.Waiter.Yield() // the caller is probably in a loop, and a sender may need the core
	}
	return status, found
}

// StartMessage is a whole Isend, Issend or Irecv. The send of an Issend is never buffered.
func (c *Comm) StartMessage(k kind.Kind, t *elem.Type, data elem.View, n, peer, tag int) Request {
	plain := c != nil && c.original == c && c.HasRank(peer) && tag >= 0 && !c.spans && c.self.isReady(goid.IfQuick())
	if plain {
		c.self.beginMessage(c, k, t, n, peer, tag)
	} else {
		c.EnterMessage(k, t, n, peer, tag)
	}
	r := c.self
	defer r.Leave()
	switch {
	case plain:
	case k == kind.Irecv:
		r.NeedSource(peer)
	default:
		r.NeedDestination()
	}
	// The message leaves first, so that its line crosses while the request is filled in.
	sent := k != kind.Irecv && (peer == topo.NoRank || k == kind.Isend && r.box.Buffer(&c.mail, c.rank, peer, tag, t, data.Bytes(), n))
	m := r.box.New()
	m.Call, m.Site, m.Group, m.Peer, m.Tag, m.Type, m.Count = uint8(k), r.observer.current, &c.mail, peer, tag, t, n
	m.Kind, m.Status = mail.Sending, mail.Status{Source: c.rank, Tag: tag, Count: n}
	switch {
	case sent:
		m.Complete(m.Status)
		r.box.Flush()
	case k == kind.Irecv:
		m.Kind, m.Data = mail.Receiving, data.Bytes()
		if race.Enabled && peer != topo.NoRank {
			m.Watch(&r.engine.Pending)
		}
		r.post(m)
	default:
		m.Data = data.Bytes()
		if r.lend(m); race.Enabled && m.Data != nil {
			m.Watch(&r.engine.Pending)
		}
	}
	r.end()
	return Request{owner: r, message: m, start: m.Start}
}

// buffer reports whether it could complete the call's send at once.
func (r *Rank) buffer(src []byte) bool {
	now := &r.Call
	return now.Root == topo.NoRank || r.box.Buffer(&now.comm.mail, now.comm.rank, now.Root, now.Tag, now.Type, src, now.N)
}

// lend starts a send that could not be buffered in this process. A send to another process may be buffered after all.
func (r *Rank) lend(send *mail.Request) *mail.Request {
	switch c := r.Call.comm; {
	case r.box.Stage(send, c.rank):
	case c.ranks[send.Peer] != nil:
		r.box.Lend(send, c.rank)
	case r.Call.Kind == kind.Issend:
		r.team.place.Send(&r.box, send, c.rank, -1)
	default:
		r.team.place.Send(&r.box, send, c.rank, r.box.Eager)
	}
	return send
}

func (r *Rank) receive(k mail.Kind, dst []byte, n, from int) *mail.Request {
	return r.post(r.newMessage(k, dst, n, from))
}

// post starts a receive or a probe.
func (r *Rank) post(m *mail.Request) *mail.Request {
	if m.Peer == topo.NoRank {
		m.Complete(noMessage)
	} else if m.Kind == mail.Receiving {
		if envelope := r.box.Receive(m); envelope != nil {
			r.team.place.Deliver(&r.box, m, envelope)
		}
	}
	return m
}

func (r *Rank) newSend(src []byte) *mail.Request {
	return r.newMessage(mail.Sending, src, r.Call.N, r.Call.Root)
}

func (r *Rank) newMessage(k mail.Kind, data []byte, n, peer int) *mail.Request {
	m, now := r.box.New(), &r.Call
	m.Kind, m.Group, m.Peer, m.Tag, m.Type, m.Data, m.Count = k, &now.comm.mail, peer, now.Tag, now.Type, data, n
	m.Status = mail.Status{Source: now.comm.rank, Tag: now.Tag, Count: n}
	return m
}

// beginMessage is EnterMessage for a rank that is ready. It is inlined.
func (r *Rank) beginMessage(c *Comm, k kind.Kind, t *elem.Type, n, peer, tag int) {
	now := &r.Call
	r.phase, now.Kind, now.comm, now.Type, now.N, now.Op, now.Root, now.Tag = inCall, k, c, t, n, nil, peer, tag
}

// NotTaken is the count from a ShortMessage that has done nothing.
const NotTaken = -1

// ShortMessage is the fast path of Send, Recv and Sendrecv, for a named peer and tag. It is a whole call on the
// n elements that start at dst and at src, either of which may be nil. It returns the count of the message received.
func (c *Comm) ShortMessage(k kind.Kind, t *elem.Type, dst, src *byte, n, from, to, tag int) int {
	if c == nil || c.original != c || !c.HasRank(from) || !c.HasRank(to) || tag < 0 {
		return NotTaken
	}
	r := c.self
	if !r.isReady(goid.IfQuick()) {
		return NotTaken
	}
	r.beginMessage(c, k, t, n, to, tag)
	r.Call.From = from
	defer r.Leave()
	var swap mail.Swap
	if n*t.Size == len(mail.Word{}) {
		swap = c.port.SwapWord(t, elem.WordFrom(dst), elem.WordFrom(src), n, from, to, tag)
	} else {
		swap, n = c.port.Swap(t, dst, src, n, from, to, tag)
	}
	if swap != mail.Swapped && (swap == mail.NotBegun || dst != nil) {
		n = r.finishSwap(swap, dst)
	}
	r.box.EndSwap(dst)
	r.phase = computing
	return n
}

// finishSwap does the rest of a call whose message had not come.
func (r *Rank) finishSwap(swap mail.Swap, dst *byte) int {
	if swap == mail.NotBegun {
		return NotTaken
	}
	now := &r.Call
	return r.complete(r.receive(mail.Receiving, elem.BytesAt(dst, now.N*now.Type.Size), now.N, now.From)).Count
}
