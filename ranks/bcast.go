package ranks

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
)

// Bcast copies root's buf to every other rank's. It is MPI_Bcast.
func Bcast[T any](c *Comm, buf []T, root int) {
	t := elem.TypeOf[T]()
	r := c.enter(callBcast, t, len(buf), nil, root)
	defer r.leave()
	dst, src := c.bcastBuffers(elem.Bytes(buf), root)
	switch {
	case len(buf) != 1 || !isWord[T](t) || !c.engine.Words:
		c.run(schedule.Bcast, t, nil, dst, src, len(buf)*t.Size, root)
	case c.rank == root:
		c.engine.Word(elem.ToWord(buf[0]), either, elem.Ref{})
	default:
		buf[0] = elem.FromWord[T](c.engine.Word(0, either, elem.RefOf(dst)))
	}
	r.finish()
}

// BcastValue returns root's v on every rank.
func BcastValue[T any](c *Comm, v T, root int) T {
	t := elem.TypeOf[T]()
	r := c.enter(callBcastValue, t, 1, nil, root)
	defer r.leave()
	if !isWord[T](t) || !c.engine.Words {
		return finished(r, bcastValue(c, v, root))
	}
	c.needRank("root", root)
	var word uint64
	if c.rank == root {
		word = elem.ToWord(v)
	}
	return finished(r, elem.FromWord[T](c.engine.Word(word, either, elem.Ref{})))
}

// Ibcast starts a [Bcast]. Until it is complete the root's buf may only be read,
// and the others' not touched. See [Request]. It is MPI_Ibcast.
func Ibcast[T any](c *Comm, buf []T, root int) Request {
	t := elem.TypeOf[T]()
	r := c.enter(callIbcast, t, len(buf), nil, root)
	defer r.leave()
	dst, src := c.bcastBuffers(elem.Bytes(buf), root)
	switch {
	case len(buf) != 1 || !isWord[T](t) || !c.engine.StartsWords():
		return c.start(schedule.Bcast, nil, dst, src, len(buf)*t.Size, root)
	case c.rank == root:
		return c.startWord(elem.ToWord(buf[0]), nil, nil)
	}
	return c.startWord(0, either, dst)
}

// isWord reports whether a T can travel in a register.
func isWord[T any](t *elem.Type) bool { return elem.FitsWord[T]() && !t.Pointers }

// either joins two words of which at most one is not zero.
func either(a, b uint64) uint64 { return a | b }

func bcastValue[T any](c *Comm, v T, root int) T {
	buf, t := values[T](c.self, 1), elem.TypeOf[T]()
	buf[0] = v
	dst, src := c.bcastBuffers(elem.Bytes(buf), root)
	c.run(schedule.Bcast, t, nil, dst, src, t.Size, root)
	return buf[0]
}

// bcastBuffers checks the root, and returns buf as what the rank writes or as what it reads.
func (c *Comm) bcastBuffers(buf []byte, root int) (dst, src []byte) {
	c.needRank("root", root)
	if c.rank == root {
		return nil, buf
	}
	return buf, nil
}
