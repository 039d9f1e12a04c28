package ranks

import (
	"github.com/lockstep/lockstep/combine"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/team/goid"
)

// This file is the one-word path, for barriers and for reductions and broadcasts of
// one value. Their cost is their instructions, so the path is written out by hand.
// A call takes it only with good arguments, and leaves the rest to the general path.

// takesWords reports whether c's calls take the path when the bracketing does not matter.
// A Comm that is not its original reads nothing of its rank, which another run may have by now.
func (c *Comm) takesWords() bool {
	return c != nil && c.original == c && c.engine.WordEpoch.Load() == c.self.engine.Epoch
}

// reducesWords reports whether its reductions do, with this operator.
func (c *Comm) reducesWords(k *kernel.Kernel) bool {
	return k != nil && k.Word != nil && c != nil && c.original == c && c.engine.TreeEpoch.Load() == c.self.engine.Epoch
}

// startsWords reports whether its started calls do.
func (c *Comm) startsWords() bool {
	return c != nil && c.original == c && c.engine.FlatEpoch.Load() == c.self.engine.Epoch
}

// expectWord is the first thing that a call does if it is likely to take the path. It returns
// the calling goroutine, where that is quick to find.
func (c *Comm) expectWord() (caller uint64) {
	var slot *uintptr
	if c != nil {
		slot = c.nextSlot
	}
	return goid.CurrentAsking(slot)
}

// isWord reports whether a T can travel in a register.
func isWord[T any](t *elem.Type) bool { return elem.FitsWord[T]() && !t.Pointers }

// either joins two words of which at most one is not zero.
func either(a, b uint64) uint64 { return a | b }

// Barrier returns once every rank has called it. It orders every rank's earlier
// writes before every rank's later reads. It is MPI_Barrier.
func (c *Comm) Barrier() {
	caller := c.expectWord()
	if c.takesWords() {
		c.word(caller, code(callBarrier, noRoot), 0, nil)
	} else {
		c.generalBarrier()
	}
}

func (c *Comm) generalBarrier() {
	r := c.enter(callBarrier, nil, 0, nil, noRoot)
	defer r.leave()
	c.sync()
	r.finish()
}

// wordCode returns the code of the signature of a call on one element.
func wordCode(k kind, t *elem.Type, opcode int32, root int) uint64 {
	return code(k, root) | uint64(opcode)<<meet.OpShift | uint64(t.ID)<<meet.RecordShift
}

// The functions below each write out the test for whether enter would have nothing
// to do but record the call, since it is too long to be inlined. They record only
// the Comm and the signature, from which the rest is worked out if the call fails.

// word is a whole call, which joins the ranks' words by join.
func (c *Comm) word(caller, code, word uint64, join func(a, b uint64) uint64) uint64 {
	r := c.self
	if !goid.Quick || !r.PlayedBy(caller) || r.phase != computing || r.signal.Raised() || r.observer.on || r.Tick() {
		return c.carefulWord(code, word, join, nil, nil)
	}
	m := c.engine
	r.phase, r.call.comm, c.began = inWord, c, m.Seq
	m.Signature.Code, m.Signature.Len = code, 1
	m.Writes(elem.Ref{})
	word, held := m.TryWord(m.Begin(0), word, join)
	if held != nil {
		return c.finishWord(held, word, join)
	}
	r.phase = computing
	return word
}

// finishWord is the part of word that may panic.
func (c *Comm) finishWord(held *meet.Step, word uint64, join func(a, b uint64) uint64) uint64 {
	r := c.self
	defer func() {
		if r.phase == inWord {
			r.unwindWord(recover())
		}
	}()
	word = c.engine.FinishWord(held, word, join)
	r.phase = computing
	return word
}

// wordOfSlices is word for the user's buffers, which have so many bytes, and either of
// which may be empty. They may fault, so they are touched only inside the call.
func (c *Comm) wordOfSlices(caller, code uint64, join func(a, b uint64) uint64, dst, src *byte, dstBytes, srcBytes int) {
	r := c.self
	if !goid.Quick || !r.PlayedBy(caller) || r.phase != computing || r.signal.Raised() || r.observer.on || r.Tick() {
		c.carefulWord(code, 0, join, elem.BytesAt(dst, dstBytes), elem.BytesAt(src, srcBytes))
		return
	}
	m := c.engine
	r.phase, r.call.comm, c.began = inWord, c, m.Seq
	m.Signature.Code, m.Signature.Len = code, 1
	m.Writes(elem.RefOf(elem.BytesAt(dst, dstBytes)))
	defer func() {
		if r.phase == inWord {
			r.unwindWord(recover())
		}
	}()
	word := elem.GetWord(elem.BytesAt(src, srcBytes))
	word, held := m.TryWord(m.Begin(0), word, join)
	if held != nil {
		word = m.FinishWord(held, word, join)
	}
	elem.PutWord(elem.BytesAt(dst, dstBytes), word)
	r.phase = computing
}

// carefulWord is those two, for when enter has more to do.
func (c *Comm) carefulWord(code, word uint64, join func(a, b uint64) uint64, dst, src []byte) uint64 {
	now := c.decode(code, 1)
	r := c.enter(now.kind, now.typ, now.n, now.op, now.root)
	defer r.leave()
	c.engine.Writes(elem.RefOf(dst))
	word = c.engine.Word(word|elem.GetWord(src), join)
	elem.PutWord(dst, word)
	return finished(r, word)
}

// startWord is wordOfSlices for a call that is started. Its buffers have so many bytes.
func (c *Comm) startWord(code uint64, join func(a, b uint64) uint64, dst, src *byte, dstBytes, srcBytes int) Request {
	r := c.self
	if !goid.Quick || !r.PlayedBy(goid.Current()) || r.phase != computing ||
		r.observer.on || r.signal.Raised() || r.unsettled == len(r.started) || r.Tick() {
		return c.carefulStartWord(code, join, elem.BytesAt(dst, dstBytes), elem.BytesAt(src, srcBytes))
	}
	r.phase, r.call.comm = inWord, c
	c.engine.Signature.Code, c.engine.Signature.Len = code, 1
	defer func() {
		if r.phase == inWord {
			r.unwindWord(recover())
		}
	}()
	c.engine.StartWord(elem.GetWord(elem.BytesAt(src, srcBytes)), join, dst, dstBytes)
	r.phase = computing
	s := c.recordStart()
	return Request{owner: r, started: s, start: s.start}
}

func (c *Comm) carefulStartWord(code uint64, join func(a, b uint64) uint64, dst, src []byte) Request {
	now := c.decode(code, 1)
	r := c.enter(now.kind, now.typ, now.n, now.op, now.root)
	defer r.leave()
	word := elem.GetWord(src)
	s := r.newStarted()
	c.engine.StartWord(word, join, elem.First(dst), len(dst))
	return r.requestOf(s)
}

// unwindWord is unwind for a call that has recorded only its signature.
func (r *rank) unwindWord(p any) {
	c := r.call.comm
	r.call, r.phase = c.decode(c.engine.Signature.Code, int(c.engine.Signature.Len)), inCall
	r.unwind(p)
}

// decode returns the call on n elements that has this code.
func (c *Comm) decode(code uint64, n int) call {
	field := func(shift, bits int) uint64 { return code >> shift & (1<<bits - 1) }
	now := call{kind: kindOf(code), comm: c, n: n, root: noRoot}
	now.typ = elem.ByID(uint32(field(meet.RecordShift, meet.RecordBits)))
	now.op = namedOperators[field(meet.OpShift, meet.OpBits)]
	if now.kind == callBcast || now.kind == callBcastValue || now.kind == callIbcast || now.kind == callReduce {
		now.root = int(field(meet.RootShift, meet.RootBits))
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
