package meet

import "github.com/lockstep/lockstep/internal/elem"

// A slot can show data whose length its readers do not know. The last word of its
// body is then the count of elements, and the others hold the data or say where it is.

// ShownInline is the most bytes that are shown in the slot's own line.
const ShownInline = Inline - 8

// ShowInline makes room for count elements at the first step of a rendezvous, and returns it.
func (s *Step) ShowInline(count int) []byte {
	s.mine.lending().kept = uintptr(count)
	return elem.Bytes(s.mine.body[:])[:ShownInline]
}

// ShowCopy is ShowInline for n bytes that do not fit the slot.
func (s *Step) ShowCopy(n, count int) []byte {
	s.mine.lending().kept = uintptr(count)
	return s.Reserve(max(n, Inline+1))[:n]
}

// ShowAt has the current rendezvous show count elements, which the caller keeps alive.
func (m *Member) ShowAt(data []byte, count int) {
	m.Dst, m.Src, m.kept, m.lends = elem.Ref{}, elem.RefOf(data), elem.Ref{Addr: uintptr(count)}, true
}

// Shown returns what the slot shows. If that is short, it has bytes beyond its end.
func (s *Slot) Shown() (data []byte, count int) {
	if Flags(s.code)&hasSrc != 0 {
		return s.Src(), int(s.lending().kept)
	}
	return s.Payload(), int(s.lending().kept)
}
