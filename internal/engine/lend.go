package engine

// This file lends the ranks' buffers to work that no schedule describes, such as I/O.
// Unlike Show it never copies, so peers may write what they are lent.

// LendBuffers is a rendezvous, after which any rank may write this dst and read this
// src, until ReclaimBuffers. No other rendezvous may come between the two.
func (m *Member) LendBuffers(dst, src []byte) {
	m.runner.Dst, m.runner.Src = dst, src
	m.lend(nil)
}

// LentDst returns the dst that a rank has lent.
func (m *Member) LentDst(rank int) []byte { return m.First(rank).Dst() }

// LentSrc returns the src that a rank has lent.
func (m *Member) LentSrc(rank int) []byte { return m.First(rank).Src() }

// ReclaimBuffers is a rendezvous, after which no peer touches the rank's buffers.
func (m *Member) ReclaimBuffers() {
	m.reclaim()
	m.Release()
}
