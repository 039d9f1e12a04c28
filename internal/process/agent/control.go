package agent

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"reflect"

	"github.com/lockstep/lockstep/internal/diagnose/words"
	"github.com/lockstep/lockstep/internal/process/remote"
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

func (m control) isOfSweep() bool { return m.Probe || m.Status != nil }

// coordinatorProcess is the process whose agent decides.
const coordinatorProcess = 0

func (a *Agent) send(process int, m control) {
	if process == a.process {
		m.from = process
		a.inbox = append(a.inbox, m)
		return
	}
	a.node.SendControl(process, wire.Control, m.encode())
}

// The first byte of a body says what follows. A new gob coder takes far longer than a short run,
// so the messages of a run that works, and those of a long wait, do without one.
const (
	anyControl   byte = iota // a gob
	plainOutcome             // the Balance of an outcome that says nothing else
	plainVerdict             // nothing: the run has worked
	probe                    // nothing
	plainStatus              // the numbers of a status that lists no message
)

func (m control) encode() []byte {
	switch {
	case m.Outcome != nil && m.Outcome.isPlain():
		return pack(plainOutcome, int64(m.Outcome.Balance))
	case m.Verdict != nil && reflect.ValueOf(m.Verdict).Elem().IsZero():
		return pack(plainVerdict)
	case m.Probe:
		return pack(probe)
	case m.Status != nil && m.Status.Unreceived == nil:
		s, atRest := m.Status, int64(0)
		if s.AtRest {
			atRest = 1
		}
		return pack(plainStatus, int64(s.Sent), int64(s.Received), atRest, int64(s.Sleepers))
	}
	body := bytes.NewBuffer(pack(anyControl))
	_ = gob.NewEncoder(body).Encode(m) // every field can be encoded, and a buffer does not fail
	return body.Bytes()
}

func pack(format byte, numbers ...int64) []byte {
	body := append(make([]byte, 0, 1+8*len(numbers)), format)
	for _, n := range numbers {
		body = binary.LittleEndian.AppendUint64(body, uint64(n))
	}
	return body
}

func decode(body []byte) (control, error) {
	holds := func(format byte, numbers int) bool { return len(body) == 1+8*numbers && body[0] == format }
	number := func(i int) uint64 { return binary.LittleEndian.Uint64(body[1+8*i:]) }
	switch {
	case holds(plainOutcome, 1):
		return control{Outcome: &outcome{Balance: int(int64(number(0)))}}, nil
	case holds(plainVerdict, 0):
		return control{Verdict: new(verdict)}, nil
	case holds(probe, 0):
		return control{Probe: true}, nil
	case holds(plainStatus, 4):
		return control{Status: &status{Traffic: remote.Traffic{Sent: number(0), Received: number(1)}, AtRest: number(2) != 0, Sleepers: int(number(3))}}, nil
	case len(body) == 0 || body[0] != anyControl:
		return control{}, fmt.Errorf("its %d bytes are in no known format", len(body))
	}
	var m control
	err := gob.NewDecoder(bytes.NewReader(body[1:])).Decode(&m)
	return m, err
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
	a.takeNodeBell()
	frames, err := a.node.TakeControls()
	controls := a.inbox
	a.inbox = nil
	for _, f := range frames {
		var m control
		switch {
		case f.Version != a.Version:
			m.foreignVersion = new(f.Version)
		case f.Kind == wire.Pong:
			m.pong = progressOf(&f.Head, run)
		default:
			var err error
			if m, err = decode(f.Body); err != nil {
				a.node.Break(fmt.Errorf("%w: a control message from process %d cannot be read: %w", wire.ErrMPI, f.From, err))
				return nil, a.node.Broken()
			}
		}
		m.from = f.From
		controls = append(controls, m)
	}
	return controls, err
}
