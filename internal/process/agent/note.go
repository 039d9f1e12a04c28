package agent

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/ranks"
)

// A note is what one agent tells another. One of its fields is set.
type note struct {
	from int
	// stranger says that it is of this other version, and so cannot be read.
	stranger *uint32
	// pong says that it answers a ping, and how far its sender has got.
	pong progress

	// These go to the chair.
	Failed  *cause
	Pulse   *pulse
	Account *account

	// These come from it.
	Stop    *cause
	Probe   bool
	Verdict *verdict

	// This goes from any agent to all: its context has ended, and no verdict has followed.
	Overdue *cause
}

// chairProcess is the process whose agent decides.
const chairProcess = 0

func (a *Agent) tell(process int, n note) {
	if process == a.process {
		n.from = process
		a.inbox = append(a.inbox, n)
		return
	}
	var body bytes.Buffer
	_ = gob.NewEncoder(&body).Encode(n) // every field can be encoded, and a buffer does not fail
	a.node.Tell(process, wire.Note, body.Bytes())
}

func (a *Agent) tellAll(n note) {
	for process := range a.processes {
		a.tell(process, n)
	}
}

// otherVersion returns why there can be no job with a stranger.
func (a *Agent) otherVersion(n note) *cause {
	return causeOf(words.Errorf(ranks.ErrMismatch, "process %d speaks version %d of the protocol, and process %d version %d; "+
		"build all from one release of lockstep, for one byte order", n.from, *n.stranger, a.process, a.Version))
}

// takeNotes returns those that have come in a run. After an error no more will.
func (a *Agent) takeNotes(run uint64) ([]note, error) {
	frames, err := a.node.TakeNotes()
	notes := a.inbox
	a.inbox = nil
	for _, f := range frames {
		n := note{from: f.From}
		switch {
		case f.Version != a.Version:
			n.stranger = &f.Version
		case f.Kind == wire.Pong:
			n.pong = progressOf(&f.Head, run)
		default:
			if err := gob.NewDecoder(bytes.NewReader(f.Body)).Decode(&n); err != nil {
				a.node.Break(fmt.Errorf("%w: a note from process %d cannot be read: %w", wire.ErrMPI, f.From, err))
				return nil, a.node.Broken()
			}
		}
		notes = append(notes, n)
	}
	return notes, err
}
