package comm

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/lockstep/lockstep/internal/arrayfile"
	"github.com/lockstep/lockstep/internal/elem"
	"github.com/lockstep/lockstep/internal/engine"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/internal/meet"
	"github.com/lockstep/lockstep/internal/schedule"
	"github.com/lockstep/lockstep/internal/schedule/halo"
	"github.com/lockstep/lockstep/topo"
)

// This file is all that a team knows of other processes. Package agent implements Processes, and package remote a Backend.

// A Backend runs the collectives of one rank of one communicator. An [engine.Member] is the Backend of a
// communicator in one process, and has each method's description.
type Backend interface {
	Run(a schedule.Algorithm, d engine.Data)
	RunShares(a schedule.Algorithm, d engine.Data, own, claimed int) (start int)
	RunParts(d engine.Data, table []elem.Ref) (found bool)
	NewFaces(block *halo.Block, size int) *halo.Faces
	RunHalo(t *elem.Type, block []byte, h *engine.Halo)
	BeginExchange(e *engine.Exchange) (elements uint, own int)
	EndExchange(e *engine.Exchange, room []byte)
	WriteArray(layout *arrayfile.Layout, w io.WriterAt, block []byte) error
	ReadArray(layout *arrayfile.Layout, r io.ReaderAt, block []byte) error

	Sync()
	Same(word uint64) bool
	GatherToLeader(dst, src []byte)

	Start(a schedule.Startable, d engine.Data, h *engine.Halo) (ticket uint64)
	Advance(ticket uint64, attending bool) bool
	Finished(ticket uint64) bool
	Drain()
}

// Processes is the rest of a team whose ranks lie in several processes.
type Processes interface {
	// Run and Close stand in for the team's, and are collective. A refusal is why this process cannot run f.
	Run(ctx context.Context, f func(*Comm) error, refusal error) error
	Close() error
	// Span returns the backends of a communicator's members in this process, given all its ranks' numbers in the team.
	Span(context uint64, ids []int, grid topo.Cart, members []*Comm) []Backend

	// Send starts a send from rank source of its group. It may buffer so many bytes, or none if that is negative.
	Send(box *mail.Box, r *mail.Request, source, buffered int)
	// Deliver goes on with a receive that has matched a message from another process.
	Deliver(box *mail.Box, r *mail.Request, e *mail.Envelope)
	// Progress does what a waiting rank can. spans says that the rank's own call needs other processes.
	Progress(id int, spans bool)
	// Sleeping says that a rank has fallen asleep, and so no longer polls.
	Sleeping()
	// Drain returns, in a failed run, once no message is being copied.
	Drain()
}

// A Place is one process's part of a team.
type Place struct {
	Processes // or nil, in a team of one process
	// This is number Process of Count. Its ranks start at First, and the team has Size.
	Process, Count, First, Size int
	// Remark says what the user should know about its CPUs. Coreless says that others have all its cores.
	Remark   string
	Coreless bool
	// Moving is the ranks' [wait.Waiter.Moving].
	Moving *atomic.Bool
}

// Declare counts one step of the rank's call on a communicator that spans processes. It returns what all
// ranks must agree on, in terms that every process shares.
func (c *Comm) Declare(started bool) (s meet.Signature, fingerprint uint64) {
	c.engine.CountCall(started)
	// A type's number is the process's own, so the record's width takes its place.
	now, s := &c.self.Call, c.engine.Signature
	s.Code &= 1<<meet.RecordShift - 1
	if now.Op != nil {
		s.Code |= uint64(uint32(now.Op.Width)) << meet.RecordShift
	}
	if now.Type != nil {
		c.NeedPlain(now.Type)
		fingerprint = now.Type.Fingerprint
	}
	return s, fingerprint
}

// NeedPlain checks that elements can be used on c.
func (c *Comm) NeedPlain(t *elem.Type) { // steps: check
	if t.Pointers && c.spans && !c.CopiesString() {
		Reject("%s holds pointers, and the communicator spans processes; encode it, and pass bytes to any call "+
			"or one string to BcastValue or AllgatherValue, or else use the Comm that Local returns", t.Name)
	}
}

// NeedSharedMemory refuses a call that shares memory, unless all c's ranks can.
func (c *Comm) NeedSharedMemory() { // steps: check
	if c.spans {
		Reject("the communicator spans processes, which share no memory; use the Comm that Local returns")
	}
}
