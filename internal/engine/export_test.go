package engine

import "slices"

func (m *Member) RepaysOwning(srcBytes int) bool { return m.repaysOwning(srcBytes) }

// Owns reports whether the program of the member's last call takes ownership of any staging.
func (m *Member) Owns() bool {
	return slices.ContainsFunc(m.recorder.instructions, func(in instruction) bool { return in.action == takeOwnership })
}
