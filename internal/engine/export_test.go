package engine

import "slices"

func (m *Member) RepaysAdopting(srcBytes int) bool { return m.repaysAdopting(srcBytes) }

// Adopts reports whether the program of the member's last call adopts any staging.
func (m *Member) Adopts() bool {
	return slices.ContainsFunc(m.Program(m.Signature).instructions, func(in instruction) bool { return in.action == adopt })
}
