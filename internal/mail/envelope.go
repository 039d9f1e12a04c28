package mail

import "github.com/lockstep/lockstep/internal/wait"

// This file is a box's part in the messages between processes. It matches them in one
// order with all others, and package remote moves their data. Any goroutine may call these.

// An Envelope is a message that has come from another process.
type Envelope struct {
	Letter
	Context     uint64
	Source      int // in the group
	Fingerprint uint64

	// These are for package remote. The box does not read them.
	Process int
	Ticket  uint64
	Data    []byte
}

// Admit returns the first receive that e matches. If there is none, it shelves e for [Box.Receive] to return.
func (b *Box) Admit(e *Envelope) *Request {
	m := message{context: e.Context, tag: e.Tag, count: e.Count, source: uint16(e.Source)}
	defer b.Waiter.Wake() // for a probe
	b.mu.Lock()           // step: mail.admit-lock
	defer b.unlock()
	r := b.receives.first(m.pattern())
	if r != nil {
		b.receives.remove(r)
		return r
	}
	if b.abroad == nil {
		b.abroad = new(link)
	}
	b.shelf.add(b.abroad, &m, e)
	return nil
}

// Open returns the room for a message in the receive that it has matched. If it does not fit, the run fails.
func (b *Box) Open(r *Request, e *Envelope) (dst []byte, fits bool) {
	switch {
	case e.Fingerprint != r.Type.Fingerprint && e.Count > 0:
		b.Fail(Misfit{OtherType, r, e.Letter})
	case e.Count > r.Count:
		b.Fail(Misfit{TooLong, r, e.Letter})
	default:
		r.Status = Status{e.Source, e.Tag, e.Count}
		return r.Data[:e.Count*r.Type.Size], true
	}
	return nil, false
}

// Close completes a receive that has been opened and filled, or a send that is Leaving.
func (b *Box) Close(r *Request) {
	r.state.Set(delivered) // step: park.deliver
	wait.Fence()           // step: park.deliver-fence
	b.Waiter.Wake()        // step: park.deliver-wake
}
