package ranks

import "github.com/lockstep/lockstep/internal/elem"

// keptBetweenRuns is the most scratch of one type that an idle rank keeps.
const keptBetweenRuns = 1 << 20

// A scratch is memory that a rank reuses from call to call. The rank allocates
// it, and so touches it first, which puts it on the rank's NUMA node.
type scratch struct {
	raw   []byte                // serves every type without pointers
	typed map[*elem.Type][]byte // the collector must know the layout of the others
	dirty []byte                // the typed memory that this call has
	typ   *elem.Type
	large bool
}

// get returns n bytes for elements of type t, until the call ends or asks again.
func (s *scratch) get(t *elem.Type, n int) []byte {
	if n <= len(s.raw) && !t.Pointers {
		return s.raw[:n]
	}
	s.large = s.large || n > keptBetweenRuns
	if !t.Pointers {
		s.raw = elem.Aligned(max(n, len(elem.Pad{})), elem.Line)
		return s.raw[:n]
	}
	s.release()
	if n > len(s.typed[t]) {
		if s.typed == nil {
			s.typed = map[*elem.Type][]byte{}
		}
		s.typed[t] = t.New(n / t.Size)
	}
	s.dirty, s.typ = s.typed[t][:n], t
	return s.dirty
}

// release drops the user's pointers, so that what they point to can be collected.
func (s *scratch) release() {
	if s.typ != nil {
		s.typ.Clear(s.dirty)
		s.typ = nil
	}
}

func (s *scratch) trim() {
	if s.large {
		*s = scratch{}
	}
}

// values returns n elements of scratch, where a value can be lent without escaping.
func values[T any](r *rank, n int) []T {
	return elem.TypedN[T](r.temp.get(elem.TypeOf[T](), n*elem.Size[T]()), n)
}
