package ranks

import (
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/mail"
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

// isPlainMessage reports whether s has some bytes, and no pointer among them.
func isPlainMessage[T any](t *elem.Type, s []T) bool {
	return t != nil && len(s)*elem.Size[T]() > 0 && !t.Pointers
}

// Send sends src to rank to, with a tag that is not negative. It returns once src
// may be reused. Up to 16 KiB with no pointers is buffered, while the sender has under 1 MiB
// in flight. Any other send returns only once a receive has matched it. Of two
// messages from one sender that both match a receive, the first sent is received
// first. Sending to [topo.NoRank] does nothing. It is MPI_Send.
func Send[T any](c *Comm, src []T, to, tag int) {
	if t := elem.Known[T](); !isPlainMessage(t, src) || c.core().ShortMessage(kind.Send, t, nil, elem.First(src), len(src), to, to, tag) == comm.NotTaken {
		c.send(elem.TypeOf[T](), elem.Bytes(src), len(src), to, tag)
	}
}

func (c *Comm) send(t *elem.Type, src []byte, n, to, tag int) {
	r := c.core().EnterMessage(kind.Send, t, n, to, tag)
	defer r.Leave()
	r.NeedDestination()
	r.Send(src)
	r.Finish()
}

// Recv waits for a message from rank from, or [AnySource], with this tag, or
// [AnyTag], and copies it to the start of dst. A longer message is [ErrTruncated],
// and one of another element type is [ErrMismatch], unless it is empty. Receiving from [topo.NoRank]
// returns at once, with that as the source. It is MPI_Recv.
func Recv[T any](c *Comm, dst []T, from, tag int) Status {
	if t := elem.Known[T](); isPlainMessage(t, dst) {
		if n := c.core().ShortMessage(kind.Recv, t, elem.First(dst), nil, len(dst), from, from, tag); n != comm.NotTaken {
			return Status{from, tag, n}
		}
	}
	return c.recv(elem.TypeOf[T](), elem.Bytes(dst), len(dst), from, tag)
}

func (c *Comm) recv(t *elem.Type, dst []byte, n, from, tag int) Status {
	r := c.core().EnterMessage(kind.Recv, t, n, from, tag)
	defer r.Leave()
	r.NeedSource(from)
	return comm.Finished(r, Status(r.Recv(dst, n, from)))
}

// RecvAppend is [Recv] for a message of any length, which it appends to dst, as in dst, status = RecvAppend(c, dst, from, tag).
// Like append, it returns a new slice if the result does not fit. In MPI it is MPI_Probe and then MPI_Recv.
func RecvAppend[T any](c *Comm, dst []T, from, tag int) ([]T, Status) {
	r := c.core().EnterMessage(kind.RecvAppend, elem.TypeOf[T](), 0, from, tag)
	defer r.Leave()
	r.NeedSource(from)
	room := dst[len(dst):cap(dst)]
	status, taken := r.Take(elem.Bytes(room), len(room), from)
	if !taken {
		next := r.Probe()
		if next.Count > len(room) && r.HasType(next) { // a count of another type could ask for any amount of memory
			dst = grow(dst, uint(next.Count))
		}
		room = dst[len(dst):][:min(next.Count, cap(dst)-len(dst))]
		status = r.Recv(elem.Bytes(room), len(room), next.Source)
	}
	r.Call.N = status.Count // for a profile
	return comm.Finished(r, dst[:len(dst)+status.Count]), Status(status)
}

// Sendrecv is a [Recv] and a [Send] at the same time, so that ranks can shift data
// round a ring. dst may be src itself. A ring whose ranks all pass one dst is [ErrArgument].
// It is MPI_Sendrecv.
func Sendrecv[T any](c *Comm, dst []T, from int, src []T, to, tag int) Status {
	if t := elem.Known[T](); isPlainMessage(t, src) && len(dst) == len(src) && !elem.Shifted(dst, src, len(src)*elem.Size[T]()) {
		if n := c.core().ShortMessage(kind.Sendrecv, t, elem.First(dst), elem.First(src), len(src), from, to, tag); n != comm.NotTaken {
			return Status{from, tag, n}
		}
	}
	return sendrecv(c, dst, from, src, to, tag)
}

func sendrecv[T any](c *Comm, dst []T, from int, src []T, to, tag int) Status {
	r := c.core().EnterMessage(kind.Sendrecv, elem.TypeOf[T](), len(src), to, tag)
	r.Call.From = from
	defer r.Leave()
	r.NeedDestination()
	r.NeedSource(from)
	needApart(elem.Bytes(dst), elem.Bytes(src), 0)
	return comm.Finished(r, Status(r.Sendrecv(elem.Bytes(dst), elem.Bytes(src), len(dst))))
}

// Probe waits for a message that a [Recv] with these arguments would match, and
// leaves it to be received. It is MPI_Probe.
func (c *Comm) Probe(from, tag int) Status {
	r := c.core().EnterMessage(kind.Probe, nil, 0, from, tag)
	defer r.Leave()
	r.NeedSource(from)
	return comm.Finished(r, Status(r.Probe()))
}

// Iprobe is a [Comm.Probe] that never waits. If no message matches yet, it returns
// the zero Request's status and false. It is MPI_Iprobe.
func (c *Comm) Iprobe(from, tag int) (Status, bool) {
	r := c.core().EnterMessage(kind.Iprobe, nil, 0, from, tag)
	defer r.Leave()
	r.NeedSource(from)
	status, found := r.Iprobe()
	return comm.Finished(r, Status(status)), found
}

// Isend starts a [Send]. Do not write src until the request is complete, not
// even in a deferred call, and wait for it before the rank returns. It is MPI_Isend.
func Isend[T any](c *Comm, src []T, to, tag int) Request {
	return Request(c.core().StartMessage(kind.Isend, elem.TypeOf[T](), elem.ViewOf(src), len(src), to, tag))
}

// Issend is an [Isend] that is never buffered, so it is complete only once a
// receive has matched it. It is MPI_Issend.
func Issend[T any](c *Comm, src []T, to, tag int) Request {
	return Request(c.core().StartMessage(kind.Issend, elem.TypeOf[T](), elem.ViewOf(src), len(src), to, tag))
}

// Irecv starts a [Recv]. Do not touch dst until the request is complete, and wait
// for it before the rank returns. A sender that waits may write dst while the rank
// computes. It is MPI_Irecv.
func Irecv[T any](c *Comm, dst []T, from, tag int) Request {
	return Request(c.core().StartMessage(kind.Irecv, elem.TypeOf[T](), elem.ViewOf(dst), len(dst), from, tag))
}
