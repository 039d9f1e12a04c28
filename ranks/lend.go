package ranks

import (
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/kernel"
	"github.com/lockstep/lockstep/internal/sliced"
)

// A collective takes one of two paths, and all its ranks take the same. Small
// data is copied into the slots, and one rendezvous is the whole call. Otherwise
// ranks lend their buffers, meet, work in each other's memory, and meet again.

// fits reports whether n bytes of type t may go through the slots, given a
// limit. The collector could not see pointers there.
func fits(t *elem.Type, n, limit int) bool { return n <= limit && (!t.Pointers || n == 0) }

// lend starts the second path. The caller ends it with reclaim.
func (c *Comm) lend(dst, src []byte) {
	c.self.call.dst, c.self.call.src = dst, src
	c.guard.Enter()
	c.meet.Writes(dst)
	c.meet.Lend(src, nil)
}

// reclaim returns once no peer will touch the rank's buffers again.
func (c *Comm) reclaim() {
	c.meet.Sync()
	c.guard.Exit()
}

// slices lends dst and src to a job on a vector of n bytes.
func (c *Comm) slices(t *elem.Type, k *kernel.Kernel, dst, src []byte, n int) *sliced.Job {
	j := &c.job
	if j.Part == nil {
		j.Part, j.Peers = c.plan().Part(c.rank), (*peers)(c)
	}
	j.Type, j.Kernel, j.Len, j.Sizes = t, k, n, c.self.team.sizes
	c.lend(dst, src)
	return j
}

// peers is a communicator as a sliced job sees it.
type peers Comm

func (p *peers) Open(partials []byte) {
	p.meet.Lend(p.self.call.src, partials)
	p.meet.Sync()
}

func (p *peers) Meet()                           { p.meet.Sync() }
func (p *peers) Check()                          { p.guard.Check() }
func (p *peers) Scratch(n int) []byte            { return p.self.work.get(p.job.Type, n) }
func (p *peers) Src(rank, lo, hi int) []byte     { return p.meet.Src(rank)[lo:hi] }
func (p *peers) Partial(rank, lo, hi int) []byte { return p.meet.Extra(rank, hi)[lo:] }
func (p *peers) Dst(rank, lo, hi int) []byte     { return p.meet.Dst(rank).Bytes()[lo:hi] }
