package ranks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/diagnose"
	"github.com/lockstep/lockstep/internal/mail"
	"github.com/lockstep/lockstep/topo"
)

// describe returns what the rank is doing, for a report.
func (r *rank) describe() *diagnose.LastWords {
	comm := r.call.comm
	w := &diagnose.LastWords{Wait: r.wait()}
	w.Site, w.Stack = diagnose.Callers()
	w.Text = r.describeCall(peerName) + " at " + w.Site
	w.Relative = r.describeCall(func(peer int) string {
		if peer < 0 || peer >= comm.Size() {
			return peerName(peer)
		}
		half := (comm.Size() - 1) / 2
		return fmt.Sprintf("rank%+d", (peer-comm.rank+comm.Size()+half)%comm.Size()-half)
	}) + " at " + w.Site
	if r.call.kind.collective() && comm.engine.Seq == comm.began {
		w.Early, w.Wait = true, diagnose.Wait{}
	}
	if s := r.heldUpAbroad(); s != nil {
		w.Note = ", with " + s.describe(peerName) + " pending" + r.observer.startedAt(s.site)
	}
	return w
}

// heldUpAbroad returns the first unfinished collective that the rank has started between
// processes, unless it is waiting for that. A mismatch in it may be what has failed the run.
func (r *rank) heldUpAbroad() (first *startedCall) {
	for _, s := range r.pendingStarted() {
		if s.comm.spans() && !s.finished() && (first == nil || s.start < first.start) {
			first = s
		}
	}
	if slices.ContainsFunc(r.awaited, func(request Request) bool { return request.started == first }) {
		return nil
	}
	return first
}

// wait returns what the rank's call needs of the others.
func (r *rank) wait() (w diagnose.Wait) {
	if c := r.call.comm; r.phase == inWord || r.call.kind.collective() {
		return diagnose.Wait{Meetings: []diagnose.Meeting{{Of: (*diagnosed)(c.group), Number: c.engine.Seq}}}
	}
	w.AnyOf = r.anyOf && len(r.awaited) > 0
	for _, request := range r.awaited {
		switch m := request.message; {
		case request.needsNobody() && r.anyOf: // step: deadlock.any-finished
			return diagnose.Wait{}
		case request.needsNobody(): // step: deadlock.finished
		case m == nil:
			w.Meetings = append(w.Meetings, request.started.meeting())
		case m.Peer == AnySource:
			w.Anyone = append(w.Anyone, (*senders)(m.Group))
		default:
			w.Partners = append(w.Partners, m.Group.Ranks[m.Peer])
		}
	}
	return w
}

// needsNobody reports whether a live request is complete, or its rank can finish it alone.
func (r Request) needsNobody() bool {
	if r.message != nil {
		return r.message.Matched()
	}
	return r.complete()
}

// listedRequests is the most requests of one wait that a report spells out.
const listedRequests = 3

func (r *rank) describeCall(peer func(int) string) string {
	if k := r.call.kind; k < callCancel || k > callWaitAny {
		return r.call.describe(peer)
	}
	var args []string
	for _, request := range r.awaited {
		switch {
		case request.complete():
		case request.message != nil:
			args = append(args, describeRequestWith(request.message, peer))
		default:
			args = append(args, request.started.describe(peer))
		}
	}
	if more := len(args) - listedRequests; more > 0 {
		args = append(args[:listedRequests], fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("%v(%s)", r.call.kind, strings.Join(args, ", "))
}

func (c *call) describe(peer func(int) string) string {
	var args []string
	add := func(format string, values ...any) { args = append(args, fmt.Sprintf(format, values...)) }
	switch {
	case c.kind.hasHalo() && c.shape != nil:
		add("%s, shape %v, width %d", c.typ.Name, c.shape, c.n)
	case c.kind.hasHalo():
		add("%s, width %d", c.typ.Name, c.n)
	case c.kind.hasFile() && c.shape != nil:
		add("%s, global %v, width %d", c.typ.Name, c.shape, c.n)
	case c.kind.hasFile():
		add("%s, width %d", c.typ.Name, c.n)
	case c.kind == callFor:
		add("n %d, grain %d", c.n, c.grain)
	case c.typ != nil:
		add("%s × %d", c.typ.Name, c.n)
	case c.kind.derives() && c.proposal != nil:
		add("%s", c.proposal())
	}
	if c.op != nil && c.op.Name != "" {
		add("%s", c.op.Name)
	}
	switch c.kind {
	case callSend, callIsend, callIssend:
		add("to %s, tag %s", peer(c.root), tagName(c.tag))
	case callRecv, callIrecv, callProbe, callIprobe:
		add("from %s, tag %s", peer(c.root), tagName(c.tag))
	case callSendrecv:
		add("from %s, to %s, tag %s", peer(c.from), peer(c.root), tagName(c.tag))
	default:
		if c.root != noRoot {
			add("root %d", c.root)
		}
	}
	return fmt.Sprintf("%v(%s) on %s", c.kind, strings.Join(args, ", "), c.comm.name())
}

func describeRequest(r *mail.Request) string { return describeRequestWith(r, peerName) }

func describeRequestWith(r *mail.Request, peer func(int) string) string {
	if r.Kind == mail.Probing {
		return fmt.Sprintf("probe(from %s, tag %s) on %s", peer(r.Peer), tagName(r.Tag), r.Group.Name())
	}
	if r.Kind != mail.Receiving {
		return describeMessageCall("send", r, peer)
	}
	return describeMessageCall("receive", r, peer)
}

// describeMessageCall writes a send or a receive as a call of this name.
func describeMessageCall(name string, r *mail.Request, peer func(int) string) string {
	way := "from"
	if r.Kind != mail.Receiving {
		way = "to"
	}
	return fmt.Sprintf("%s(%s × %d, %s %s, tag %s) on %s", name, r.Type.Name, r.Count, way, peer(r.Peer), tagName(r.Tag), r.Group.Name())
}

func describeLetter(l mail.Letter) string {
	return fmt.Sprintf("a message (%s × %d, tag %d) from rank %d", l.Type, l.Count, l.Tag, l.From)
}

func peerName(peer int) string {
	switch peer {
	case AnySource:
		return "AnySource"
	case topo.NoRank:
		return "NoRank"
	}
	return fmt.Sprint(peer)
}

func tagName(tag int) string {
	if tag == AnyTag {
		return "AnyTag"
	}
	return fmt.Sprint(tag)
}
