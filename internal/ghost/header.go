package ghost

import "github.com/lockstep/lockstep/internal/mail"

// A Signature is what neighbours must agree on.
type Signature struct {
	Plan   uint32 // its Number
	Type   uint32 // its ID in one process, and a part of its Fingerprint between two
	Number uint16 // of the call, among the plan's
	Verb   Verb
	Op     uint8 // its Code
}

// A Mismatch is the panic of a rank whose neighbour is in another call or, if the signatures are equal, has the same Dst.
type Mismatch struct {
	Neighbor     int  // in the team
	Crossed      bool // it is in another process
	Ours, Theirs Signature
}

// A header is a whole message in one process, and the start of one between two. It is a signature, a buffer's ID and a hash
// of the call's Dst, in two words. A word that was stored field by field could be loaded only after the data before it had crossed.
type header mail.Note

const headerBytes = 16

// The hash has the last bits of a header. It leaves 20 for the ID, and a pair has only two buffers for each pending call.
const hashShift = 52

func headerOf(plan, typeNumber uint32, number uint16, v Verb, op uint8) header {
	return header{uint64(plan)<<32 | uint64(typeNumber), uint64(number)<<16 | uint64(v)<<8 | uint64(op)}
}

func (h header) signature() Signature {
	return Signature{uint32(h.First >> 32), uint32(h.First), uint16(h.Second >> 16), Verb(h.Second >> 8), uint8(h.Second)}
}

func (h header) agreesWith(other header) bool {
	return h.First == other.First && uint32(h.Second) == uint32(other.Second)
}

// withType returns h with another number for its type.
func (h header) withType(number uint32) header {
	return header{h.First>>32<<32 | uint64(number), h.Second}
}

// withBuffer returns h, which has no buffer, with one.
func (h header) withBuffer(id bufferID) header { return header{h.First, h.Second | uint64(id)<<32} }

func (h header) buffer() bufferID { return bufferID(h.Second & (1<<hashShift - 1) >> 32) }

// withDst returns h, which has no hash, with that of an address.
func (h header) withDst(address uintptr) header {
	const golden = 0x9e3779b97f4a7c15
	return header{h.First, h.Second | uint64(address)*golden>>hashShift<<hashShift}
}

func (h header) mayShareDst(other header) bool { return h.Second>>hashShift == other.Second>>hashShift }
