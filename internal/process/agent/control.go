package agent

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/process/wire"
	"github.com/lockstep/lockstep/ranks"
)

// A control is a control message, which one agent sends another. One of its fields is set.
type control struct {
	from int
	// foreignVersion is set if the message is of another version of the protocol, and so cannot be read.
	foreignVersion *uint32
	// pong says that the message answers a ping, and how far its sender has got.
	pong progress

	// These fields go to the coordinator.
	Failed  *cause
	Status  *status
	Outcome *outcome

	// These fields come from the coordinator.
	Stop    *cause
	Probe   bool
	Verdict *verdict

	// Overdue goes from any agent to all: the sender's context has ended, and no verdict has followed.
	Overdue *cause
}

// coordinatorProcess is the process whose agent decides.
const coordinatorProcess = 0

func (a *Agent) send(process int, m control) {
	if process == a.process {
		m.from = process
		a.inbox = append(a.inbox, m)
		return
	}
	var body bytes.Buffer
	_ = gob.NewEncoder(&body).Encode(m) // every field can be encoded, and a buffer does not fail
	a.node.SendControl(process, wire.Control, body.Bytes())
}

func (a *Agent) sendAll(m control) {
	for process := range a.processes {
		a.send(process, m)
	}
}

// otherVersion returns why there can be no job with a process of another version.
func (a *Agent) otherVersion(m control) *cause {
	return causeOf(words.Errorf(ranks.ErrMismatch, "process %d speaks version %d of the protocol, and process %d version %d; "+
		"build all from one release of lockstep, for one byte order", m.from, *m.foreignVersion, a.process, a.Version))
}

// takeControls returns the control messages that have come in a run. After an error no more will.
func (a *Agent) takeControls(run uint64) ([]control, error) {
	frames, err := a.node.TakeControls()
	controls := a.inbox
	a.inbox = nil
	for _, f := range frames {
		m := control{from: f.From}
		switch {
		case f.Version != a.Version:
			m.foreignVersion = &f.Version
		case f.Kind == wire.Pong:
			m.pong = progressOf(&f.Head, run)
		default:
			if err := gob.NewDecoder(bytes.NewReader(f.Body)).Decode(&m); err != nil {
				a.node.Break(fmt.Errorf("%w: a control message from process %d cannot be read: %w", wire.ErrMPI, f.From, err))
				return nil, a.node.Broken()
			}
		}
		controls = append(controls, m)
	}
	return controls, err
}
