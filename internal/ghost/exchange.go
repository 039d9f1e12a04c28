package ghost

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/reuse"
)

// This file is one call, from its start to its end.
//
// The blocking calls of all a communicator's plans have one tag, so neighbours that are in unlike ones find
// that out. Started calls have their plan's number, so those of two plans may be started in either order.

const blockingTag = 0

// A Verb says what a call does.
type Verb uint8

// The verbs.
const (
	Fill Verb = iota
	StartFill
	Reduce
)

// A Call is what a rank brings to an exchange.
type Call struct {
	Verb     Verb
	Type     *elem.Type
	Loops    Loops
	Op       *kernel.Kernel // of a Reduce
	Dst, Src []byte
}

// A Signature is what neighbours must agree on.
type Signature struct {
	Plan   uint32 // its Number
	Type   uint32 // its ID in one process, and a part of its Fingerprint between two
	Number uint16 // of the call, among the plan's
	Verb   Verb
	Op     uint8 // its Code
}

// A Mismatch is the panic of a rank whose neighbour is in another call.
type Mismatch struct {
	Neighbor     int  // in the team
	Crossed      bool // it is in another process
	Ours, Theirs Signature
}

// A header is a whole message in one process, where it fits a cell of package mail, and the start of one between two.
type header struct {
	Signature
	buffer bufferID
}

const headerBytes = 16

var headerType, byteType = elem.TypeOf[header](), elem.TypeOf[byte]()

// An Exchange is a call in progress.
type Exchange struct {
	_ elem.Pad
	Call
	plan      *Plan
	signature Signature
	direction direction
	tag       int
	legs      []leg // by neighbour
	finished  int   // legs[:finished] have been sent, received and checked
	watch     race.Key
	_         elem.Pad
}

// A leg is the two messages between a rank and one neighbour.
type leg struct {
	out, in       header
	send, receive *mail.Request // or nil, if they were not needed or have been freed
	// These hold the messages, if the neighbour is in another process.
	outgoing, incoming buffer
}

// Start begins a call. It sends the rank's data, and never waits for more than a moment.
func (p *Plan) Start(c *Call) *Exchange {
	if len(p.spare) == 0 {
		p.spare = append(p.spare, &Exchange{plan: p, legs: elem.Padded[leg](len(p.neighbors))})
	}
	x := reuse.Pop(&p.spare)
	x.Call, x.direction, x.tag, x.finished = *c, toUsers, blockingTag, 0
	x.signature = Signature{Plan: uint32(p.Number), Type: c.Type.ID, Number: p.calls, Verb: c.Verb}
	p.calls++
	switch c.Verb {
	case StartFill:
		x.tag = p.Number
	case Reduce:
		x.direction, x.signature.Op = toOwners, uint8(c.Op.Code)
	}
	for i := range x.legs {
		p.Box.Flush()
		x.send(&p.neighbors[i], &x.legs[i])
	}
	for i := range x.legs {
		x.receive(&p.neighbors[i], &x.legs[i])
	}
	return x
}

// Watch has the race detector report a rank that touches the call's buffers before it ends. Acquiring abandoned also ends the watch.
func (x *Exchange) Watch(abandoned *race.Key) {
	race.Elsewhere(func() {
		race.Read(x.Src)
		race.Write(x.Dst)
	}, &x.watch, abandoned)
}

func (n *neighbor) isCrossed() bool { return n.staging.pair == nil }

func (x *Exchange) send(n *neighbor, l *leg) {
	p, route := x.plan, &n.routes[x.direction]
	l.out.Signature = x.signature
	if n.isCrossed() {
		l.out.Type = uint32(x.Type.Fingerprint)
		message := l.outgoing.room(byteType, headerBytes+route.sent*x.Type.Size)
		copy(message, elem.One(&l.out))
		x.copy(route.pack, message[headerBytes:], x.Src, p.Box.Row, false)
		l.send = x.newMessage(mail.Sending, n, byteType, message)
		p.Processes.Send(p.Box, l.send, p.Source, p.Box.Eager)
		return
	}
	l.out.buffer = n.staging.take()
	x.copy(route.pack, n.staging.buffer(l.out.buffer).room(x.Type, route.sent), x.Src, p.Box.Row, true)
	if !p.Box.Buffer(p.Group, p.Source, n.rank, x.tag, headerType, elem.One(&l.out), 1) {
		l.send = x.newMessage(mail.Sending, n, headerType, elem.One(&l.out))
		p.Box.Lend(l.send, p.Source)
	}
}

// receive takes a neighbour's message, or posts a receive for it. A neighbour's send may need that, to complete.
func (x *Exchange) receive(n *neighbor, l *leg) {
	p, t, room := x.plan, headerType, elem.One(&l.in)
	if n.isCrossed() {
		t, room = byteType, l.incoming.room(byteType, headerBytes+n.routes[x.direction].received*x.Type.Size)
	} else if x.Verb != StartFill {
		if _, taken := p.Box.Take(p.Group, n.rank, x.tag, t, room, 1); taken {
			return
		}
	}
	p.Box.Flush()
	l.receive = x.newMessage(mail.Receiving, n, t, room)
	if envelope := p.Box.Receive(l.receive); envelope != nil {
		p.Processes.Deliver(p.Box, l.receive, envelope)
	}
}

func (x *Exchange) newMessage(k mail.Kind, n *neighbor, t *elem.Type, data []byte) *mail.Request {
	m := x.plan.Box.New()
	m.Kind, m.Group, m.Peer, m.Tag, m.Type, m.Data, m.Count = k, x.plan.Group, n.rank, x.tag, t, data, len(data)/t.Size
	return m
}

// Advance does all that can be done now towards the call's messages, and reports whether it is ready.
// A patient caller will call it again before it sleeps.
func (x *Exchange) Advance(patient bool) bool {
	for !x.Ready() && x.advanceLeg(x.finished, patient) {
		x.finished++
	}
	if !x.Ready() && !x.plan.Box.Waiter.Awake() {
		x.lookForMismatch()
	}
	return x.Ready()
}

// Ready reports whether only [Exchange.End] is left to do.
func (x *Exchange) Ready() bool { return x.finished == len(x.legs) }

// advanceLeg reports whether both of a leg's messages are complete. It checks the one that has been received.
func (x *Exchange) advanceLeg(i int, patient bool) bool {
	n, l := &x.plan.neighbors[i], &x.legs[i]
	sent := x.complete(&l.send, patient)
	if !x.complete(&l.receive, patient) {
		return false
	}
	if n.isCrossed() {
		copy(elem.One(&l.in), l.incoming.raw)
	}
	if l.in.Signature != l.out.Signature {
		panic(x.mismatch(i, l.in.Signature))
	}
	return sent
}

// complete reports whether a message, if there is one, is complete. If so it frees it.
func (x *Exchange) complete(m **mail.Request, patient bool) bool {
	if box := x.plan.Box; *m != nil && box.Advance(*m, patient) {
		box.Free(*m)
		*m = nil
	}
	return *m == nil
}

// lookForMismatch comes before a sleep. It looks past the neighbour that the rank waits for, and
// for one that has started a fill in the place of a blocking call.
func (x *Exchange) lookForMismatch() { // steps: check
	p := x.plan
	for i := x.finished + 1; i < len(x.legs); i++ {
		x.advanceLeg(i, false)
	}
	for i := x.finished; i < len(x.legs) && x.Verb != StartFill; i++ {
		if m := x.legs[i].receive; m != nil {
			// A neighbour's messages are matched in order, so the blocking one did not come before the started one.
			if _, started := p.Box.Probe(p.Group, m.Peer, p.Number); started && m.Unmatched() {
				theirs := x.signature
				theirs.Verb = StartFill
				panic(x.mismatch(i, theirs))
			}
		}
	}
}

func (x *Exchange) mismatch(leg int, theirs Signature) Mismatch {
	n := &x.plan.neighbors[leg]
	return Mismatch{x.plan.Group.Ranks[n.rank], n.isCrossed(), x.legs[leg].out.Signature, theirs}
}

// End writes the result of a call that is ready, and reuses x. It goes in rank order, which is the order of a reduction.
func (x *Exchange) End() {
	p := x.plan
	x.watch.Acquire()
	for i := range p.lower {
		x.unpack(&p.neighbors[i], &x.legs[i])
	}
	x.apply(p.own[x.direction], x.Src)
	for i := p.lower; i < len(x.legs); i++ {
		x.unpack(&p.neighbors[i], &x.legs[i])
	}
	x.Call, p.spare = Call{}, append(p.spare, x)
}

func (x *Exchange) unpack(n *neighbor, l *leg) {
	route := &n.routes[x.direction]
	if n.isCrossed() {
		x.apply(route.unpack, l.incoming.raw[headerBytes:])
		return
	}
	data := n.staging.buffer(l.in.buffer).room(x.Type, route.received)
	x.apply(route.unpack, data)
	if x.Type.Pointers { // so that what they point to can be collected
		x.Type.Clear(data)
	}
	n.staging.keep(l.in.buffer)
}

func (x *Exchange) apply(m mapping, src []byte) {
	if x.Verb == Reduce {
		x.fold(m, x.Dst, src)
	} else {
		x.copy(m, x.Dst, src, x.plan.Box.Row, false)
	}
}

// Awaited returns the neighbours without which the call cannot end, by their numbers in the team. It changes nothing.
func (x *Exchange) Awaited() (ids []int) {
	for i := range x.legs {
		if l := &x.legs[i]; l.send != nil && !l.send.Matched() || l.receive != nil && !l.receive.Matched() {
			ids = append(ids, x.plan.Group.Ranks[x.plan.neighbors[i].rank])
		}
	}
	return ids
}
