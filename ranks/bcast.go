package ranks

import (
	"github.com/lockstep/lockstep/internal/comm"
	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/schedule"
)

// Bcast copies root's buf to every other rank's. It is MPI_Bcast.
func Bcast[T any](c *Comm, buf []T, root int) {
	var caller uint64
	if len(buf) == 1 {
		caller = c.core().ExpectWord()
	}
	t := elem.Known[T]()
	if t == nil { // TypeOf is not inlined
		t = elem.TypeOf[T]()
	}
	dst, src := c.bcastBuffers(elem.ViewOf(buf), root)
	if len(buf) == 1 && isWord[T](t) && c.takesWords() && c.hasRank(root) {
		c.core().WordOfSlices(caller, codeOf(kind.Bcast, t, 0, root), either, dst, src)
		return
	}
	if uint(root) < MaxRanks && c.core().Repeat(codeOf(kind.Bcast, t, 0, root), dst, src, nil) {
		return
	}
	r := c.enter(kind.Bcast, t, len(buf), nil, root)
	defer r.Leave()
	c.needRoot(root)
	r.Run(schedule.Bcast, nil, dst.Bytes(), src.Bytes())
	r.Finish()
}

// BcastValue returns root's v on every rank. A string of any length reaches other
// processes too, unlike the other types that hold pointers.
func BcastValue[T any](c *Comm, v T, root int) T {
	caller := c.core().ExpectWord()
	t := elem.TypeOf[T]()
	if !isWord[T](t) || !c.takesWords() || !c.hasRank(root) {
		return bcastValue(c, v, t, root)
	}
	var word uint64
	if c.rank() == root {
		word = elem.ToWord(v)
	}
	return elem.FromWord[T](c.core().Word(caller, codeOf(kind.BcastValue, t, 0, root), word, either))
}

func bcastValue[T any](c *Comm, v T, t *elem.Type, root int) T {
	r := c.enter(kind.BcastValue, t, 1, nil, root)
	defer r.Leave()
	c.needRoot(root)
	if c.core().CopiesString() {
		return comm.Finished(r, elem.Cast[T](c.core().BcastString(elem.Cast[string](v))))
	}
	buf := values[T](r, 1)
	buf[0] = v
	dst, src := c.bcastBuffers(elem.ViewOf(buf), root)
	r.Run(schedule.Bcast, nil, dst.Bytes(), src.Bytes())
	return comm.Finished(r, buf[0])
}

// Ibcast starts a [Bcast]. Until it is complete the root's buf may only be read,
// and the others' not touched. See [Request]. It is MPI_Ibcast.
func Ibcast[T any](c *Comm, buf []T, root int) Request {
	t := elem.TypeOf[T]()
	dst, src := c.bcastBuffers(elem.ViewOf(buf), root)
	if len(buf) == 1 && isWord[T](t) && c.startsWords() && c.hasRank(root) {
		return Request(c.core().StartWord(codeOf(kind.Ibcast, t, 0, root), either, dst, src))
	}
	if uint(root) < MaxRanks {
		if request, started := c.core().Restart(codeOf(kind.Ibcast, t, 0, root), dst, src, nil); started {
			return Request(request)
		}
	}
	r := c.enter(kind.Ibcast, t, len(buf), nil, root)
	defer r.Leave()
	c.needRoot(root)
	return start(r, schedule.Bcast, nil, dst.Bytes(), src.Bytes())
}

// bcastBuffers returns buf as what the rank writes or as what it reads.
func (c *Comm) bcastBuffers(buf elem.View, root int) (dst, src elem.View) {
	if c.is(root) {
		return elem.View{}, buf
	}
	return buf, elem.View{}
}

// either joins two words of which at most one is not zero.
func either(a, b uint64) uint64 { return a | b }
