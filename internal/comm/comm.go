// Package comm is the inside of package ranks: a team, its communicators, and the call that each rank is in.
// It knows no element's Go type. Package ranks checks a call's arguments, and passes its buffers here as bytes.
//
// A call takes one of two paths. The general one begins with [Comm.Enter], which records the call for
// reports, and ends in the communicator's [Backend]. A fast one, in fast.go, records next to nothing.
//
// A call that goes wrong panics. Its one deferred Leave then fails the run, waits until no peer is
// in the rank's buffers, and unwinds: see fail.go.
package comm

import (
	"context"

	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/team"
	"github.com/lockstep/lockstep/topo"
)

// A Comm is one rank's handle to a communicator. It has no exported field, since ranks.Comm is defined as it.
type Comm struct {
	_ elem.Pad
	*group
	_        noCopy
	original *Comm // which a copy can tell from itself
	self     *Rank
	rank     int
	began    uint64 // the engine's Seq at the start of the latest collective
	port     mail.Port
	engine   *engine.Member // which may outlive the Comm: see renewWorld
	backend  Backend        // the engine, unless the communicator spans processes
	nextSlot *uintptr       // see ExpectWord
	proposal proposal
	loans    loans
	ghosts   ghostsMade
	_        elem.Pad
}

// Valid returns c, or panics with a clear message if there is none.
func (c *Comm) Valid(method string) *Comm { return c.validOr(nilComm, method) }

// validOr is given its refusal because a call of a parameter counts for less when Go decides what to inline.
func (c *Comm) validOr(refusal func(method string) error, method string) *Comm {
	if c == nil || c.self == nil {
		panic(refusal(method))
	}
	return c
}

// Rank returns the caller's rank in c.
func (c *Comm) Rank() int { return c.rank }

// Size returns the number of ranks.
func (c *Comm) Size() int { return len(c.ranks) }

// HasRank reports whether c has such a rank.
func (c *Comm) HasRank(rank int) bool { return uint(rank) < uint(len(c.ranks)) }

// Members returns c's ranks, as ranks of the whole team.
func (c *Comm) Members() topo.Group { return c.members() }

// Grid returns c's grid.
func (c *Comm) Grid() topo.Cart { return c.grid }

// Dims returns the number of dimensions of c's grid.
func (c *Comm) Dims() int { return c.dims }

// Self returns the caller's rank, as it is in all its communicators.
func (c *Comm) Self() *Rank { return c.self }

// Engine returns the rank's side of the engine, which has its scratch whatever the backend.
func (c *Comm) Engine() *engine.Member { return c.engine }

// Backend returns what runs c's collectives.
func (c *Comm) Backend() Backend { return c.backend }

// Context returns the context of the run that c is in.
func (c *Comm) Context() context.Context {
	if c.retired.Load() {
		return team.EndedContext()
	}
	ctx := c.self.team.life.Context()
	if c.retired.Load() { // and so that may be another caller's
		return team.EndedContext()
	}
	return ctx
}
