package ranks

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/team/goid"
	"github.com/lockstep/lockstep/topo"
)

// noRoot is the root of a call that has none.
const noRoot = topo.Undefined

// A call is what a rank is doing, for its peers to check and for reports.
type call struct {
	kind kind
	comm *Comm
	typ  *elem.Type // or nil
	n    int
	op   *kernel.Kernel // or nil
	root int            // for a message, the peer

	tag, from int           // for a message; from is Sendrecv's second peer
	shape     []int         // for a halo; for an array file, the global one
	grain     int           // for For
	cells     int           // in a halo's faces, or in an array file's block
	parts     int           // for AllreduceParts
	proposal  func() string // the arguments of a call that makes communicators
}

// enter starts a call. The caller must defer leave on the result at once, only
// then check its arguments, and call finish as the last thing that it does.
func (c *Comm) enter(k kind, t *elem.Type, n int, op *kernel.Kernel, root int) *rank {
	if c == nil || c.self == nil {
		panic(nilComm(k.String()))
	}
	r := c.self
	now := &r.call
	if c.original != c || !goid.Quick || !r.PlayedBy(goid.Current()) || r.phase != computing {
		c.admit(k)
	}
	r.phase = inCall
	now.kind, now.comm, now.typ, now.n, now.op, now.root = k, c, t, n, op, root
	if r.Tick() || r.observer.on || k.collective() && (r.signal.Raised() || c.engine.Epoch != r.engine.Epoch) {
		r.attend()
	}
	if k.collective() {
		c.engine.Signature = now.signature()
		c.began = c.engine.Seq
		c.engine.Writes(elem.Ref{})
	}
	return r
}

// attend is the part of enter that few calls need.
func (r *rank) attend() {
	c := r.call.comm
	if c.engine.Epoch != r.engine.Epoch && r.call.kind.collective() {
		c.engine.Join() // step: rendezvous.rejoin
	}
	if r.BeatDue() {
		r.beat()
	}
	if r.observer.on {
		r.observer.enter(r)
	}
	if r.signal.Raised() && r.call.kind.collective() { // other calls look once they can be described
		c.began = c.engine.Seq
		r.call.shape, r.call.proposal = nil, nil // they are an earlier call's
		r.unwind(abort.Unwinding{})              // step: rendezvous.entry
	}
}

// leave catches whatever takes the rank out of a call that has not finished, be it
// a panic or a Goexit. The run then fails, and the peers are out of the rank's
// buffers, before the user's deferred calls run.
func (r *rank) leave() {
	if r.phase == inCall {
		r.unwind(recover())
	} else if r.gate.held {
		r.gate.release()
	}
}

// finish ends a call.
func (r *rank) finish() {
	if r.observer.on {
		r.observer.leave(r)
	}
	r.phase = computing
	r.temp.Release()
}

// finished is finish for a call that returns v.
func finished[T any](r *rank, v T) T {
	r.finish()
	return v
}

func (c *call) signature() meet.Signature {
	sig := meet.Signature{Code: code(c.kind, c.root)}
	if c.typ == nil {
		sig.Len = 1 // as on the one-word path
		return sig
	}
	record := c.typ.ID
	if c.op != nil { // users' operators can be told apart only by their widths
		sig.Code |= uint64(c.op.Code) << meet.OpShift
		if c.op.Record != 0 {
			record = c.op.Record
		}
	}
	sig.Code |= uint64(record) << meet.RecordShift
	if c.kind < callGatherv {
		sig.Len = uint64(c.n)
	}
	return sig
}

// code returns the part of a signature's code that every call has.
func code(k kind, root int) uint64 {
	return uint64(k)<<meet.CallShift | uint64(uint16(root))<<meet.RootShift
}

// kindOf undoes that.
func kindOf(code uint64) kind { return kind(code >> meet.CallShift & (1<<meet.CallBits - 1)) }

// orderOfCalls is what ranks disagree on if they make the same blocking call, having
// started unequal numbers of collectives.
const orderOfCalls = "order of their started and blocking calls"

// disagreement names the first thing in which two signatures differ.
func disagreement(a, b meet.Signature, sameType bool) string {
	differs := func(lo, hi int) bool { return (a.Code^b.Code)<<(64-hi)>>(64-hi)>>lo != 0 }
	switch k := kindOf(a.Code); {
	case a == b && sameType:
		return orderOfCalls
	case differs(meet.CallShift, meet.RootShift):
		return "call"
	case !sameType:
		return "element type"
	case differs(meet.OpShift, 64):
		return "operator"
	case differs(meet.RootShift, meet.OpShift):
		return "root"
	case k.hasHalo() || k.hasFile():
		return "width" // which rides in the length's place
	default:
		return "length" + varyingHint(k)
	}
}

func kernelOf[T any](op combine.Op[T]) *kernel.Kernel {
	if op == nil {
		return nil
	}
	return kernel.Of[T](op()).Unwrap()
}

// run hands the rank's call over to the engine, with the algorithm of its kind.
func (c *Comm) run(k *kernel.Kernel, dst, src []byte) {
	if p := c.engine.Program(c.engine.Signature); p != nil {
		c.engine.Repeat(p, k, elem.First(dst), elem.First(src))
		return
	}
	now := &c.self.call
	if c.spans() {
		c.cross(c.entryOf(kindTable[now.kind].algorithm, k, dst, src))
		return
	}
	c.engine.Run(kindTable[now.kind].algorithm, engine.Data{Type: now.typ, Kernel: k, Dst: dst, Src: src}, now.bytes(), now.jobRoot())
}

// bytes returns the length of the call's vector, or of one of its blocks.
func (c *call) bytes() int {
	switch c.kind {
	case callAlltoall, callIalltoall:
		return quotient(c.n, len(c.comm.ranks)) * c.typ.Size
	case callNeighborAlltoall:
		return quotient(c.n, max(1, 2*c.comm.dims)) * c.typ.Size
	}
	return c.n * c.typ.Size
}

func (c *call) jobRoot() int {
	if c.root == noRoot {
		return schedule.Everyone
	}
	return c.root
}

// values returns n elements of scratch, where a value can be lent without escaping.
func values[T any](r *rank, n int) []T {
	return elem.TypedN[T](r.temp.Get(elem.TypeOf[T](), n*elem.Size[T]()), n)
}
