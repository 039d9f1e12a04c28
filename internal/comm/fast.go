package comm

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/team/goid"
)

// This file is how a call begins on a fast path. The cost of a short call is its instructions, so such a path
// takes only good arguments, and records only the Comm and the signature. The rest is worked out if the call fails.

// isReady is the guard of every fast path. It reports whether the goroutine with this goid is the rank's
// own, and Enter would have nothing to do but record its call. It is inlined.
func (r *Rank) isReady(caller uint64) bool {
	return goid.Quick && r.RunsOn(caller) && r.phase == computing && !r.observer.on && !r.signal.Raised() && !r.Tick()
}

// TakesWords reports whether c's blocking calls may take a fast path, when the bracketing does not matter.
// A Comm that is not its original reads nothing of its rank, which another run may have by now.
func (c *Comm) TakesWords() bool {
	return c != nil && c.original == c && c.engine.WordEpoch.Load() == c.self.engine.Epoch
}

// ReducesWords reports whether c's reductions of one value may take a fast path, with this operator.
func (c *Comm) ReducesWords(k *kernel.Kernel) bool {
	return k.Word != nil && c != nil && c.original == c && c.engine.TreeEpoch.Load() == c.self.engine.Epoch
}

// StartsWords reports whether c's started calls may take a fast path.
func (c *Comm) StartsWords() bool {
	return c != nil && c.original == c && c.engine.FlatEpoch.Load() == c.self.engine.Epoch
}

// Code returns the code of the signature of a call on elements of type t, with a built-in operator's code or 0.
func Code(k kind.Kind, t *elem.Type, opcode int32, root int) uint64 {
	return BareCode(k, root) | uint64(opcode)<<meet.OpShift | uint64(t.ID)<<meet.RecordShift
}

// beginCoded is Enter for a rank that is ready, given the code of a call on n elements.
func (c *Comm) beginCoded(r *Rank, code uint64, n int) {
	r.phase, r.Call.comm, c.began = inCodedCall, c, c.engine.Seq
	c.engine.Signature = meet.Signature{Code: code, Len: uint64(n)}
}

// enterCoded is Enter for a rank that is not ready, given the code of a call on n elements.
func (c *Comm) enterCoded(code uint64, n int) {
	now := c.decode(code, n)
	c.Enter(now.Kind, now.Type, now.N, now.Op, now.Root)
}

// Repeat is a whole blocking call, if the engine has a program for its code and its buffers, which shows that their like has passed
// the call's checks. k is nil or built in. If Repeat reports false it has done nothing. It has the same rendezvous with the
// other ranks as the general path has, so each rank chooses for itself.
func (c *Comm) Repeat(code uint64, dst, src elem.View, k *kernel.Kernel) bool {
	if !c.TakesWords() || !c.self.isReady(goid.IfQuick()) {
		return false
	}
	r, p := c.self, c.engine.Program(engine.KeyOf(code, dst, src))
	if p == nil {
		return false
	}
	c.beginCoded(r, code, p.Len)
	defer r.Leave()
	c.engine.Repeat(p, k, dst.First, src.First)
	r.phase = computing
	return true
}

// Restart is Repeat for a call that is started.
func (c *Comm) Restart(code uint64, dst, src elem.View, k *kernel.Kernel) (_ Request, started bool) {
	if !c.StartsWords() || !c.self.isReady(goid.IfQuick()) {
		return Request{}, false
	}
	r, p := c.self, c.engine.Program(engine.KeyOf(code, dst, src))
	if p == nil {
		return Request{}, false
	}
	c.beginCoded(r, code, p.Len)
	defer r.Leave()
	r.needSpareRecord()
	c.engine.Restart(p, k, dst.First, src.First)
	return c.recordStart(), true
}

// decode returns the call on n elements that has this code.
func (c *Comm) decode(code uint64, n int) Call {
	field := func(shift, bits int) uint64 { return code >> shift & (1<<bits - 1) }
	now := Call{Kind: kindOf(code), comm: c, N: n, Root: NoRoot}
	now.Type = elem.ByID(uint32(field(meet.RecordShift, meet.RecordBits)))
	now.Op = namedOperators[field(meet.OpShift, meet.OpBits)]
	if now.Kind.Rooted() {
		now.Root = int(field(meet.RootShift, meet.RootBits))
	}
	return now
}

// namedOperators has, for each operator's code, a kernel that is good only for describing it.
var namedOperators = func() (all [1 << meet.OpBits]*kernel.Kernel) {
	for code := 1; code < len(all); code++ {
		name := kernel.HalfNames[code]
		if name == "" {
			name = combine.Opcode(code).String()
		}
		all[code] = &kernel.Kernel{Name: name, Code: int32(code)}
	}
	return all
}()
