package ranks

import (
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/team/goid"
)

// This file is the short path of a call that the rank has made before, and for which
// the engine still has a program. As in word.go, a call takes it only with good
// arguments, and only if enter would merely record it. Unlike that path it meets the
// other ranks just as the general one does, so each rank chooses for itself.

// repeat is a whole blocking call on n elements, with the buffers that start at dst and
// src. k is nil or built in, and c takes words. If it reports false, it has done nothing.
func (c *Comm) repeat(code uint64, n int, k *kernel.Kernel, dst, src *byte) bool {
	r := c.self
	if !goid.Quick || !r.PlayedBy(goid.Current()) || r.phase != computing || r.observer.on || r.signal.Raised() {
		return false
	}
	signature := meet.Signature{Code: code, Len: uint64(n)}
	p := c.engine.Program(signature)
	if p == nil || r.Tick() {
		return false
	}
	r.phase, r.call.comm, c.began, c.engine.Signature = inWord, c, c.engine.Seq, signature
	defer func() {
		if r.phase == inWord {
			r.unwindWord(recover())
		}
	}()
	c.engine.Repeat(p, k, dst, src)
	r.phase = computing
	return true
}

// restart is repeat for a call that is started, on a c that starts words. It returns nil if it has done nothing.
func (c *Comm) restart(code uint64, n int, k *kernel.Kernel, dst, src *byte) *startedCall {
	r := c.self
	if !goid.Quick || !r.PlayedBy(goid.Current()) || r.phase != computing || r.observer.on || r.signal.Raised() {
		return nil
	}
	signature := meet.Signature{Code: code, Len: uint64(n)}
	p := c.engine.Program(signature)
	if p == nil || r.unsettled == len(r.started) || r.Tick() {
		return nil
	}
	r.phase, r.call.comm, c.began, c.engine.Signature = inWord, c, c.engine.Seq, signature
	defer func() {
		if r.phase == inWord {
			r.unwindWord(recover())
		}
	}()
	c.engine.Restart(p, k, dst, src)
	r.phase = computing
	return c.recordStart()
}
