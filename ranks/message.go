package ranks

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/elem/race"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/topo"
)

// Wildcards for receives and probes. Like [topo.NoRank], they lie far from -1.
const (
	AnySource = mail.AnySource
	AnyTag    = mail.AnyTag
)

// A Status describes a message. It is MPI_Status.
type Status struct {
	Source int // the sender's rank in the communicator
	Tag    int
	Count  int // elements
}

// noMessage is the status of a receive from NoRank, and of a zero Request.
var noMessage = mail.Status{Source: topo.NoRank, Tag: AnyTag}

// Send sends src to rank to, with a tag that is not negative. It returns once src
// may be reused. Up to 16 KiB with no pointers is buffered, while the sender has under 1 MiB
// in flight. Any other send returns only once a receive has matched it. Of two
// messages from one sender that both match a receive, the first sent is received
// first. Sending to [topo.NoRank] does nothing. It is MPI_Send.
func Send[T any](c *Comm, src []T, to, tag int) {
	if t := elem.Known[T](); isPlainMessage(t, src) {
		if n := c.shortMessage(callSend, t, nil, elem.First(src), len(src), to, to, tag); n != untaken {
			return
		}
	}
	c.send(elem.TypeOf[T](), elem.Bytes(src), len(src), to, tag)
}

func (c *Comm) send(t *elem.Type, src []byte, n, to, tag int) {
	r := c.enterMessage(callSend, t, n, to, tag)
	defer r.leave()
	c.needDestination(to, tag)
	if !c.buffer(t, src, n, to, tag) {
		r.complete(c.lendMessage(t, src, n, to, tag))
	}
	r.box.Flush()
	r.finish()
}

// Recv waits for a message from rank from, or [AnySource], with this tag, or
// [AnyTag], and copies it to the start of dst. A longer message is [ErrTruncated],
// and one of another element type is [ErrMismatch], unless it is empty. Receiving from [topo.NoRank]
// returns at once, with that as the source. It is MPI_Recv.
func Recv[T any](c *Comm, dst []T, from, tag int) Status {
	if t := elem.Known[T](); isPlainMessage(t, dst) {
		if n := c.shortMessage(callRecv, t, elem.First(dst), nil, len(dst), from, from, tag); n != untaken {
			return Status{from, tag, n}
		}
	}
	return c.recv(elem.TypeOf[T](), elem.Bytes(dst), len(dst), from, tag)
}

func (c *Comm) recv(t *elem.Type, dst []byte, n, from, tag int) Status {
	r := c.enterMessage(callRecv, t, n, from, tag)
	defer r.leave()
	c.needSource(from, tag)
	return finished(r, c.take(t, dst, n, from, tag))
}

// take is the receiving half of a blocking call, after any send has been buffered.
func (c *Comm) take(t *elem.Type, dst []byte, n, from, tag int) Status {
	if from >= 0 {
		if status, ok := c.self.box.Take(&c.mail, from, tag, t, dst, n); ok {
			return Status(status)
		}
	}
	c.self.box.Flush()
	return c.self.complete(c.receive(mail.Receiving, t, dst, n, from, tag))
}

// Sendrecv is a [Recv] and a [Send] at the same time, so that ranks can shift data
// round a ring. dst may be src itself. A ring whose ranks all pass one dst is [ErrArgument].
// It is MPI_Sendrecv.
func Sendrecv[T any](c *Comm, dst []T, from int, src []T, to, tag int) Status {
	if t := elem.Known[T](); isPlainMessage(t, src) && len(dst) == len(src) && !elem.Shifted(dst, src, len(src)*elem.Size[T]()) {
		if n := c.shortMessage(callSendrecv, t, elem.First(dst), elem.First(src), len(src), from, to, tag); n != untaken {
			return Status{from, tag, n}
		}
	}
	return sendrecv(c, dst, from, src, to, tag)
}

func sendrecv[T any](c *Comm, dst []T, from int, src []T, to, tag int) Status {
	t := elem.TypeOf[T]()
	r := c.enterMessage(callSendrecv, t, len(src), to, tag)
	r.call.from = from
	defer r.leave()
	c.needDestination(to, tag)
	c.needSource(from, tag)
	in, out := elem.Bytes(dst), elem.Bytes(src)
	needApart(in, out, 0)
	if from != topo.NoRank && len(in) > 0 {
		r.box.BeginSwap(&in[0])
	}
	status := c.swap(t, in, out, len(dst), len(src), from, to, tag)
	r.box.EndSwap(elem.First(in))
	return finished(r, status)
}

// swap is the work of a Sendrecv.
func (c *Comm) swap(t *elem.Type, dst, src []byte, dstLen, srcLen, from, to, tag int) Status {
	if c.buffer(t, src, srcLen, to, tag) {
		return c.take(t, dst, dstLen, from, tag)
	}
	r, send := c.self, c.request(mail.Sending, t, src, srcLen, to, tag)
	if r.box.Stage(send, c.rank) {
		status := c.take(t, dst, dstLen, from, tag)
		r.complete(send)
		return status
	}
	if from != topo.NoRank && elem.Overlap(dst, src) {
		send.Data = r.temp.Get(t, len(src))
		move.Copy(t, send.Data, src, move.Pull)
	}
	c.lend(send)
	return r.complete(c.receive(mail.Receiving, t, dst, dstLen, from, tag), send)
}

// Probe waits for a message that a [Recv] with these arguments would match, and
// leaves it to be received. It is MPI_Probe.
func (c *Comm) Probe(from, tag int) Status {
	r := c.enterMessage(callProbe, nil, 0, from, tag)
	defer r.leave()
	c.needSource(from, tag)
	return finished(r, r.complete(c.receive(mail.Probing, nil, nil, 0, from, tag)))
}

// Iprobe is a [Comm.Probe] that never waits. If no message matches yet, it returns
// the zero Request's status and false. It is MPI_Iprobe.
func (c *Comm) Iprobe(from, tag int) (Status, bool) {
	r := c.enterMessage(callIprobe, nil, 0, from, tag)
	defer r.leave()
	c.needSource(from, tag)
	r.progress()
	status, found := noMessage, true
	if from != topo.NoRank {
		status, found = r.box.Probe(&c.mail, from, tag)
	}
	if !found {
		status = noMessage
		r.Waiter.Yield() // the caller is probably in a loop, and a sender may need the core
	}
	return finished(r, Status(status)), found
}

// Isend starts a [Send]. Do not write src until the request is complete, not
// even in a deferred call, and wait for it before the rank returns. It is MPI_Isend.
func Isend[T any](c *Comm, src []T, to, tag int) Request {
	t := elem.TypeOf[T]()
	r := c.enterMessage(callIsend, t, len(src), to, tag)
	defer r.leave()
	c.needDestination(to, tag)
	var request *mail.Request
	if c.buffer(t, elem.Bytes(src), len(src), to, tag) {
		request = c.sent(t, len(src), to, tag)
	} else {
		request = c.lendMessage(t, elem.Bytes(src), len(src), to, tag)
	}
	r.box.Flush()
	return r.messageRequest(request)
}

// Issend is an [Isend] that is never buffered, so it is complete only once a
// receive has matched it. It is MPI_Issend.
func Issend[T any](c *Comm, src []T, to, tag int) Request {
	t := elem.TypeOf[T]()
	r := c.enterMessage(callIssend, t, len(src), to, tag)
	defer r.leave()
	c.needDestination(to, tag)
	if to == topo.NoRank {
		return r.messageRequest(c.sent(t, len(src), to, tag))
	}
	return r.messageRequest(c.lendMessage(t, elem.Bytes(src), len(src), to, tag))
}

// Irecv starts a [Recv]. Do not touch dst until the request is complete, and wait
// for it before the rank returns. A sender that waits may write dst while the rank
// computes. It is MPI_Irecv.
func Irecv[T any](c *Comm, dst []T, from, tag int) Request {
	t := elem.TypeOf[T]()
	r := c.enterMessage(callIrecv, t, len(dst), from, tag)
	defer r.leave()
	c.needSource(from, tag)
	request := c.request(mail.Receiving, t, elem.Bytes(dst), len(dst), from, tag)
	if race.Enabled && from != topo.NoRank {
		request.Watch(&r.engine.Pending)
	}
	return r.messageRequest(c.postReceive(request))
}

// messageRequest finishes a call that has started a message.
func (r *rank) messageRequest(request *mail.Request) Request {
	if race.Enabled && request.Kind != mail.Receiving && request.Data != nil {
		request.Watch(&r.engine.Pending)
	}
	request.Call, request.Site = uint8(r.call.kind), r.observer.current
	r.finish()
	return Request{owner: r, message: request, start: request.Start}
}

// enterMessage is enter, for a call that must then check its peers.
func (c *Comm) enterMessage(k kind, t *elem.Type, n, peer, tag int) *rank {
	r := c.enter(k, t, n, nil, peer)
	r.call.tag = tag
	return r
}

func (c *Comm) needDestination(to, tag int) { // steps: check
	c.self.signal.Check()
	c.needPlain(c.self.call.typ)
	if to != topo.NoRank && !c.hasRank(to) {
		c.rejectRank("destination", to)
	}
	if tag < 0 {
		reject("tag %s is negative", tagName(tag))
	}
}

func (c *Comm) needSource(from, tag int) { // steps: check
	c.self.signal.Check()
	if t := c.self.call.typ; t != nil {
		c.needPlain(t)
	}
	if from != topo.NoRank && from != AnySource && !c.hasRank(from) {
		c.rejectRank("source", from)
	}
	if tag < 0 && tag != AnyTag {
		reject("tag %d is negative", tag)
	}
}

// buffer reports whether it could complete a send at once.
func (c *Comm) buffer(t *elem.Type, data []byte, n, to, tag int) bool {
	return to == topo.NoRank || c.self.box.Buffer(&c.mail, c.rank, to, tag, t, data, n)
}

// sent returns the request of a send that is already complete.
func (c *Comm) sent(t *elem.Type, n, to, tag int) *mail.Request {
	request := c.request(mail.Sending, t, nil, n, to, tag)
	request.Complete(request.Status)
	return request
}

func (c *Comm) lendMessage(t *elem.Type, data []byte, n, to, tag int) *mail.Request {
	request := c.request(mail.Sending, t, data, n, to, tag)
	c.lend(request)
	return request
}

// lend starts a send that could not be buffered in this process.
func (c *Comm) lend(request *mail.Request) {
	if c.ranks[request.Peer] == nil {
		c.sendAbroad(request)
	} else {
		c.self.box.Lend(request, c.rank)
	}
}

// sendAbroad starts a send to another process, which may be buffered after all.
func (c *Comm) sendAbroad(request *mail.Request) {
	r, buffered := c.self, c.self.box.Eager
	if r.call.kind == callIssend {
		buffered = -1
	}
	request.Kind = mail.Leaving
	r.worker.Node.Send(&r.box, request, c.rank, r.team.joined.Starts.ProcessOf(c.ids[request.Peer]), buffered)
}

func (c *Comm) receive(k mail.Kind, t *elem.Type, data []byte, n, from, tag int) *mail.Request {
	return c.postReceive(c.request(k, t, data, n, from, tag))
}

func (c *Comm) postReceive(request *mail.Request) *mail.Request {
	if request.Peer == topo.NoRank {
		request.Complete(noMessage)
	} else if request.Kind == mail.Receiving {
		if envelope := c.self.box.Receive(request); envelope != nil {
			c.self.worker.Node.Deliver(&c.self.box, request, envelope)
		}
	}
	return request
}

func (c *Comm) request(k mail.Kind, t *elem.Type, data []byte, n, peer, tag int) *mail.Request {
	r := c.self.box.New()
	r.Kind, r.Group, r.Peer, r.Tag, r.Type, r.Data, r.Count = k, &c.mail, peer, tag, t, data, n
	r.Status = mail.Status{Source: c.rank, Tag: tag, Count: n}
	return r
}
