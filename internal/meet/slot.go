package meet

import (
	"math/bits"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/internal/wait"
)

// A Signature is what all ranks must agree on in one call.
type Signature struct{ Code, Len uint64 }

// The widths of the fields of Signature.Code, from the lowest. Whoever fills one
// has a constant that does not compile if its values outgrow it.
const (
	flagBits   = 4
	CallBits   = 7
	RootBits   = 16
	OpBits     = 5
	RecordBits = 32 // an elem.Type's ID, or a RecordID
)

// Where the fields of Signature.Code start.
const (
	CallShift   = flagBits
	RootShift   = CallShift + CallBits
	OpShift     = RootShift + RootBits
	RecordShift = OpShift + OpBits

	_ = uint(64 - RecordShift - RecordBits)
)

// Flags are raised by one rank, and reach every rank by the last stage.
type Flags uint64

const (
	// Lent says that a rank has let its peers into its own buffers, so the
	// call needs a closing rendezvous.
	Lent Flags = 1 << iota
	// Unchecked says that a rank can check its arguments only after this
	// rendezvous, so nobody may write before another.
	Unchecked
	// hasSrc and hasLongPayload stay in their slot, and say what its body is if not the payload.
	hasSrc
	hasLongPayload

	ownFlags = hasSrc | hasLongPayload
	allFlags = Lent | Unchecked | ownFlags
	_        = uint(1<<flagBits - 1 - allFlags)
)

// Inline is the most payload bytes that travel in the slot's first line.
const Inline = 24

// A Slot is what one rank tells its peers. For most calls one transfer of its
// first line synchronises, checks and delivers. Its owner writes the rest, and
// then Stamp publishes it. It holds no pointers, so it retains nobody's buffers.
type Slot struct {
	Stamp wait.Flag
	code  uint64 // Signature.Code and Flags
	len   uint64
	dst   elem.Ref
	body  [Inline / 8]uint64 // a short payload, or a lending

	// Tally is the sum of a number over the ranks that the slot speaks for. It lies in
	// the second line, so a slot whose Note is free has it there instead.
	Tally uint64
}

// A lending is a slot's body when that points elsewhere.
type lending struct {
	data elem.Ref                              // a long payload, or the rank's own src
	_    [ShownInline - 2*bits.UintSize/8]byte // so that data shown inline stays clear of note on 32-bit systems
	note uint64
}

func (s *Slot) lending() *lending { return elem.Cast[*lending](&s.body) }

// Note is the last word of the body. Unless a short payload reaches it, it holds the address of a second buffer that
// is lent, or a count of elements that are shown, or a tally.
func (s *Slot) Note() *uint64 { return &s.lending().note }

// slotSize keeps other slots out of the pair of lines that x86 fetches together.
const slotSize = len(elem.Pad{})

// NewSlots returns n zeroed slots, each on lines of its own.
func NewSlots(n int) []*Slot {
	memory, slots := elem.Aligned(n*slotSize, slotSize), make([]*Slot, n)
	for i := range slots {
		slots[i] = &elem.Typed[Slot](memory[i*slotSize:][:slotSize])[0]
	}
	return slots
}

// Room returns where to put a payload of n bytes. If the slot has no room for
// them, that is in *staging, which it grows as needed.
func (s *Slot) Room(n int, staging *[]byte) []byte {
	if n <= Inline {
		return elem.Bytes(s.body[:])[:n]
	}
	if len(*staging) < n {
		*staging = move.NewStaging(move.StagingSize(n))
	}
	return (*staging)[:n]
}

// Fill completes a slot whose payload has been put where Room said.
func (s *Slot) Fill(sig Signature, dst, payload elem.Ref) {
	if payload.Len > Inline {
		s.lending().data = payload
		sig.Code |= uint64(hasLongPayload)
	}
	s.code, s.len, s.dst = sig.Code, sig.Len, dst
}

// FillWord fills a slot whose payload is one word.
func (s *Slot) FillWord(sig Signature, dst elem.Ref, word uint64) {
	s.code, s.len, s.dst, s.body[0] = sig.Code, sig.Len, dst, word
}

// FillLent fills a slot that lets peers into the rank's own buffers. The rank
// keeps them alive.
func (s *Slot) FillLent(sig Signature, dst, src, kept elem.Ref) {
	*s.lending() = lending{data: src, note: uint64(kept.Addr)}
	s.code, s.len, s.dst = sig.Code|uint64(hasSrc), sig.Len, dst
}

// FillLike fills a slot with what another, which is published, says of its owner's call.
func (s *Slot) FillLike(other *Slot) {
	s.code, s.len, s.dst, s.body = other.code, other.len, other.dst, other.body
}

// Word returns the first word of a short payload.
func (s *Slot) Word() uint64 { return s.body[0] }

// Payload returns the payload. A short one may have bytes beyond its end.
func (s *Slot) Payload() []byte {
	if Flags(s.code)&hasLongPayload != 0 {
		return s.lending().data.Bytes()
	}
	return elem.Bytes(s.body[:])
}

// PayloadAddr returns where the payload starts.
func (s *Slot) PayloadAddr() uintptr {
	if Flags(s.code)&hasLongPayload != 0 {
		return s.lending().data.Addr
	}
	return elem.AddrOf(&s.body)
}

// Src returns the src that the slot lends.
func (s *Slot) Src() []byte { return s.lending().data.Bytes() }

// Dst returns the buffer that the slot's owner writes.
func (s *Slot) Dst() []byte { return s.dst.Bytes() }

// DstAddr returns where that starts. Unlike Dst, it may be called once the owner has let go of the buffer.
func (s *Slot) DstAddr() uintptr { return s.dst.Addr }

// Kept returns the first n bytes of the second buffer that the slot lends.
func (s *Slot) Kept(n int) []byte { return elem.Ref{Addr: uintptr(*s.Note()), Len: uintptr(n)}.Bytes() }

// A Mismatch is the panic of a member whose peer has another signature. If the two
// are equal, the peer has started a different number of calls before this one.
type Mismatch struct{ Mine, Theirs Signature }

// An Overlap is the panic of a member that sees one of the two write to memory
// that the other has passed.
type Overlap struct{ Peer int }

func (s *Slot) signature() Signature { return Signature{s.code &^ uint64(allFlags), s.len} }

// Declared is a rank's own copy of what it has put in a slot. It never reads the slot
// itself, because on AMD's CPUs a peer that has read a line has taken it away.
type Declared struct {
	Signature Signature
	Dst       elem.Ref
	Src       elem.Ref // if it is lent
	// Gathers says that a rank's src may be its own block of another's dst, as in a Gather on one shared array.
	Gathers bool
	rank    uint16
}

// clash reports whether a rank's src overlaps another's dst in a way that is not allowed.
func (d *Declared) clash(rank int, src, dst elem.Ref) bool {
	return src.Overlaps(dst) && (!d.Gathers || !src.IsBlockOf(dst, rank))
}

// PlainlyAgrees reports that Agree would not panic, of two slots that lend nothing.
func (d *Declared) PlainlyAgrees(theirs *Slot) bool {
	return d.Signature.Code == theirs.code&^uint64(hasLongPayload) && d.Signature.Len == theirs.len && !d.Dst.Overlaps(theirs.dst)
}

// Agree panics unless a peer's slot is of the same call, with buffers apart.
func (d *Declared) Agree(theirs *Slot, peer int) { // steps: check
	if d.Signature != theirs.signature() {
		panic(Mismatch{d.Signature, theirs.signature()})
	}
	if d.Dst.Overlaps(theirs.dst) || Flags(theirs.code)&hasSrc != 0 && (d.clash(int(d.rank), d.Src, theirs.dst) || d.clash(peer, theirs.lending().data, d.Dst)) {
		panic(Overlap{peer})
	}
}
