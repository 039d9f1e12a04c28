package cross

import "github.com/lockstep/lockstep/internal/schedule"

// This file shares out copies.

// A move copies n bytes or, if it has counts, a box of that many.
type move struct {
	dst, src schedule.Span
	n        int
	*boxShape
}

type boxShape struct{ counts, dstStrides, srcStrides []int }

// TaskBytes is enough work to repay claiming it, and is short enough that several members can help with one frame.
const TaskBytes = 64 << 10

// Copy has the members copy n bytes between them.
func Copy(x Transport, dst, src schedule.Span, n int) {
	var all moves
	all.add(dst, src, n)
	all.share(x)
}

// moves are copies that do not depend on each other.
type moves struct {
	list  []move
	bytes int
}

// add joins a copy to the last, if that ends where it starts, and cuts it if it is long.
func (m *moves) add(dst, src schedule.Span, n int) {
	m.bytes += n
	if len(m.list) > 0 {
		last := &m.list[len(m.list)-1]
		if last.boxShape == nil && last.dst.Plus(last.n) == dst && last.src.Plus(last.n) == src && last.n+n <= TaskBytes {
			last.n += n
			return
		}
	}
	for at := 0; at < n; at += TaskBytes {
		m.list = append(m.list, move{dst: dst.Plus(at), src: src.Plus(at), n: min(TaskBytes, n-at)})
	}
}

func (m moves) share(x Transport) {
	x.Share(len(m.list), m.bytes, func(x Worker, items schedule.Range) {
		for _, c := range m.list[items.Lo:items.Hi] {
			if c.boxShape != nil {
				x.CopyBox(c.dst, c.src, c.counts, c.dstStrides, c.srcStrides)
			} else {
				x.Copy(c.dst, c.src, c.n)
			}
		}
	})
}

// shareForEach makes the moves, which are to Dst(0), to each of so many members.
func (m moves) shareForEach(x Transport, members int) {
	x.Share(len(m.list)*members, m.bytes*members, func(x Worker, items schedule.Range) {
		for i := items.Lo; i < items.Hi; i++ {
			c := &m.list[i/members]
			x.Copy(schedule.Dst(i%members).Plus(c.dst.At), c.src, c.n)
		}
	})
}
