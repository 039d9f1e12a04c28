package comm

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/lockstep/lockstep/internal/team"
)

// Run implements ranks.Run. A refusal is what is wrong with the options.
func Run(ctx context.Context, n int, f func(*Comm) error, c *Config, refusal error) (err error) {
	if refusal = cmp.Or(c.complete(n), refusal); refusal != nil {
		return failureOf("NewTeam", refusal)
	}
	c.Transient = c.Pinning != team.PinAlways && c.CPUs == nil && c.Join == nil
	if n == 0 && c.CPUs == nil {
		n = team.DefaultSize()
	}
	pool := sparesFor(n, c)
	var t *Team
	if pool != nil {
		t, _ = pool.Get().(*Team)
	}
	if t != nil && t.config.Row == c.Row {
		t.life.Spin = c.Spin
		t.renewWorld()
	} else if t, err = NewTeam(n, c, nil); err != nil {
		return err
	}
	defer func() {
		if t != nil {
			_ = t.Close() // it has stopped running
		}
	}()
	err = t.Run(ctx, f)
	if err == nil && pool != nil && t.retireWorld() {
		pool.Put(t)
		t = nil
	}
	return err
}

// spares has, by size, the teams of default runs and of unpinned ones that have ended. Each later run gets a new
// communicator, so a Comm that outlives its run never reaches into another's.
var spares [257][team.PinNever + 1]sync.Pool

// sparesFor returns the pool of teams that suit a run, or nil.
func sparesFor(n int, c *Config) *sync.Pool {
	d := team.Defaults()
	usual := c.Eager == DefaultEager && c.Profile == nil && c.Described == nil && c.Patience == d.Patience && c.Company == d.Company
	if !c.Transient || !usual || n >= len(spares) {
		return nil
	}
	return &spares[n][c.Pinning]
}

// retireWorld cuts the team's communicator off from it, and reports whether the team may serve
// another run. It may not if the user can have a Request, or another communicator.
func (t *Team) retireWorld() bool {
	if t.contexts.Load() > 0 || slices.ContainsFunc(t.ranks, func(r *Rank) bool { return r.box.HasStarted() }) {
		return false
	}
	for _, r := range t.ranks {
		r.world.original = nil
	}
	t.ranks[0].world.retired.Store(true)
	return true
}

// renewWorld gives the ranks new handles to all that the retired ones had.
func (t *Team) renewWorld() {
	old, comms := t.ranks[0].world.group, make([]Comm, t.Size())
	g := &group{
		ranks: old.ranks, ids: old.ids, own: old.own, comms: make([]*Comm, len(comms)), grid: old.grid, dims: old.dims,
		mail: old.mail, name: old.name, members: old.members,
	}
	for id, r := range t.ranks {
		g.bind(&comms[id], id, r.world.engine)
		r.world = &comms[id]
	}
}
