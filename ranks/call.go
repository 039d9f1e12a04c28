package ranks

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/goid"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/words"
	"github.com/lockstep/lockstep/topo"
)

// A kind is one of the API's calls.
type kind uint8

const (
	// Collectives whose lengths must agree.
	callBarrier kind = iota
	callBcast
	callBcastValue
	callReduce
	callAllreduce
	callAllreduceValue
	callReduceScatter
	callScan
	callExscan
	callExscanValue
	callGather
	callScatter
	callAllgather
	callAllgatherValue
	callAlltoall
	callNeighborAllgather
	callNeighborAlltoall
	callExchangeHalo
	callShared
	callSplit
	callCreate
	callDup
	callCart
	callAlong
	// Collectives whose lengths may differ.
	callGatherv
	callScatterv
	callAllgatherv
	callAlltoallv
	callExactSum
	callExactDot
	// Calls that are not collective.
	callSend
	callIsend
	callRecv
	callIrecv
	callSendrecv
	callProbe
	callWait
	callDone
	callWaitAll
	callWaitAny
	callBlock
	callShift
	kinds
)

var kindNames = [kinds]string{
	"Barrier", "Bcast", "BcastValue", "Reduce", "Allreduce", "AllreduceValue", "ReduceScatter",
	"Scan", "Exscan", "ExscanValue", "Gather", "Scatter", "Allgather", "AllgatherValue", "Alltoall",
	"NeighborAllgather", "NeighborAlltoall", "ExchangeHalo", "Shared", "Split", "Create", "Dup", "Cart", "Along",
	"Gatherv", "Scatterv", "Allgatherv", "Alltoallv", "ExactSum", "ExactDot",
	"Send", "Isend", "Recv", "Irecv", "Sendrecv", "Probe", "Wait", "Done", "WaitAll", "WaitAny", "Block", "Shift",
}

// Every collective's kind must fit its field of the signature.
const _ = 1<<(meet.RootShift-meet.CallShift) - uint(callSend)

func (k kind) String() string   { return kindNames[k] }
func (k kind) collective() bool { return k < callSend }

// everyone stands for the root of a call that has none.
const everyone = topo.Undefined

// A call is what a rank is doing, for its peers to check and for reports.
type call struct {
	kind kind
	comm *Comm
	typ  *elem.Type // or nil
	n    int
	op   *kernel.Kernel // or nil
	root int            // for a message, the peer

	tag, from int             // for a message; from is Sendrecv's second peer
	awaited   []*mail.Request // what a wait for messages waits for
	anyOf     bool            // one of them is enough

	// Peers are told only where these are, so they are held here: see elem.Ref.
	dst, src []byte
}

// enter starts a call. The caller must defer leave on the result at once, only
// then check its arguments, and call finish as the last thing that it does.
func (c *Comm) enter(k kind, t *elem.Type, n int, op *kernel.Kernel, root int) *rank {
	if c == nil || c.self == nil {
		panic(nilComm(k.String()))
	}
	r := c.self
	if goid.Quick && !r.PlayedBy(goid.Current()) || r.phase != computing || c.original != c {
		c.admit(k)
	}
	r.phase = inCall
	now := &r.call
	now.kind, now.comm, now.typ, now.n, now.op, now.root = k, c, t, n, op, root
	if k.collective() {
		c.meet.Seq = max(c.meet.Seq, r.team.restart)
		c.began = c.meet.Seq
		c.meet.Open(now.signature())
	}
	if r.Tick() {
		r.beat()
	}
	if r.observer.on {
		r.observer.enter(r)
	}
	if k.collective() && r.team.life.Signal.Raised() {
		r.unwind(abort.Unwinding{})
	}
	return r
}

// leave catches whatever takes the rank out of a call that has not finished, be it
// a panic or a Goexit. The run then fails, and the peers are out of the rank's
// buffers, before the user's deferred calls run.
func (r *rank) leave() {
	if r.phase == inCall {
		r.unwind(recover())
	}
}

// finish ends a call.
func (r *rank) finish() {
	if r.observer.on {
		r.observer.leave(r)
	}
	r.highest, r.phase = max(r.highest, r.call.comm.meet.Seq), computing
	if r.call.dst != nil || r.call.src != nil {
		r.call.dst, r.call.src = nil, nil
	}
	r.work.release()
	r.temp.release()
}

// finished is finish for a call that returns v.
func finished[T any](r *rank, v T) T {
	r.finish()
	return v
}

func (c *call) signature() meet.Signature {
	sig := meet.Signature{Code: uint64(c.kind)<<meet.CallShift | uint64(uint16(c.root))<<meet.RootShift}
	var record uint32
	if c.typ != nil {
		record = c.typ.ID
	}
	if c.op != nil { // users' operators can be told apart only by their widths
		sig.Code |= uint64(c.op.Code) << meet.OpShift
		record = cmp.Or(c.op.Record, record)
	}
	sig.Code |= uint64(record) << meet.RecordShift
	if c.kind < callGatherv {
		sig.Len = uint64(c.n)
	}
	return sig
}

// difference names the first thing in which two signatures differ.
func difference(a, b meet.Signature) string {
	differs := func(lo, hi int) bool { return (a.Code^b.Code)<<(64-hi)>>(64-hi)>>lo != 0 }
	typeOf := func(s meet.Signature) *elem.Type { return elem.ByID(uint32(s.Code >> meet.RecordShift)) }
	switch {
	case differs(meet.CallShift, meet.RootShift):
		return "call"
	case typeOf(a) != typeOf(b):
		return "element type"
	case differs(meet.OpShift, 64):
		return "operator"
	case differs(meet.RootShift, meet.OpShift):
		return "root"
	}
	return "length"
}

func kernelOf[T any](op combine.Op[T]) *kernel.Kernel {
	if op == nil {
		return nil
	}
	return kernel.Of[T](op()).Unwrap()
}

// A rejection is the panic of a call that finds itself wrong.
type rejection struct{ error }

func reject(format string, args ...any) { panic(rejection{words.Errorf(ErrArgument, format, args...)}) }

// The checks call out to reject, so that they are short enough to be inlined.

func needLen(name string, got, want int) {
	if got != want {
		rejectLen(name, got, want)
	}
}

func rejectLen(name string, got, want int) {
	reject("%s has %s, and needs %d", name, words.Plural(got, "element"), want)
}

// needBlocks checks that a buffer is so many blocks of one length, without overflowing.
func needBlocks(name string, got, blocks, each int) {
	if over, want := bits.Mul(uint(blocks), uint(each)); over != 0 || want != uint(got) {
		reject("%s has %s, and needs %d blocks of %d", name, words.Plural(got, "element"), blocks, each)
	}
}

func (c *Comm) needRank(name string, rank int) {
	if uint(rank) >= uint(len(c.ranks)) {
		c.rejectRank(name, rank)
	}
}

func (c *Comm) rejectRank(name string, rank int) {
	reject("%s %d is outside [0, %d)", name, rank, len(c.ranks))
}

// nowhere is the offset of a src that may not lie in dst at all.
const nowhere = math.MinInt

// needApart checks that dst and src do not overlap, unless src starts just so
// many bytes after dst.
func needApart(dst, src []byte, offset int) {
	if gap := int(elem.RefOf(src).Addr - elem.RefOf(dst).Addr); gap != offset && elem.Overlap(dst, src) {
		reject("dst and src overlap, and start %d bytes apart", max(gap, -gap))
	}
}

// operator returns the call's operator, once it is known to suit the length.
func (c *call) operator() *kernel.Kernel {
	if k := c.op; k != nil && k.Between != nil { // a built-in one, which suits any length
		return k.Between
	}
	return c.usersOperator()
}

func (c *call) usersOperator() *kernel.Kernel {
	switch k := c.op; {
	case k == nil:
		reject("%w: nil", combine.ErrOp)
	case k.Err != nil:
		reject("%w", k.Err)
	case !k.Whole(c.n):
		reject("%w: %s, in records of %d", combine.ErrLength, words.Plural(c.n, "element"), k.Width)
	}
	return c.op
}
