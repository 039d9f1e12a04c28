package mail

import "github.com/lockstep/lockstep/internal/elem"

// This file carries messages of the library's own between the ranks of a process. Their group has no others between those.

// A Note is such a message. It fills a cell, and is passed in registers.
type Note struct{ First, Second uint64 }

// NoteType is that of a receive which is posted for a Note.
var NoteType = elem.TypeOf[Note]()

// SendNote is [Box.Buffer] and [Box.Flush] for a Note. It buffers that whatever Eager
// is, and however many are in flight. So the caller must bound those itself.
func (p *Port) SendNote(note Note, to, tag int) {
	b := p.Box
	l := b.linkTo(p.Group.Boxes[to])
	if l.free == 0 {
		b.makeRoom(l, inlineBytes)
	}
	if l.free == 0 {
		l.spills++
	}
	c := l.tail
	c.context, c.source, c.tag, c.typeID, c.count = p.Group.Context, uint16(p.Source), tag, NoteType.ID, 1
	c.body[0], c.body[1] = note.First, note.Second
	b.send(l, l.takeSlot())
	b.Flush()
}

// TakeNote is [Box.Take] for a Note.
func (p *Port) TakeNote(from, tag int) (_ Note, taken bool) {
	b := p.Box
	l := b.clearLink(p.Group.Boxes[from])
	if l == nil || !l.hasNext() && !b.comesSoon(l) {
		return Note{}, false
	}
	c := l.head
	if c.context != p.Group.Context || c.tag != tag {
		return Note{}, false
	}
	note := Note{c.body[0], c.body[1]}
	l.release(&c.message)
	l.advance()
	b.Balance--
	b.expectSend(nil, l)
	return note, true
}
