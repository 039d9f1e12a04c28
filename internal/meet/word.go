package meet

import "github.com/lockstep/lockstep/internal/elem"

// Word is a whole rendezvous that carries one word in a register, for two members
// or more. At each stage it joins the halves' words by op, if there is one, so the
// plan must be aligned unless the bracketing does not matter. It declares that the
// call writes dst.
func (m *Member) Word(word uint64, op func(left, right uint64) uint64, dst elem.Ref) uint64 {
	m.Begin(0)
	for i := range m.steps {
		s := &m.steps[i]
		mine := s.mine[m.Seq&1]
		mine.FillWord(m.Signature, dst, word)
		theirs := m.cross(s, mine)
		switch {
		case op == nil:
		case s.left:
			word = op(word, theirs.Word())
		default:
			word = op(theirs.Word(), word)
		}
	}
	return word
}
