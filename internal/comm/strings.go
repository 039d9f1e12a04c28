package comm

import (
	"runtime"

	"github.com/lockstep/lockstep/internal/comm/kind"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/tuning"
)

// This file carries strings between processes, where their pointers mean nothing: first the lengths, and
// then the bytes. Both steps have the signature and the type of the user's call, so a mismatch shows in the first.

// CopiesString reports whether the rank's call must go by [Comm.BcastString] or [Comm.AllgatherString].
func (c *Comm) CopiesString() bool {
	now := &c.self.Call
	return c.spans && (now.Kind == kind.BcastValue || now.Kind == kind.AllgatherValue) && now.Type.IsString
}

// BcastString returns the root's s.
func (c *Comm) BcastString(s string) string {
	length := []int{len(s)}
	c.bcastBytes(elem.Bytes(length))
	switch {
	case length[0] == 0:
		return ""
	case c.rank == c.self.Call.Root:
		c.bcastBytes([]byte(s))
		return s
	}
	bytes := make([]byte, length[0])
	c.bcastBytes(bytes)
	return string(bytes)
}

func (c *Comm) bcastBytes(buf []byte) {
	d := engine.Data{Type: elem.TypeOf[byte](), Dst: buf, Bytes: len(buf), Root: c.self.Call.Root}
	if c.rank == d.Root {
		d.Dst, d.Src = nil, buf
	}
	c.backend.Run(schedule.Bcast, d)
}

// AllgatherString sets all to every rank's s.
func (c *Comm) AllgatherString(all []string, s string) {
	e := c.engine.NewExchange(1)
	e.Varying = schedule.Varying{Collective: tuning.Allgather, Root: schedule.Everyone, Size: 1, WantsCounts: true}
	e.FindSenders(c.rank, c.Size())
	own := []byte(s)
	e.Type, e.Capacity, e.Parcels[0] = elem.TypeOf[byte](), elem.Ref{}, engine.Parcel{Data: elem.RefOf(own), Count: len(own)}
	n, _ := c.backend.BeginExchange(e)
	bytes := make([]byte, n)
	c.backend.EndExchange(e, bytes)
	runtime.KeepAlive(own)
	for rank, length := range e.Counts {
		all[rank], bytes = string(bytes[:length]), bytes[length:]
	}
}
