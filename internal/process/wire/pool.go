package wire

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/elem"
)

// A Pool reuses the bodies of frames. It is not safe for concurrent use.
type Pool struct {
	free  [bits.UintSize][][]byte // by the logarithm of their capacity
	bytes int                     // the capacity of all the free bodies
}

// mostPooled is enough bytes for a few segments of a call. A burst of short frames leaves at most mostOfASize.
const mostPooled, mostOfASize = 64 << 20, 256

// Get returns n bytes that are not cleared.
func (p *Pool) Get(n int) []byte {
	if n == 0 {
		return nil
	}
	class := bits.Len(uint(max(n, elem.Line) - 1))
	free := p.free[class]
	switch {
	case n > mostPooled:
		return make([]byte, n)
	case len(free) == 0:
		return make([]byte, n, 1<<class)
	}
	b := free[len(free)-1]
	free[len(free)-1] = nil
	p.free[class], p.bytes = free[:len(free)-1], p.bytes-cap(b)
	return b[:n]
}

// Put takes back what Get returned.
func (p *Pool) Put(b []byte) {
	if class := bits.Len(uint(cap(b) - 1)); cap(b) > 0 && p.bytes+cap(b) <= mostPooled && len(p.free[class]) < mostOfASize {
		p.free[class], p.bytes = append(p.free[class], b), p.bytes+cap(b)
	}
}

// Empty drops the free bodies, so that they can be collected.
func (p *Pool) Empty() { *p = Pool{} }

// Release takes back a body, which lies in buffer unless that is nil.
func (p *Pool) Release(body []byte, buffer Buffer) {
	if buffer != nil {
		buffer.Release()
	} else {
		p.Put(body)
	}
}

// Detach moves a frame's body out of its Buffer, for a frame that may be kept for long, or left to the collector.
func (p *Pool) Detach(f *Frame) {
	if f.Buffer != nil {
		body := p.Get(len(f.Body))
		copy(body, f.Body)
		f.Buffer.Release()
		f.Body, f.Buffer = body, nil
	}
}
