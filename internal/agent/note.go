package agent

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/lockstep/lockstep/internal/wire"
)

// A note is what one agent tells another. One of its fields is set.
type note struct {
	from int
	// stranger says that it is of this other version, and so cannot be read.
	stranger *uint32

	// These go to the chair.
	Hello   *hello
	Failed  *cause
	Pulse   *pulse
	Account *account

	// These come from it.
	Deal    *deal
	Stop    *cause
	Probe   bool
	Verdict *verdict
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
	a.node.SendNote(process, body.Bytes())
}

func (a *Agent) tellAll(n note) {
	for process := range a.processes {
		a.tell(process, n)
	}
}

// takeNotes returns those that have come. After an error no more will.
func (a *Agent) takeNotes() ([]note, error) {
	frames, err := a.node.TakeNotes()
	notes := a.inbox
	a.inbox = nil
	for _, f := range frames {
		n := note{from: f.From}
		if f.Version != a.Version {
			n.stranger = &f.Version
		} else if err := gob.NewDecoder(bytes.NewReader(f.Body)).Decode(&n); err != nil {
			return nil, fmt.Errorf("%w: a note from process %d cannot be read: %w", wire.ErrMPI, f.From, err)
		}
		notes = append(notes, n)
	}
	return notes, err
}
