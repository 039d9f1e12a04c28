package remote

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/internal/schedule"
)

// This file is the memory of one segment of a call, while that is under way.

// A block is memory that the node has lent. It lies in a buffer of the carrier's or, if that is nil, comes from the pool.
type block struct {
	bytes  []byte
	buffer wire.Buffer
}

// release takes a block back. The caller holds mu.
func (n *Node) release(b block) { n.pool.Release(b.bytes, b.buffer) }

// blockFor returns room for a region. One that is to be sent lies in the carrier's memory, if that has room. The caller holds mu.
func (n *Node) blockFor(r region) block {
	if r.sent && n.broken == nil {
		buffer, err := n.carrier.NewBuffer(r.bytes)
		if n.record(err); buffer != nil {
			return block{buffer.Bytes(), buffer}
		}
	}
	return block{bytes: n.pool.Get(r.bytes)}
}

// buffers are those that the ranks have brought to a call.
type buffers struct {
	typ        *elem.Type
	srcs, dsts [][]byte
}

// A segment is a program that is being run, with the memory that its spans refer to.
type segment struct {
	*buffers
	program  *program // or nil, if the segment is not in use
	step     int
	kept     []block // by region
	received []block
}

// begin starts a program.
func (s *segment) begin(n *Node, p *program) {
	s.program, s.step = p, 0
	if p.ownsRegions {
		return
	}
	n.lock()
	defer n.unlock()
	for _, r := range p.regions {
		s.kept = append(s.kept, n.blockFor(r))
	}
}

// end gives the segment's memory back.
func (s *segment) end(n *Node) {
	s.program = nil
	if len(s.kept)+len(s.received) == 0 {
		return
	}
	n.lock()
	defer n.unlock()
	for _, blocks := range [...]*[]block{&s.kept, &s.received} {
		for i, b := range *blocks {
			n.release(b)
			(*blocks)[i] = block{}
		}
		*blocks = (*blocks)[:0]
	}
}

// whole returns the memory that a span lies in.
func (s *segment) whole(at schedule.Span) []byte {
	switch i := at.Of(); {
	case at.Buffer() == schedule.InSrc:
		return s.srcs[i]
	case at.Buffer() == schedule.InDst:
		return s.dsts[i]
	case at.Buffer() == schedule.InIn:
		return s.received[i].bytes
	case s.program.ownsRegions:
		return s.program.regions[i].own
	default:
		return s.kept[i].bytes
	}
}

// body returns what a step sends.
func (s *segment) body(send *step) block {
	switch {
	case send.bytes == 0:
		return block{}
	case send.bytes > wire.Brief: // the program has made it a whole region
		return s.kept[send.data.Of()]
	}
	return block{bytes: s.whole(send.data)[send.data.At:][:send.bytes]}
}
