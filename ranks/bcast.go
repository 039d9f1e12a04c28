package ranks

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/move"
	"github.com/lockstep/lockstep/topo"
)

// Bcast copies root's buf to every other rank's. It is MPI_Bcast.
func Bcast[T any](c *Comm, buf []T, root int) {
	t := elem.TypeOf[T]()
	defer c.enter(callBcast, t, len(buf), nil, root).leave()
	c.bcast(t, elem.Bytes(buf), root)
	c.self.finish()
}

// BcastValue returns root's v on every rank.
func BcastValue[T any](c *Comm, v T, root int) T {
	defer c.enter(callBcastValue, elem.TypeOf[T](), 1, nil, root).leave()
	return finished(c.self, bcastValue(c, v, root))
}

func bcastValue[T any](c *Comm, v T, root int) T {
	buf := values[T](c.self, 1)
	buf[0] = v
	c.bcast(elem.TypeOf[T](), elem.Bytes(buf), root)
	return buf[0]
}

func (c *Comm) bcast(t *elem.Type, buf []byte, root int) {
	c.needRank("root", root)
	dst, src := buf, []byte(nil)
	if c.rank == root {
		dst, src = nil, buf
	}
	// Lending lets both sides copy, which staging does not, so it pays sooner.
	if !fits(t, len(buf), c.staged/2) {
		c.slices(t, nil, dst, src, len(buf)).Bcast(root)
		c.reclaim()
		return
	}

	// At each stage, the block that holds the root tells its sibling.
	m, knows := &c.meet, c.rank == root
	m.Writes(dst)
	m.Begin(0)
	for i := range m.Steps {
		s, sent := &m.Steps[i], 0
		if knows && s.Peer != topo.NoRank {
			sent = len(buf)
			m.Put(s, t, src)
		}
		m.Swap(s, sent)
		if !knows && s.Lo <= root && root < s.Hi {
			src, knows = m.In(s, len(buf)), true
		}
	}
	if c.rank != root {
		move.Copy(t, dst, src, move.Pull)
	}
}
