package meet

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/wait"
)

// A Signature is what all ranks must agree on in one call.
type Signature struct{ Code, Len uint64 }

// The fields of Signature.Code, from the lowest bit. The flags ride below them.
const (
	CallShift   = 3
	RootShift   = CallShift + 7
	OpShift     = RootShift + 16
	RecordShift = OpShift + 6 // the 32 bits of an elem.Type's ID, or of a RecordID
)

const _ = uint(64 - 32 - RecordShift)

// Flags are raised by one rank, and reach every rank by the last stage.
type Flags uint64

const (
	// Lent says that a rank has let its peers into its own buffers, so the
	// call needs a closing rendezvous.
	Lent Flags = 1 << iota
	// Doubt says that a rank can check its arguments only after this
	// rendezvous, so nobody may write before another.
	Doubt
	// hasSrc is local to one slot, and says that it holds src and not a payload.
	hasSrc

	allFlags = Lent | Doubt | hasSrc
)

// Inline is the most payload bytes that travel in the slot's own line.
const Inline = 24

// A line is the part of a slot that crosses between cores: one transfer
// synchronises, checks and delivers. Its owner writes the rest, and then seq
// publishes it. It holds no pointers, so it retains nobody's buffers.
type line struct {
	seq  wait.Flag
	code uint64 // Signature.Code and Flags
	len  uint64
	dst  elem.Ref
	body [Inline / 8]uint64 // a short payload, or a lending
}

// A lending is a line's body when that points elsewhere.
type lending struct {
	src   elem.Ref // a long payload, or the rank's own buffer
	extra uintptr  // a second buffer, whose length the readers know
}

func (l *line) inline() []byte    { return elem.Bytes(l.body[:]) }
func (l *line) lending() *lending { return elem.Cast[*lending](&l.body) }

func (l *line) payload(n int) []byte {
	if n <= Inline {
		return l.inline()[:n]
	}
	return l.lending().src.Bytes()[:n]
}

// slotSize keeps other slots out of the pair of lines that x86 fetches together.
const slotSize = len(elem.Pad{})

// newSlots returns zeroed lines for both turns of so many stages.
func newSlots(stages int) [][2]*line {
	memory := elem.Aligned(2*stages*slotSize, slotSize)
	slots := make([][2]*line, stages)
	for i := range 2 * stages {
		slots[i/2][i%2] = &elem.Typed[line](memory[i*slotSize:][:slotSize])[0]
	}
	return slots
}
