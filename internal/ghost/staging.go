package ghost

import (
	"sync/atomic"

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
	// made has the buffers that each side has brought in. That side replaces its list by a longer one.
	made [2]atomic.Pointer[[]*buffer]
}

// A bufferID is twice a buffer's position in its maker's list, plus that maker's side.
type bufferID uint32

// A buffer is read and written only by its holder.
type buffer struct {
	raw   []byte                // serves every type without pointers
	typed map[*elem.Type][]byte // the collector must know the layout of the others
}

// room returns n elements of type t, which are the same as last time if that asked for as many.
func (b *buffer) room(t *elem.Type, n int) []byte {
	bytes := n * t.Size
	if !t.Pointers {
		if bytes > len(b.raw) {
			b.raw = move.NewStaging((bytes + elem.Line - 1) &^ (elem.Line - 1))
		}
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

// A staging is one rank's side of a pair.
type staging struct {
	pair *pair
	side bufferID // 0 for the lower rank, and 1 for the other
	made []*buffer
	held []bufferID // the last to be read is the first to be sent
}

// take returns a buffer, which the rank then no longer holds.
func (s *staging) take() bufferID {
	if last := len(s.held) - 1; last >= 0 {
		id := s.held[last]
		s.held = s.held[:last]
		return id
	}
	s.made = append(s.made, &elem.Padded[buffer](1)[0])
	s.pair.made[s.side].Store(new(s.made))
	return 2*bufferID(len(s.made)-1) + s.side
}

// keep takes a buffer that has been received.
func (s *staging) keep(id bufferID) { s.held = append(s.held, id) }

func (s *staging) buffer(id bufferID) *buffer { return (*s.pair.made[id%2].Load())[id/2] }

// reset has the rank hold the buffers that it has made, since a failed run drops the messages that some were in.
func (s *staging) reset() {
	s.held = s.held[:0]
	for i := range s.made {
		s.keep(2*bufferID(i) + s.side)
	}
}
