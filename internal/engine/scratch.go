package engine

import "github.com/lockstep/lockstep/internal/elem"

// keptBetweenRuns is the most scratch of one type that an idle rank keeps.
const keptBetweenRuns = 1 << 20

// A Scratch is memory that a rank reuses from call to call. The rank allocates
// it, and so touches it first, which puts it on the rank's NUMA node.
type Scratch struct {
	raw   []byte                // serves every type without pointers
	typed map[*elem.Type][]byte // the collector must know the layout of the others
	dirty []byte                // the typed memory that this call has
	typ   *elem.Type
	large bool
}

// Get returns n bytes for elements of type t, until the call ends or Get is called again.
func (s *Scratch) Get(t *elem.Type, n int) []byte {
	if n <= len(s.raw) && !t.Pointers || n == 0 {
		return s.raw[:n]
	}
	s.large = s.large || n > keptBetweenRuns
	if !t.Pointers {
		s.raw = elem.Aligned(max(n, len(elem.Pad{})), elem.Line)
		return s.raw[:n]
	}
	s.Release()
	if n > len(s.typed[t]) {
		if s.typed == nil {
			s.typed = map[*elem.Type][]byte{}
		}
		s.typed[t] = t.New(n / t.Size)
	}
	s.dirty, s.typ = s.typed[t][:n], t
	return s.dirty
}

// Release drops the user's pointers, so that what they point to can be collected.
func (s *Scratch) Release() {
	if s.typ != nil {
		s.typ.Clear(s.dirty)
		s.typ = nil
	}
}

// Trim drops memory that is too much for an idle rank to keep.
func (s *Scratch) Trim() {
	if s.large {
		*s = Scratch{}
	}
}
