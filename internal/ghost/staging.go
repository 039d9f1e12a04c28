package ghost

import (
	"sync"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
)

// This file has the staging buffers of two neighbours in one process.
//
// A buffer is held by one of them, or is in one message, and whoever receives that has it next. Every call sends
// one each way, so neither rank runs out, and neither need ever ask whether the other has finished reading.
// It also sends in lines that it has just read: see Pass in package tuning.

// A pair keeps two neighbours' buffers alive, wherever they are.
type pair struct {
	mu      sync.Mutex
	buffers []*passed
}

// A bufferID is a buffer's position among its pair's.
type bufferID uint32

// A buffer is read and written only by its holder.
type buffer struct {
	raw   []byte                // serves every type without pointers
	typed map[*elem.Type][]byte // the collector must know the layout of the others
}

// room returns n elements of type t, which are the same as last time if that asked for as many.
func (b *buffer) room(t *elem.Type, n int) []byte {
	if n*t.Size <= len(b.raw) && !t.Pointers {
		return b.raw[:n*t.Size]
	}
	return b.findRoom(t, n)
}

func (b *buffer) findRoom(t *elem.Type, n int) []byte {
	bytes := n * t.Size
	if !t.Pointers {
		b.raw = move.NewStaging((bytes + elem.Line - 1) &^ (elem.Line - 1))
		return b.raw[:bytes]
	}
	if bytes > len(b.typed[t]) {
		if b.typed == nil {
			b.typed = map[*elem.Type][]byte{}
		}
		b.typed[t] = t.New(n)
	}
	return b.typed[t][:bytes]
}

// A passed is a buffer of a pair.
type passed struct {
	buffer
	// dsts has the address of its sender's Dst, by side. The receiver reads that only if the hashes
	// in the headers are equal, so its line seldom has to cross.
	dsts [2]struct {
		_       elem.Pad
		address uintptr
	}
}

// A staging is one rank's side of a pair.
type staging struct {
	pair  *pair
	side  uint8      // 0 for the lower rank, and 1 for the higher
	known []*passed  // a copy of the pair's, so that a call reads no line that the neighbour may be writing
	made  []bufferID // by this rank
	held  []bufferID // the last to be read is the first to be sent
	// sent is where the last that it sent lies, and expected the one before.
	sent, expected uintptr
}

func stagingOf(p *pair, side uint8) staging {
	return staging{pair: p, side: side, held: elem.Padded[bufferID](usuallyPending)[:0]}
}

// take returns a buffer, which the rank then no longer holds, and room in it for n elements. dst is the call's.
func (s *staging) take(t *elem.Type, n int, dst uintptr) (id bufferID, room []byte) {
	if last := len(s.held) - 1; last >= 0 {
		id, s.held = s.held[last], s.held[:last]
	} else {
		id = s.bringIn()
	}
	b := s.buffer(id)
	b.dsts[s.side].address, room = dst, b.room(t, n)
	s.expected, s.sent = s.sent, elem.RefOf(room).Addr
	return id, room
}

// prefetch starts to fetch n bytes of the neighbour's message, so that they cross together with its header.
// That is likely to be in the buffer that the rank sent in the call before this one.
func (s *staging) prefetch(n int) {
	if n > 0 && s.expected != 0 {
		move.PrefetchForRead(s.expected, n)
	}
}

func (s *staging) bringIn() bufferID {
	s.pair.mu.Lock()
	defer s.pair.mu.Unlock()
	id := bufferID(len(s.pair.buffers))
	s.pair.buffers, s.made = append(s.pair.buffers, &elem.Padded[passed](1)[0]), append(s.made, id)
	return id
}

// keep takes a buffer that has been received.
func (s *staging) keep(id bufferID) *passed {
	s.held = append(s.held, id)
	return s.buffer(id)
}

// theirDst returns the address of the Dst of the call that has sent the rank a buffer.
func (s *staging) theirDst(id bufferID) uintptr { return s.buffer(id).dsts[1-s.side].address }

func (s *staging) buffer(id bufferID) *passed {
	if int(id) >= len(s.known) {
		s.learn()
	}
	return s.known[id]
}

func (s *staging) learn() {
	s.pair.mu.Lock()
	defer s.pair.mu.Unlock()
	s.known = append(s.known, s.pair.buffers[len(s.known):]...)
}

// reset has the rank hold the buffers that it has made, since a failed run drops the messages that some were in.
func (s *staging) reset() { s.held = append(s.held[:0], s.made...) }
