package ghost

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/reuse"
	"github.com/lockstep/lockstep/internal/wait"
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
	Dst, Src elem.View
}

// An Exchange is a call in progress.
type Exchange struct {
	_ elem.Pad
	Call
	plan      *Plan
	header    header
	direction direction
	tag       int
	legs      []leg // by neighbour
	finished  int   // legs[:finished] have been sent, received and checked
	watch     race.Key
	_         elem.Pad
}

// A leg is the two messages between a rank and one neighbour.
type leg struct {
	in            header
	send, receive *mail.Request // or nil, if they were not needed or have been freed
	// These hold the messages, if the neighbour is in another process.
	outgoing, incoming buffer
}

var byteType = elem.TypeOf[byte]()

// Start begins a call. It sends the rank's data, and never waits.
func (p *Plan) Start(c *Call) *Exchange {
	if p.unposted != nil { // a neighbour's messages go to the calls in the order of their receives
		p.unposted.receiveNotes(false)
	}
	if len(p.spare) == 0 {
		p.spare = append(p.spare, &Exchange{plan: p, legs: elem.Padded[leg](len(p.neighbors))})
	}
	x, op := reuse.Pop(&p.spare), uint8(0)
	x.Call, x.direction, x.tag, x.finished = *c, toUsers, blockingTag, 0
	switch c.Verb {
	case StartFill:
		x.tag = p.Number
	case Reduce:
		x.direction, op = toOwners, uint8(c.Op.Code)
	}
	var dst uintptr // an empty one may start where a neighbour's does
	if c.Dst.Len > 0 {
		dst = elem.AddrOf(c.Dst.First)
	}
	x.header = headerOf(uint32(p.Number), c.Type.ID, p.calls, c.Verb, op).withDst(dst)
	p.calls++
	p.unposted = x
	for i := range p.neighbors {
		n := &p.neighbors[i]
		if n.isCrossed() {
			x.startCrossed(n, &x.legs[i])
			continue
		}
		route := &n.routes[x.direction]
		id, room := n.staging.take(c.Type, route.sent, dst)
		x.copy(route.pack, room, c.Src.Bytes(), true)
		p.SendNote(mail.Note(x.header.withBuffer(id)), n.rank, x.tag) // that is complete, so its receive can be left until the rank waits
	}
	return x
}

// Watch has the race detector report a rank that touches the call's buffers before it ends. Acquiring abandoned also ends the watch.
func (x *Exchange) Watch(abandoned *race.Key) {
	race.Elsewhere(func() {
		race.Read(x.Src.Bytes())
		race.Write(x.Dst.Bytes())
	}, &x.watch, abandoned)
}

func (n *neighbor) isCrossed() bool { return n.staging.pair == nil }

// headerFor returns the header that the rank sends to a neighbour, and expects of it.
func (x *Exchange) headerFor(n *neighbor) header {
	if n.isCrossed() {
		return x.header.withType(uint32(x.Type.Fingerprint))
	}
	return x.header
}

// startCrossed sends to a neighbour in another process, and posts the receive, which that neighbour's send may need to complete.
func (x *Exchange) startCrossed(n *neighbor, l *leg) {
	p, route, header := x.plan, &n.routes[x.direction], x.headerFor(n)
	message := l.outgoing.room(byteType, headerBytes+route.sent*x.Type.Size)
	copy(message, elem.One(&header))
	x.copy(route.pack, message[headerBytes:], x.Src.Bytes(), false)
	l.send = x.newMessage(mail.Sending, n, byteType, message)
	p.Processes.Send(p.Box, l.send, p.Source, p.Box.Eager)

	l.receive = x.newMessage(mail.Receiving, n, byteType, l.incoming.room(byteType, headerBytes+route.received*x.Type.Size))
	if envelope := p.Box.Receive(l.receive); envelope != nil {
		p.Processes.Deliver(p.Box, l.receive, envelope)
	}
}

// receiveNotes posts a receive for each neighbour in this process. A rank that waits needs none for a message that comes in a moment.
func (x *Exchange) receiveNotes(waits bool) {
	p := x.plan
	p.unposted = nil
	if delay := p.Box.Row.Delay; waits && delay > 0 {
		wait.Delay(delay)
	}
	for i := range p.neighbors {
		n, l := &p.neighbors[i], &x.legs[i]
		if n.isCrossed() {
			continue
		}
		if waits {
			waits = x.takeNote(i) // once one receive is posted, none can be taken
		}
		if !waits {
			l.receive = x.newMessage(mail.Receiving, n, mail.NoteType, elem.One(&l.in))
			p.Box.Receive(l.receive)
		}
	}
}

// takeNote reports whether a neighbour's message has come in a moment.
func (x *Exchange) takeNote(i int) bool {
	p := x.plan
	n := &p.neighbors[i]
	n.staging.prefetch(min(n.routes[x.direction].received*x.Type.Size, p.Box.Row.SpinPrefetch))
	note, taken := p.TakeNote(n.rank, x.tag)
	x.legs[i].in = header(note)
	if taken && i == x.finished && x.header.agreesWith(header(note)) && !x.header.mayShareDst(header(note)) {
		x.finished++
	}
	return taken
}

func (x *Exchange) newMessage(k mail.Kind, n *neighbor, t *elem.Type, data []byte) *mail.Request {
	m := x.plan.Box.New()
	m.Kind, m.Group, m.Peer, m.Tag, m.Type, m.Data, m.Count = k, x.plan.Group, n.rank, x.tag, t, data, len(data)/t.Size
	return m
}

// Advance does all that can be done now towards the call's messages, and reports whether it is ready.
// A patient caller will call it again before it sleeps.
func (x *Exchange) Advance(patient bool) bool {
	if x.plan.unposted == x {
		if x.receiveNotes(patient); x.Ready() {
			return true
		}
		x.plan.Box.Progress()
	}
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
	if !l.in.agreesWith(x.headerFor(n)) || x.sharesDst(n, l.in) {
		panic(x.mismatch(n, l.in.signature()))
	}
	return sent
}

// sharesDst reports whether the neighbour that has sent a header writes the same slice as the rank. Neither
// call can end before both have started, so two that have one address cannot have had it in turn.
func (x *Exchange) sharesDst(n *neighbor, in header) bool {
	return x.header.mayShareDst(in) && !n.isCrossed() && x.Dst.Len > 0 && n.staging.theirDst(in.buffer()) == elem.AddrOf(x.Dst.First)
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
		if n, m := &p.neighbors[i], x.legs[i].receive; m != nil {
			// A neighbour's messages are matched in order, so the blocking one did not come before the started one.
			if _, started := p.Box.Probe(p.Group, n.rank, p.Number); started && m.Unmatched() {
				theirs := x.headerFor(n).signature()
				theirs.Verb = StartFill
				panic(x.mismatch(n, theirs))
			}
		}
	}
}

func (x *Exchange) mismatch(n *neighbor, theirs Signature) Mismatch {
	return Mismatch{x.plan.Group.Ranks[n.rank], n.isCrossed(), x.headerFor(n).signature(), theirs}
}

// End writes the result of a call that is ready, and reuses x. It goes in rank order, which is the order of a reduction.
func (x *Exchange) End() {
	p := x.plan
	x.watch.Acquire()
	for i := range p.lower {
		x.unpack(&p.neighbors[i], &x.legs[i])
	}
	if own := p.own[x.direction]; own != nil {
		x.apply(own, x.Src.Bytes())
	}
	for i := p.lower; i < len(x.legs); i++ {
		x.unpack(&p.neighbors[i], &x.legs[i])
	}
	x.Op, x.Dst, x.Src = nil, elem.View{}, elem.View{} // so that they can be collected
	p.spare = append(p.spare, x)
}

func (x *Exchange) unpack(n *neighbor, l *leg) {
	route := &n.routes[x.direction]
	if n.isCrossed() {
		x.apply(route.unpack, l.incoming.raw[headerBytes:])
		return
	}
	data := n.staging.keep(l.in.buffer()).room(x.Type, route.received)
	x.apply(route.unpack, data)
	if x.Type.Pointers { // so that what they point to can be collected
		x.Type.Clear(data)
	}
}

func (x *Exchange) apply(m mapping, src []byte) {
	if x.Verb == Reduce {
		x.fold(m, x.Dst.Bytes(), src)
	} else {
		x.copy(m, x.Dst.Bytes(), src, false)
	}
}

// Awaited returns neighbours without which the call cannot end, by their numbers in the team. Once the call
// has been advanced, it returns them all. It changes nothing.
func (x *Exchange) Awaited() (ids []int) {
	for i := range x.legs {
		if l := &x.legs[i]; l.send != nil && !l.send.Matched() || l.receive != nil && !l.receive.Matched() {
			ids = append(ids, x.plan.Group.Ranks[x.plan.neighbors[i].rank])
		}
	}
	return ids
}
