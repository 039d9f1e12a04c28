package comm

import (
	"math"

	"github.com/lockstep/lockstep/internal/abort"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/internal/team/goid"
	"github.com/lockstep/lockstep/topo"
)

// NoRoot is the root of a call that has none.
const NoRoot = topo.Undefined

// A Call is what a rank is doing, for its peers to check and for reports.
type Call struct {
	comm *Comm
	Kind kind.Kind
	Type *elem.Type // or nil
	N    int
	Op   *kernel.Kernel // or nil
	Root int            // for a message, the peer

	Tag, From int           // for a message; From is Sendrecv's second peer
	Block     *halo.Block   // for a halo; for an array file, with the global shape
	Grain     int           // for For
	Cells     int           // in a halo's faces, or in an array file's block
	Parts     int           // for AllreduceParts
	Args      func() string // of a call that makes communicators
}

// Enter starts a call on the general path. The caller must defer Leave on the result at once, only
// then check its arguments, and call Finish as the last thing that it does.
func (c *Comm) Enter(k kind.Kind, t *elem.Type, n int, op *kernel.Kernel, root int) *Rank {
	if c == nil || c.self == nil {
		panic(nilComm(k.String()))
	}
	r := c.self
	now := &r.Call
	if c.original != c || !goid.Quick || !r.RunsOn(goid.Current()) || r.phase != computing {
		c.admit(k)
	}
	r.phase = inCall
	now.Kind, now.comm, now.Type, now.N, now.Op, now.Root = k, c, t, n, op, root
	if r.Tick() || r.observer.on || k.Collective() && (r.signal.Raised() || c.engine.Epoch != r.engine.Epoch) {
		r.attend()
	}
	if k.Collective() {
		c.engine.Signature = now.signature()
		c.began = c.engine.Seq
		c.engine.Writes(elem.Ref{})
	}
	return r
}

// attend is the part of Enter that few calls need.
func (r *Rank) attend() {
	c := r.Call.comm
	if c.engine.Epoch != r.engine.Epoch && r.Call.Kind.Collective() {
		c.engine.Join() // step: rendezvous.rejoin
	}
	if r.HousekeepingDue() {
		r.housekeep()
	}
	if r.observer.on {
		r.observer.enter(r)
	}
	if r.signal.Raised() && r.Call.Kind.Collective() { // other calls look once they can be described
		c.began = c.engine.Seq
		r.Call.Block, r.Call.Args = nil, nil // they are an earlier call's
		r.unwind(abort.Unwinding{})          // step: rendezvous.entry
	}
}

// Finish ends a call.
func (r *Rank) Finish() {
	r.end()
	r.temp.Release()
}

// end is Finish for a call that has had no scratch. It is inlined.
func (r *Rank) end() {
	if r.observer.on {
		r.observer.leave(r)
	}
	r.phase = computing
}

// Finished is Finish for a call that returns v.
func Finished[T any](r *Rank, v T) T {
	r.Finish()
	return v
}

// A rejection is the panic of a call that finds itself wrong.
type rejection struct{ error }

// Reject fails the caller's call with ErrArgument.
func Reject(format string, args ...any) { Need(words.Errorf(ErrArgument, format, args...)) } // steps: check

// Need fails the caller's call with err, unless that is nil.
func Need(err error) { // steps: check
	if err != nil {
		panic(rejection{err})
	}
}

func (c *Call) signature() meet.Signature {
	sig := meet.Signature{Code: BareCode(c.Kind, c.Root)}
	if c.Type == nil {
		sig.Len = 1 // as on the one-word path
		return sig
	}
	record := c.Type.ID
	if c.Op != nil { // users' operators can be told apart only by their widths
		sig.Code |= uint64(c.Op.Code) << meet.OpShift
		if c.Op.Record != 0 {
			record = c.Op.Record
		}
	}
	sig.Code |= uint64(record) << meet.RecordShift
	if c.Kind < kind.Gatherv {
		sig.Len = uint64(c.N)
	}
	return sig
}

// BareCode returns the part of a signature's code that every call has.
func BareCode(k kind.Kind, root int) uint64 {
	return uint64(k)<<meet.CallShift | uint64(uint16(root))<<meet.RootShift
}

// kindOf returns the call that a code is of.
func kindOf(code uint64) kind.Kind { return kind.Kind(code >> meet.CallShift & (1<<meet.CallBits - 1)) }

// Run does the rank's call by an algorithm.
func (r *Rank) Run(a schedule.Algorithm, k *kernel.Kernel, dst, src []byte) {
	c := r.Call.comm
	if p := c.engine.Program(engine.KeyOf(c.engine.Signature.Code, elem.ViewOf(dst), elem.ViewOf(src))); p != nil {
		c.engine.Repeat(p, k, elem.First(dst), elem.First(src))
	} else {
		c.backend.Run(a, r.Data(k, dst, src))
	}
}

// Gather is Run for a Gather, in which a rank's src may be its own block of the root's dst.
func (r *Rank) Gather(dst, src []byte) {
	m := r.Call.comm.engine
	m.Gathers = true
	r.Run(schedule.Gather, nil, dst, src)
	m.EndGather(r.Call.Root, src)
}

// Data returns the rank's call, with these buffers, as a backend takes it.
func (r *Rank) Data(k *kernel.Kernel, dst, src []byte) engine.Data {
	return engine.Data{Type: r.Call.Type, Kernel: k, Dst: dst, Src: src, Bytes: r.Call.bytes(), Root: r.Call.JobRoot()}
}

// Scratch returns n bytes for elements of type t, until the call ends or asks again.
func (r *Rank) Scratch(t *elem.Type, n int) []byte { return r.temp.Get(t, n) }

// bytes returns the length of the call's vector, or of one of its blocks.
func (c *Call) bytes() int {
	switch c.Kind {
	case kind.Alltoall, kind.Ialltoall:
		return Quotient(c.N, len(c.comm.ranks)) * c.Type.Size
	case kind.NeighborAlltoall:
		return Quotient(c.N, max(1, 2*c.comm.dims)) * c.Type.Size
	}
	return c.N * c.Type.Size
}

// JobRoot returns the root as package schedule has it.
func (c *Call) JobRoot() int {
	if c.Root == NoRoot {
		return schedule.Everyone
	}
	return c.Root
}

// Quotient is n / d for a d that fits 32 bits. A 64-bit division takes Intel's
// older cores a tenth of a short call.
func Quotient(n, d int) int {
	if uint64(n) <= math.MaxUint32 {
		return int(uint32(n) / uint32(d))
	}
	return n / d
}
