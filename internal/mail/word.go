package mail

import (
	"encoding/binary"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/wait"
)

// A Word is the data of the commonest short message.
type Word = [8]byte

// A Port is a rank's box, as one communicator uses it.
type Port struct {
	Box    *Box
	Group  *Group
	Source int // the rank's number in the group
}

// A Swap says how far [Port.Swap] has got.
type Swap uint8

// The results of Swap.
const (
	NotBegun    Swap = iota // and nothing has been sent or received
	NotReceived             // and src, if any, has been sent
	Swapped
)

// Swap sends from src and receives at dst, either of which may be nil. Each starts count
// elements of a type with no pointers. It also returns the count of a message received.
// If it has both, it begins a swap, which the caller must end.
func (p *Port) Swap(t *elem.Type, dst, src *byte, count, from, to, tag int) (Swap, int) {
	b, n := p.Box, count*t.Size
	if src != nil {
		b.BeginSwap(dst)
		if !b.Buffer(p.Group, p.Source, to, tag, t, elem.BytesAt(src, n), count) {
			return NotBegun, 0
		}
	}
	if dst == nil {
		b.Flush()
	} else if status, taken := b.Take(p.Group, from, tag, t, elem.BytesAt(dst, n), count); taken {
		return Swapped, status.Count
	}
	return NotReceived, 0
}

// SwapWord is Swap for one word. It takes only a message of just that length.
//
// It is [Box.Buffer], [Box.Flush] and [Box.Take] with all that a word does not need left
// out, since here the instructions take as long as the transfer. For that reason the word
// goes by package binary, where [elem.GetWord] and [elem.PutWord] would take four more.
func (p *Port) SwapWord(t *elem.Type, dst, src *Word, count, from, to, tag int) Swap {
	b := p.Box
	var out, in *link
	if src != nil {
		receiver := p.Group.Boxes[to]
		if receiver == nil {
			return NotBegun
		}
		out = *b.routes.recentFor(receiver)
		if out == nil || out.receiver != receiver || out.free == 0 || b.Eager < len(src) {
			return NotBegun
		}
		c, word, slot := out.tail, binary.NativeEndian.Uint64(src[:]), out.takeSlot()
		c.context, c.source, c.tag, c.typeID, c.count = p.Group.Context, uint16(p.Source), tag, t.ID, count
		c.body[0], c.body[1] = word, uint64(elem.AddrOf(dst))
		b.BeginSwap(elem.Cast[*byte](dst))
		b.Balance++
		mustFind := out.publish(slot) // step: link.word-publish
		if mustFind {
			out.findFree()
		}
		streaming := out.renewSpare()
		if streaming {
			out.spare.prefetch()
		}
	}
	if dst != nil {
		in = b.clearLink(p.Group.Boxes[from])
	}
	if out != nil {
		switch {
		case in == nil:
		case b.Waiter.Tuning.Delay > 0:
			wait.Delay(b.Waiter.Tuning.Delay)
		default:
			in.head.seq.Load() // so that the two lines cross together
		}
		wait.Fence() // step: link.word-fence
		if out.state.Load() != watched || !out.receiver.Waiter.Awake() {
			out.alert() // step: link.word-alert
		}
	}
	if in == nil { // apart, since an atomic load takes more instructions in the middle of a test
		return NotReceived
	}
	if !in.hasNext() && !b.comesSoon(in) {
		return NotReceived
	}
	c := in.head
	if c.context != p.Group.Context || c.tag != tag || c.typeID != t.ID || c.count != count {
		return NotReceived
	}
	if c.slot >= spilled || c.body[1] == uint64(elem.AddrOf(dst)) {
		return p.takeWord(t, dst, count, from, tag)
	}
	binary.NativeEndian.PutUint64(dst[:], c.body[0])
	in.releaseSlot(c.slot)
	in.advance() // step: mail.word-take
	b.Balance--
	if out != nil {
		out.expectSend()
	} else {
		b.expectSend(nil, in)
	}
	return Swapped
}

// takeWord ends SwapWord by [Box.Take], for a message that has no slot or may share the rank's dst.
func (p *Port) takeWord(t *elem.Type, dst *Word, count, from, tag int) Swap {
	if _, taken := p.Box.Take(p.Group, from, tag, t, dst[:], count); taken {
		return Swapped
	}
	return NotReceived
}
